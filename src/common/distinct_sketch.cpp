#include "common/distinct_sketch.h"

#include <cmath>

#include "common/bytes.h"

namespace gamay {

void DistinctSketch::merge(std::string_view registers) {
  const auto ranks = ByteReader(registers).getArray<uint8_t>(registers_.size());
  for (size_t i = 0; i < ranks.size(); ++i) registers_[i] = std::max(registers_[i], ranks[i]);
}

uint64_t DistinctSketch::estimate() const {
  const auto size = static_cast<double>(registers_.size());
  double inverse_sum = 0;
  for (const uint8_t rank : registers_) inverse_sum += std::ldexp(1.0, -rank);
  const double bias_correction = 0.7213 / (1 + 1.079 / size);
  const double estimate = bias_correction * size * size / inverse_sum;

  // While many registers are empty, their number says more than the ranks do.
  const auto empty = static_cast<double>(std::ranges::count(registers_, 0));
  return std::llround(empty > 0 && estimate <= 2.5 * size ? size * std::log(size / empty)
                                                          : estimate);
}

}  // namespace gamay
