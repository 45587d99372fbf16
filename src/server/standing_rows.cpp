#include "server/standing_rows.h"

#include "common/bits.h"

namespace gamay {

void StandingRows::advance(RowId row_count, std::span<const RowId> retired) {
  std::shared_ptr<LiveRows> live;
  if (live_ || !retired.empty()) {
    live = std::make_shared<LiveRows>(wordsForBits(row_count));
    if (live_) std::ranges::copy(*live_, live->begin());
    for (RowId row = live_ ? row_count_ : 0; row < row_count; ++row) setBit(live->data(), row);
    for (const RowId row : retired) (*live)[row / 64] &= ~(uint64_t{1} << row % 64);
  }
  const std::scoped_lock lock(mutex_);
  row_count_ = row_count;
  live_ = std::move(live);
}

PinnedSegment StandingRows::pin(std::shared_ptr<const Segment> segment) const {
  const std::scoped_lock lock(mutex_);
  return {std::move(segment), row_count_, live_};
}

std::shared_ptr<const Segment> copyLiveRows(const PinnedSegment& pinned, SegmentSpec spec) {
  Buffer<RowId> live;
  listBits(*pinned.live_rows, 0, live);
  Batch batch;
  for (ColumnSpec& column : spec.columns) {
    column.indexes.clear();  // No query reads the copy.
    batch.columns.emplace_back(column.type);
  }
  spec.sorted_column.reset();
  auto copy = std::make_shared<ConsumingSegment>(spec);
  for (size_t first = 0; first < live.size(); first += kBatchRows) {
    batch.row_count = std::min(kBatchRows, live.size() - first);
    for (size_t i = 0; i < spec.columns.size(); ++i) {
      pinned.segment->findColumn(spec.columns[i].id)
          ->read({live.data() + first, batch.row_count}, /*with_nulls=*/true, batch.columns[i]);
    }
    copy->append(batch.view());
  }
  return copy;
}

}  // namespace gamay
