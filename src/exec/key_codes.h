// Keys of any type as 64-bit codes, so that tables and filters are written for integers alone.
#pragma once

#include <cstdint>
#include <span>

#include "common/vector.h"
#include "index/code_ranges.h"

namespace gamay {

inline constexpr IntegerRange kNoCodes{INT64_MAX, INT64_MIN};
inline constexpr IntegerRange kAllCodes{INT64_MIN, INT64_MAX};

// A code for each of `rows`, in `keys` itself or in `scratch`. A number's code is exact and in the
// numbers' order; a text's is a hash, the same on every node. A null has that of the value it
// holds.
std::span<const int64_t> keyCodes(const Vector& keys, Selection rows, Buffer<int64_t>& scratch);

// Those of `rows` whose key is not null, listed in `scratch` if any may be.
Selection withoutNullKeys(const Vector& keys, Selection rows, Buffer<uint32_t>& scratch);

}  // namespace gamay
