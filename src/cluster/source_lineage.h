// Which data files a table has taken, so that none is counted twice.
//
// A segment's record names its source. When a merge or retention takes the segment, the commit that
// deletes the record leaves a SourceRecord in its place, one for each file.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"

namespace gamay {

// A file whose rows are no longer, or not only, in segments of their own.
struct SourceRecord {
  // Of the version that was loaded last. Empty and 0 if its segment named no source.
  std::string uri;
  uint64_t stamp = 0;
  uint64_t fingerprint = 0;
  int64_t loaded_ms = 0;
  // Of all its versions.
  std::optional<int64_t> time_min_ms;
  std::optional<int64_t> time_max_ms;
  bool is_merged = false;  // Other segments hold its rows. If not, they have expired.

  // Takes in another of the file's segments.
  void add(const SegmentRecord& segment, bool is_segment_merged);
};

using SourceKey = uint64_t;

SourceKey sourceKeyOf(const SegmentSource& source);
// Before records named their sources, a job ended a segment's name with the key.
std::optional<SourceKey> sourceKeyOf(const SegmentRecord& segment);

namespace paths {
std::string sourcesOf(TableId table);
std::string source(TableId table, SourceKey key);
}  // namespace paths

// Begins the id of a load's swap. What that hides was superseded, rather than merged.
inline constexpr std::string_view kLoadSwapPrefix = "load-";

// What a table holds of its sources at one moment. Making it takes a pass over the table.
class SourceLineage {
 public:
  // `state` must be a controller's, and outlive this.
  SourceLineage(const ClusterState& state, const TableState& table);

  // Those that queries read.
  std::span<const SegmentRecord* const> segmentsOf(SourceKey key) const;
  // Takes in the segments that a swap has hidden, though they are not deleted yet.
  std::optional<SourceRecord> recordOf(SourceKey key) const;
  // Each key that has either.
  std::vector<SourceKey> keys() const;

 private:
  const StoredNodes& nodes_;
  const TableId table_;
  std::map<SourceKey, std::vector<const SegmentRecord*>> visible_;
  std::map<SourceKey, std::vector<const SegmentRecord*>> merged_;
};

}  // namespace gamay
