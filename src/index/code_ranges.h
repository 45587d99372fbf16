// Arithmetic on codes that cannot overflow, however far apart they lie.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "common/type.h"

namespace gamay {

// Wraps around if `to` is the lower.
constexpr uint64_t distanceBetween(int64_t from, int64_t to) {
  return static_cast<uint64_t>(to) - static_cast<uint64_t>(from);
}

// The bits that hold any code's distance from the least.
constexpr uint32_t widthFor(IntegerRange range) {
  return std::bit_width(distanceBetween(range.min, range.max));
}

// For a range that is not empty.
constexpr double codeCountOf(IntegerRange range) {
  return static_cast<double>(distanceBetween(range.min, range.max)) + 1;
}

constexpr IntegerRange spanning(IntegerRange a, IntegerRange b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

}  // namespace gamay
