#include "segment/row_stage.h"

namespace gamay {

RowStage::RowStage(SegmentSpec spec) : spec_(std::move(spec)) {
  for (ColumnSpec& column : spec_.columns) column.indexes.clear();
  spec_.sorted_column.reset();
  rows_ = std::make_unique<ConsumingSegment>(spec_);
}

std::unique_ptr<const Segment> RowStage::take() {
  return std::exchange(rows_, std::make_unique<ConsumingSegment>(spec_));
}

}  // namespace gamay
