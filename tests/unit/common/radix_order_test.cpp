#include "common/radix_order.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace gamay {
namespace {

TEST(RadixOrder, AgreesWithAStableSortAtEveryWidth) {
  std::mt19937_64 random(1);
  for (int bits = 1; bits <= 64; ++bits) {
    for (const size_t count : {0, 1, 700}) {
      const uint64_t least = bits % 2 == 0 ? random() : INT64_MIN;
      std::vector<int64_t> keys(count);
      for (size_t i = 0; i < count; ++i) {
        keys[i] = i % 3 == 2 ? keys[random() % i]
                             : static_cast<int64_t>(least + (random() >> (64 - bits)));
      }
      std::vector<uint32_t> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::shuffle(order, random);
      std::vector<uint32_t> expected = order;
      std::ranges::stable_sort(expected, {}, [&](uint32_t position) { return keys[position]; });
      sortByKeys(order, keys);
      ASSERT_EQ(order, expected) << bits;
    }
  }
}

}  // namespace
}  // namespace gamay
