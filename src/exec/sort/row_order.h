// The order of rows under some sort keys.
#pragma once

#include <cstdint>
#include <span>

#include "common/ordered_code.h"
#include "common/vector.h"
#include "planner/plan.h"

namespace gamay {

struct RowAt {
  std::span<const Vector* const> columns;
  uint32_t row = 0;
};

// Negative if `a` sorts first, positive if `b` does.
int compareRows(std::span<const SortKey> keys, RowAt a, RowAt b);

// Writes a number for each of `rows` that never sorts against the key, so that most comparisons
// need nothing else. Equal numbers prove nothing.
void writePrefixes(const SortKey& key, const Vector& values, Selection rows, uint64_t* prefixes);

// Holds every value, null aside, whose prefix is at most `prefix`. That is not UINT64_MAX.
ValueRange valuesUpToPrefix(const SortKey& key, Type type, uint64_t prefix);

// These give a number of the same order as the value. That of a text is its first 8 bytes.
inline uint64_t prefixOf(int64_t value) { return static_cast<uint64_t>(value) + (1ULL << 63); }
inline uint64_t prefixOf(double value) { return prefixOf(orderedCode(value)); }
inline uint64_t prefixOf(std::string_view value) {
  uint64_t bytes = 0;
  if (value.size() >= sizeof(bytes)) {
    std::memcpy(&bytes, value.data(), sizeof(bytes));
    return __builtin_bswap64(bytes);
  }
  for (size_t i = 0; i < value.size(); ++i) {
    bytes |= uint64_t{static_cast<uint8_t>(value[i])} << (56 - 8 * i);
  }
  return bytes;
}

}  // namespace gamay
