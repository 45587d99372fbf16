// Which segments have outlived their table's retention.
#pragma once

#include <map>
#include <vector>

#include "common/clock.h"
#include "controller/cluster_editor.h"

namespace gamay {

// With kLenient, a segment that came with old rows stays for some hours, as it may in Pinot, whose
// retention runs that seldom. So whoever loads an old sample gets to query it.
enum class Leniency : uint8_t { kLenient, kStrict };

// The real-time segments whose records must stay: in each partition, the last durable one and those
// after it. A replica that lags may still ask where that one ended.
class StreamAnchors {
 public:
  explicit StreamAnchors(const TableState& table);
  bool contain(const SegmentRecord& segment) const;

 private:
  std::map<int32_t, uint32_t> first_sequences_;  // By partition.
};

// Whether the file's newest row is older than the table keeps rows.
bool isPastRetention(const TableDefinition& table, const SegmentFile& file, WallTime now);
// For whoever loads such a segment.
std::string pastRetentionWarning(std::string_view segment);

std::vector<const SegmentState*> expiredSegments(const TableState& table, WallTime now,
                                                 Leniency leniency);

// Deletes them, a batch to a commit, and returns how many.
size_t applyRetention(ClusterEditor& editor, TableId table, WallTime now, Leniency leniency);

}  // namespace gamay
