// Each group's exact sum and count of integers. Any sum of LONGs fits in 128 bits, but the upper
// halves take memory and time only once some sum has passed 64.
#pragma once

#include "common/vector.h"

namespace gamay {

class IntegerSums {
 public:
  void grow(size_t group_count);
  void clear() {
    totals_.clear();
    wraps_.clear();
  }

  // As Accumulator::add(), for values without a dictionary.
  void add(const Vector& values, const uint32_t* groups, size_t rows);
  // Takes sums in their upper and lower halves.
  void merge(const int64_t* uppers, const int64_t* lowers, const int64_t* counts,
             const uint32_t* groups, size_t rows);

  size_t size() const { return totals_.size(); }
  int64_t countOf(uint32_t group) const { return totals_[group].count; }
  __int128 sumOf(uint32_t group) const {
    return wrappedSumOf(group) + (allFit() ? 0 : __int128{wraps_[group]} << 64);
  }
  int64_t wrappedSumOf(uint32_t group) const { return totals_[group].wrapped_sum; }
  // True only if each wrapped sum is the sum.
  bool allFit() const { return wraps_.empty(); }

  size_t memoryBytes() const { return totals_.memoryBytes() + wraps_.memoryBytes(); }

 private:
  struct Total {
    int64_t wrapped_sum = 0;
    int64_t count = 0;
  };

  bool addInTurns(const int64_t* values, const uint32_t* groups, size_t rows);
  void addTo(Total& total, int64_t value, int64_t count);
  void addWide(uint32_t group, __int128 sum, int64_t count);
  void noteWraps(size_t group, int64_t wraps);

  Buffer<Total> totals_;
  Buffer<int64_t> wraps_;  // Multiples of 2^64.
};

}  // namespace gamay
