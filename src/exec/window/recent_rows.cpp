#include "exec/window/recent_rows.h"

#include <numeric>

#include "common/status.h"

namespace gamay {

void RecentRows::append(const BatchView& rows) {
  constexpr size_t kRowsMax = size_t{1} << 31;
  if (rows_.row_count + rows.rows.size > kRowsMax) {
    fail(ErrorCode::kResourceLimit, "a window's frames need more than {} rows at once", kRowsMax);
  }
  if (rows_.columns.empty()) {
    for (const Vector* column : rows.columns) rows_.columns.emplace_back(column->type());
  }
  rows_.append(rows);
}

void RecentRows::forgetBefore(int64_t position, int64_t pinned) {
  // The rest is copied only when as much goes, so that a row is copied about once.
  if (position - base_ < std::max<int64_t>(end() - position, kBatchRows)) return;
  Buffer<uint32_t> slots;
  slots.resize(end() - position + 1);
  std::iota(slots.begin(), slots.end(), slotOf(position - 1));
  slots[0] = slotOf(std::min(pinned, position - 1));
  const Batch old = std::exchange(rows_, {});
  append({old.view().columns, Selection::of(slots)});
  base_ = position - 1;
}

void RecentRows::restartAt(int64_t position) {
  rows_.clear();
  base_ = position;
}

Items::Items() {
  new_counts_.push(int64_t{0});
  counts_.append({{&new_counts_}, Selection::first(1)});
}

void Items::take(size_t row_count, const BatchView& items, Selection row_of_item) {
  auto* counts = new_counts_.resetFlat<int64_t>(row_count);
  std::fill_n(counts, row_count, 0);
  for (size_t item = 0; item < row_of_item.size; ++item) ++counts[row_of_item[item]];
  counts[0] += values_.end();
  std::partial_sum(counts, counts + row_count, counts);
  counts_.append({{&new_counts_}, Selection::first(row_count)});
  if (items.rows.size > 0) values_.append(items);
}

}  // namespace gamay
