// What a window's call keeps of a stream: the rows from some position on.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/batch.h"
#include "exec/window/window_column.h"

namespace gamay {

// Its columns take the types of the first rows that it is given.
class RecentRows {
 public:
  void append(const BatchView& rows);
  int64_t end() const { return base_ + static_cast<int64_t>(rows_.row_count); }

  // A position's row in columns(), until rows are next forgotten.
  uint32_t slotOf(int64_t position) const {
    return static_cast<uint32_t>(std::max<int64_t>(position - base_, 0));
  }
  std::span<const Vector> columns() const { return rows_.columns; }

  // No row before `position` will be read again, except `pinned`.
  void forgetBefore(int64_t position, int64_t pinned);
  void forgetBefore(int64_t position) { forgetBefore(position, position); }
  // Forgets all. The next row to be appended has this position.
  void restartAt(int64_t position);

  size_t memoryBytes() const { return rows_.memoryBytes(); }

 private:
  Batch rows_;
  int64_t base_ = 0;  // Slot 0 holds this position's row, or else the pinned one.
};

// The values that a call takes from the rows. A row that it skips has none, and a row whose array
// stands for its elements has many. Frames are worked out over these, which need no more checks.
class Items {
 public:
  Items();

  // `row_of_item` ascends, and counts from the first of the `row_count` new rows.
  void take(size_t row_count, const BatchView& items, Selection row_of_item);

  // How many items the rows before `row` have.
  int64_t before(int64_t row) const {
    return counts_.columns()[0].values<int64_t>()[counts_.slotOf(row)];
  }
  RowSpan of(RowSpan rows) const { return {before(rows.begin), before(rows.end)}; }
  void forgetRowsBefore(int64_t row, int64_t pinned) { counts_.forgetBefore(row, pinned); }

  RecentRows& values() { return values_; }
  const RecentRows& values() const { return values_; }

  size_t memoryBytes() const { return values_.memoryBytes() + counts_.memoryBytes(); }

 private:
  RecentRows values_;
  RecentRows counts_;
  Vector new_counts_{TypeId::kLong};
};

}  // namespace gamay
