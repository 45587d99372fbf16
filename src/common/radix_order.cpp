#include "common/radix_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "common/buffer.h"
#include "common/narrow_integers.h"

namespace gamay {
namespace {

// The places that a pass writes to then stay in the first two caches.
constexpr uint32_t kDigitBitsMax = 11;

// By `bits` of each item's upper half. The lower half is a position.
void sortItems(Buffer<uint64_t>& items, uint32_t bits, Buffer<uint64_t>& spare) {
  const uint32_t passes = (bits + kDigitBitsMax - 1) / kDigitBitsMax;
  const uint32_t digit_bits = (bits + passes - 1) / passes;
  const uint64_t digit_mask = (uint64_t{1} << digit_bits) - 1;
  for (uint32_t shift = 32; shift < 32 + bits; shift += digit_bits) {
    std::array<uint32_t, size_t{1} << kDigitBitsMax> places{};
    for (const uint64_t item : items) ++places[item >> shift & digit_mask];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), uint32_t{0});
    uint64_t* sorted = spare.resize(items.size());
    for (const uint64_t item : items) sorted[places[item >> shift & digit_mask]++] = item;
    std::swap(items, spare);
  }
}

}  // namespace

void sortByKeys(std::span<uint32_t> positions, std::span<const int64_t> keys) {
  if (std::ranges::is_sorted(positions, {}, [&](uint32_t position) { return keys[position]; }))
    return;
  const IntegerRange extremes = extremesOf(keys);
  const auto least = static_cast<uint64_t>(extremes.min);
  const uint32_t bits = std::bit_width(extremes.max - least);
  Buffer<uint64_t> items;
  Buffer<uint64_t> spare;
  items.resize(positions.size());
  // The keys' lower halves, and then their upper ones.
  for (uint32_t shift = 0; shift < bits; shift += 32) {
    std::ranges::transform(positions, items.begin(), [&](uint32_t position) {
      return (keys[position] - least) >> shift << 32 | position;
    });
    sortItems(items, std::min(bits - shift, 32U), spare);
    std::ranges::transform(items, positions.begin(),
                           [](uint64_t item) { return static_cast<uint32_t>(item); });
  }
}

}  // namespace gamay
