// The rows of one table that this server can answer for, right now.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "cluster/cluster_state.h"
#include "cluster/rpc.h"
#include "segment/sealed_segment.h"
#include "server/live_segment.h"
#include "upsert/durable_files.h"

namespace gamay {

class KeyedPartition;

struct PinnedRows {
  std::vector<PinnedSegment> segments;  // The sealed ones, then the consuming.
  std::vector<std::string_view> names;  // Of the segments, which own them.
  size_t sealed_count = 0;
  ScanCounters counters;  // With what is known before the scan.
};

// Safe to call from any thread.
//
// A partition is a chain of ranges of offsets, each held by one segment. Sealing changes which
// segment holds a range and nothing else, so no query can see a row twice or miss it. The chain is
// linked by sequence, since offsets jump at a resume and begin again in a recreated topic.
//
// A tail stops at the first segment that is still growing here. That one may have passed an end
// that another replica has fixed, but then no later segment is read with it.
//
// An upsert partition is read from its KeyedPartition, in one snapshot. Its ranges then only say
// whether it is served, and how far.
class ServedTable {
 public:
  // Takes the place of any sealed segment of that name, and of the live one with the same range.
  void putSealed(const SegmentRecord& record, std::shared_ptr<const SealedSegment> segment);
  void removeSealed(const std::string& name);

  // `segment` is the growing one or, with `final_row_count`, has ended: that many of its first rows
  // are all of `range`. Does nothing if a sealed segment holds the range.
  void putLive(const StreamRange& range, std::optional<RowId> final_row_count,
               std::shared_ptr<const LiveSegment> segment);
  // Removes the live segments whose sequence is in [from, to).
  void removeLive(int32_t partition, uint32_t from, uint32_t to);
  std::vector<uint32_t> liveSequences(int32_t partition) const;
  bool holdsRange(const StreamRange& range) const;
  bool holdsSealed(const std::string& name) const;
  // kUnavailable unless it has the very files that the records of a whole partition name.
  Result<DurableFiles> durableFiles(const SegmentChain& partition) const;

  // To be set before any of the partition's live ranges is, and to nullptr after they are removed.
  void setVersions(int32_t partition, std::shared_ptr<const KeyedPartition> versions);

  // Exactly the rows of `route`, with all those before the ends of `must_reach`, or kUnavailable.
  Result<PinnedRows> pin(const ScanRoute& route,
                         const std::optional<StreamExtent>& must_reach = std::nullopt,
                         bool with_every_version = false) const;

  std::vector<SegmentInfo> describeSealed() const;
  // As ServerService::listRejectedRows().
  Result<std::vector<RejectedRow>> rejectedRowsOf(const std::string& segment) const;

 private:
  using RangeKey = std::pair<int32_t, uint32_t>;  // The partition, and the sequence.

  struct LiveRange {
    StreamOffset start{};
    std::optional<RowId> final_row_count;
    std::shared_ptr<const LiveSegment> segment;
  };
  struct SealedRange {
    StreamOffset start{};
    std::shared_ptr<const SealedSegment> segment;
  };
  struct Sealed {
    std::shared_ptr<const SealedSegment> segment;
    std::optional<RangeKey> range;
  };

  // Needs the mutex.
  Result<PinnedRows> pinSnapshots(std::span<const PartitionTail> tails,
                                  const std::optional<StreamExtent>& must_reach,
                                  bool with_every_version) const;

  mutable std::shared_mutex mutex_;
  std::unordered_map<std::string, Sealed> sealed_;
  // No key is in both.
  std::map<RangeKey, SealedRange> sealed_ranges_;
  std::map<RangeKey, LiveRange> live_ranges_;
  std::map<int32_t, std::shared_ptr<const KeyedPartition>> versions_;
};

}  // namespace gamay
