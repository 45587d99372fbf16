// How a scan helps a sort that keeps only its first rows: it reads just the sort's keys, meets the
// likeliest rows first, and drops those that can no longer come within the limit.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "exec/scan/segment_filter.h"

namespace gamay {

struct Ranking {
  // The scan reads only these outputs, and leaves the others empty. It adds a last column: each
  // row's address.
  std::vector<uint32_t> outputs;
  // The sort's first key, if that is a column as it is stored. Its position is in the scan's.
  std::optional<SortKey> lead;
  // No row within the limit has a greater prefix of that key. It falls as the sort sees rows.
  const std::atomic<uint64_t>* worst_prefix = nullptr;

  // Rows are stored in order of time, so the greatest tend to come last.
  bool runsBackward() const { return lead && lead->descending; }
  // Segments with a lower one are read sooner.
  uint64_t bestPrefixIn(const ScannedSegment& segment) const;
};

// Ascends with the segment's position among those of the scan, and then with the row.
struct RowAddress {
  uint32_t segment = 0;
  RowId row = 0;

  int64_t packed() const { return (int64_t{segment} << 32) | row; }
  static RowAddress unpack(int64_t packed) {
    return {static_cast<uint32_t>(packed >> 32), static_cast<RowId>(packed)};
  }
};

// The rows that may still come within the limit. Each thread has its own.
class Contenders {
 public:
  explicit Contenders(const Ranking& ranking) : ranking_(ranking) {}

  // What they all pass, until the next call. nullptr if nothing is known of them.
  const SegmentFilter* testFor(const ScannedSegment& segment);
  bool mayBeIn(const ScannedSegment& segment);
  bool mayBeIn(const ScannedSegment& segment, RowId first_row, RowId last_row);

 private:
  const SegmentFilter::PackedCodes* codesFor(const ScannedSegment& segment);

  const Ranking& ranking_;
  // The test, and what it was made for.
  SegmentFilter test_;
  const Column* column_ = nullptr;
  uint64_t worst_prefix_ = UINT64_MAX;
};

}  // namespace gamay
