// What counts and sums share.
#pragma once

#include <array>
#include <span>

#include "common/batch.h"
#include "common/word_kernels.h"

namespace gamay {

// Sorted rows come in long runs of one group, as all rows do without keys. Calls
// add(group, first_row, count) for each run, or returns false if they are short.
template <typename Add>
bool addByRuns(const uint32_t* groups, size_t rows, Add add) {
  constexpr size_t kLengthMin = 24;
  if (groups == nullptr) {
    add(0, 0, rows);
    return true;
  }
  if (rows < kLengthMin * 4 || rows > kBatchRows) return false;
  std::array<uint32_t, kBatchRows> ends;
  const size_t run_count = findLongRuns({groups, rows}, kLengthMin, ends.data());
  for (size_t run = 0, first = 0; run < run_count; first = ends[run++]) {
    add(groups[first], first, ends[run] - first);
  }
  return run_count > 0;
}

// With few groups, neighbouring rows update the same total, and each must wait for the last. So
// for the span of a batch they take turns among several.
inline constexpr size_t kTurns = 8;
inline constexpr size_t kTurnGroupsMax = 64;

inline bool takesTurns(size_t group_count, size_t rows) {
  return group_count <= kTurnGroupsMax && rows >= group_count * kTurns * 4 && rows <= kBatchRows;
}

template <typename Total>
class TurnTotals {
 public:
  explicit TurnTotals(size_t group_count) { std::fill_n(totals_.begin(), group_count * kTurns, 0); }

  // Adds amount_of(row) for each row, to no total more than kBatchRows / kTurns times.
  template <typename AmountOf>
  void add(const uint32_t* groups, size_t rows, AmountOf amount_of) {
    size_t row = 0;
    for (; row + kTurns <= rows; row += kTurns) {
#pragma unroll
      for (size_t turn = 0; turn < kTurns; ++turn) {
        totals_[groups[row + turn] * kTurns + turn] += amount_of(row + turn);
      }
    }
    for (; row < rows; ++row) totals_[groups[row] * kTurns + row % kTurns] += amount_of(row);
  }

  std::span<const Total> of(size_t group) const { return {&totals_[group * kTurns], kTurns}; }

 private:
  std::array<Total, kTurnGroupsMax * kTurns> totals_;
};

// The counts of groups that have one row each: 1, or 0 for a null.
class RowCounts {
 public:
  const Vector& of(const uint8_t* nulls, size_t rows) {
    if (nulls == nullptr && are_ones_ && counts_.size() >= rows) return counts_;
    auto* counts = counts_.resetFlat<int64_t>(rows);
    for (size_t row = 0; row < rows; ++row) counts[row] = nulls == nullptr || nulls[row] == 0;
    are_ones_ = nulls == nullptr;
    return counts_;
  }

  size_t memoryBytes() const { return counts_.memoryBytes(); }

 private:
  Vector counts_{TypeId::kLong};
  bool are_ones_ = false;
};

// Appends number_of(group) for each of the `groups`.
template <typename NumberOf>
void appendForGroups(Selection groups, Vector& column, NumberOf number_of) {
  if (column.size() > 0) {
    for (size_t i = 0; i < groups.size; ++i) column.push(number_of(groups[i]));
    return;
  }
  auto* __restrict slots = column.resetFlat<std::invoke_result_t<NumberOf, uint32_t>>(groups.size);
#pragma unroll 4
  for (size_t i = 0; i < groups.size; ++i) slots[i] = number_of(groups[i]);
}

}  // namespace gamay
