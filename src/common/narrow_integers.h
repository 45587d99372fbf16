// SIMD kernels over integers that are stored as their distances from a base, in whole bytes. Unlike
// bit-packed ones, these can be written a few at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/value.h"

namespace gamay {

struct NarrowIntegers {
  std::byte* lanes = nullptr;
  int64_t base = 0;         // Distances wrap around, so any base suits lanes of 8 bytes.
  uint32_t lane_bytes = 1;  // 1, 2, 4 or 8.

  NarrowIntegers from(size_t position) const {
    return {lanes + position * lane_bytes, base, lane_bytes};
  }
};

// Its minimum is above its maximum if there are no values.
IntegerRange extremesOf(std::span<const int64_t> values);

// Each must fit its lane.
void storeNarrow(std::span<const int64_t> values, NarrowIntegers target);

// Those written as uint32_t must fit it.
void loadNarrow(NarrowIntegers source, std::span<int64_t> values);
void loadNarrow(NarrowIntegers source, std::span<uint32_t> values);

// Sets the bit of each of 64 values a word that is in `range`, whose ends must fit the lanes.
void markNarrowInRange(NarrowIntegers source, IntegerRange range, std::span<uint64_t> bits);

}  // namespace gamay
