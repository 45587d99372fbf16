// Rows that wait to be sealed, and that no query reads. For one thread at a time.
#pragma once

#include <memory>

#include "segment/consuming_segment.h"

namespace gamay {

class RowStage {
 public:
  explicit RowStage(SegmentSpec spec);

  // As ConsumingSegment's.
  bool hasRoomFor(const BatchView& rows) const { return rows_->hasRoomFor(rows); }
  void append(const BatchView& rows) { rows_->append(rows); }
  size_t memoryBytes() const { return rows_->memoryBytes(); }

  // The rows so far, for writeSegment(). The stage is then empty.
  std::unique_ptr<const Segment> take();

 private:
  SegmentSpec spec_;  // Without what would make an index.
  std::unique_ptr<ConsumingSegment> rows_;
};

}  // namespace gamay
