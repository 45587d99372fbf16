#pragma once

#include <cstdint>
#include <span>

namespace gamay {

// Sorts `positions` by keys[position], and keeps the order of those with equal keys. It takes a
// pass for each 11 bits that the keys span, and compares none.
void sortByKeys(std::span<uint32_t> positions, std::span<const int64_t> keys);

}  // namespace gamay
