#include "common/narrow_integers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "common/bits.h"
#include "support/instruction_sets.h"

namespace gamay {
namespace {

void checkLanesOf(uint32_t lane_bytes) {
  std::mt19937_64 random(lane_bytes);
  std::vector<int64_t> values(192);
  for (int64_t& value : values)
    value = static_cast<int64_t>((random() >> (64 - 8 * lane_bytes)) - 100);
  EXPECT_EQ(extremesOf(values), (IntegerRange{std::ranges::min(values), std::ranges::max(values)}));

  std::vector<uint64_t> memory(values.size());
  const NarrowIntegers stored{reinterpret_cast<std::byte*>(memory.data()), -100, lane_bytes};
  storeNarrow(std::span(values).first(37), stored);
  storeNarrow(std::span(values).subspan(37), stored.from(37));
  std::vector<int64_t> loaded(values.size());
  loadNarrow(stored, loaded);
  EXPECT_EQ(loaded, values);

  const auto [low, high] = std::minmax(values[0], values[1]);
  std::array<uint64_t, 3> bits{};
  markNarrowInRange(stored, {low, high}, bits);
  for (size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(testBit(bits.data(), i), low <= values[i] && values[i] <= high) << i;
  }
}

TEST(NarrowIntegers, EachInstructionSetAgreesWithPlainArithmetic) {
  forEachInstructionSet([] {
    for (const uint32_t lane_bytes : {1, 2, 4, 8}) checkLanesOf(lane_bytes);
  });
}

}  // namespace
}  // namespace gamay
