#include "expr/aggregates/integer_sums.h"

#include <bit>

#include "common/word_kernels.h"
#include "expr/aggregates/fold.h"
#include "expr/aggregates/totals.h"

namespace gamay {

void IntegerSums::grow(size_t group_count) {
  totals_.resize(group_count, {});
  if (!allFit()) wraps_.resize(group_count, 0);
}

[[gnu::cold, gnu::noinline]] void IntegerSums::noteWraps(size_t group, int64_t wraps) {
  int64_t& all = wraps_.resize(totals_.size(), 0)[group];
  all = static_cast<int64_t>(static_cast<uint64_t>(all) + static_cast<uint64_t>(wraps));
}

inline void IntegerSums::addTo(Total& total, int64_t value, int64_t count) {
  total.count += count;
  if (__builtin_add_overflow(total.wrapped_sum, value, &total.wrapped_sum)) [[unlikely]] {
    noteWraps(&total - totals_.data(), value < 0 ? -1 : 1);
  }
}

void IntegerSums::addWide(uint32_t group, __int128 sum, int64_t count) {
  const auto wrapped = static_cast<int64_t>(sum);
  addTo(totals_[group], wrapped, count);
  if (wrapped != sum) noteWraps(group, static_cast<int64_t>((sum - wrapped) >> 64));
}

void IntegerSums::add(const Vector& values, const uint32_t* groups, size_t rows) {
  const auto* slots = values.values<int64_t>();
  Total* totals = totals_.data();
  if (const uint8_t* nulls = values.nulls()) {
    for (size_t row = 0; row < rows; ++row) {
      const int64_t count = nulls[row] == 0 ? 1 : 0;
      addTo(totals[groupOf(groups, row)], slots[row] * count, count);
    }
    return;
  }
  const auto add_run = [&](uint32_t group, size_t first, size_t count) {
    addWide(group, sumOfIntegers({slots + first, count}), static_cast<int64_t>(count));
  };
  if (addByRuns(groups, rows, add_run)) return;
  if (takesTurns(size(), rows) && addInTurns(slots, groups, rows)) return;
#pragma unroll 4
  for (size_t row = 0; row < rows; ++row) addTo(totals[groups[row]], slots[row], 1);
}

// One word holds a sum above a count. False, having done nothing, if a value is too large for that.
bool IntegerSums::addInTurns(const int64_t* values, const uint32_t* groups, size_t rows) {
  constexpr int kCountBits = std::bit_width(kBatchRows / kTurns);
  constexpr uint64_t kValueBound = (uint64_t{1} << (63 - kCountBits)) / (kBatchRows / kTurns);
  if (magnitudeBits({values, rows}) >= kValueBound) return false;
  TurnTotals<uint64_t> words(size());
  words.add(groups, rows,
            [=](size_t row) { return (static_cast<uint64_t>(values[row]) << kCountBits) + 1; });
  for (size_t group = 0; group < size(); ++group) {
    int64_t sum = 0;
    int64_t count = 0;
    for (const uint64_t word : words.of(group)) {
      sum += static_cast<int64_t>(word) >> kCountBits;
      count += static_cast<int64_t>(word % (1U << kCountBits));
    }
    addTo(totals_[group], sum, count);
  }
  return true;
}

void IntegerSums::merge(const int64_t* uppers, const int64_t* lowers, const int64_t* counts,
                        const uint32_t* groups, size_t rows) {
  Total* totals = totals_.data();
  const auto merge_all = [=, this](auto group_of) {
#pragma unroll 4
    for (size_t row = 0; row < rows; ++row) addTo(totals[group_of(row)], lowers[row], counts[row]);
  };
  if (groups != nullptr) {
    merge_all([=](size_t row) { return groups[row]; });
  } else {
    merge_all([](size_t) { return 0; });
  }
  // Read as signed, a lower half stands for an upper one of 0 or -1 too, and that is nearly always
  // all.
  uint64_t differing = 0;
  for (size_t row = 0; row < rows; ++row)
    differing |= uppers[row] + (static_cast<uint64_t>(lowers[row]) >> 63);
  for (size_t row = 0; row < rows && differing != 0; ++row) {
    noteWraps(groupOf(groups, row), uppers[row]);
    noteWraps(groupOf(groups, row), lowers[row] < 0 ? 1 : 0);
  }
}

}  // namespace gamay
