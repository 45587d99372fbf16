// COUNT, MIN and MAX over a whole segment, from what its file says of its columns.
#pragma once

#include <optional>
#include <vector>

#include "common/batch.h"
#include "exec/scan/segment_filter.h"

namespace gamay {

class SummaryQuery {
 public:
  // `aggregation` is the partial step that reads `scan`, which must outlive the result. Nothing
  // unless it has no keys, and no other aggregates.
  static std::optional<SummaryQuery> of(const AggregateNode& aggregation, const ScanNode& scan);

  // For a segment whose rows all pass: one row, with the scan's outputs left empty and then each
  // call's state. Nothing if only its rows can tell.
  std::optional<Batch> answer(const ScannedSegment& segment) const;

 private:
  enum class Kind : uint8_t { kCount, kLeast, kGreatest };

  struct Call {
    Kind kind = Kind::kCount;
    std::optional<uint32_t> column;  // Among the scan's.
  };

  explicit SummaryQuery(const ScanNode& scan) : scan_(&scan) {}

  static std::optional<Value> stateOf(const Call& call, const ScannedSegment& segment);

  const ScanNode* scan_;
  std::vector<Call> calls_;
};

}  // namespace gamay
