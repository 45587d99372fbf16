// Hashes the keys of rows, to divide them among workers, partitions or slots.
#pragma once

#include <cstdint>
#include <span>

#include "common/vector.h"

namespace gamay {

// Writes a hash for each of `rows`. It depends on the values alone, so it is the same on every node
// and whatever a vector's shape. Nulls are equal, as are 0.0 and -0.0, and all NaNs. No arrays.
//
// Rows that one division put together must come apart in the next, so each takes its own `seed`.
void hashRows(std::span<const Vector* const> keys, Selection rows, uint64_t seed, uint64_t* hashes);

// Nodes must agree on this one. The others are small numbers.
inline constexpr uint64_t kExchangeSeed = 0x9e3779b97f4a7c15;

// One of `count` parts, chosen by the hash's high bits.
inline uint32_t partOf(uint64_t hash, uint32_t count) {
  return static_cast<uint32_t>((hash >> 32) * count >> 32);
}

}  // namespace gamay
