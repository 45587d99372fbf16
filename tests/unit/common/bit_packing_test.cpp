#include "common/bit_packing.h"

#include <gtest/gtest.h>

#include <random>

#include "common/bits.h"
#include "common/slice_comparison.h"
#include "support/instruction_sets.h"

namespace gamay {
namespace {

class Kernels : public KernelTest {
 protected:
  std::mt19937_64 random_{1};
};
GAMAY_ON_EACH_INSTRUCTION_SET(Kernels);

TEST_P(Kernels, UnpackGatherAndCompareAgreeWithTheValuesAtEveryWidth) {
  for (const uint32_t lane_bytes : {1, 2, 4, 8}) {
    for (uint32_t width = 0; width <= lane_bytes * 8; ++width) {
      SCOPED_TRACE(fmt::format("{} bits in lanes of {} bytes", width, lane_bytes));
      const int64_t base = width == 64 ? INT64_MIN : -5;
      std::vector<uint64_t> distances(kBlockRows);
      std::vector<int64_t> values(kBlockRows);
      for (size_t i = 0; i < kBlockRows; ++i) {
        distances[i] = width == 0 ? 0 : (i == 7 ? UINT64_MAX : random_()) >> (64 - width);
        values[i] = static_cast<int64_t>(distances[i] + base);
      }
      std::vector<uint8_t> lines((width + 1) * kLineBytes, 0xff);
      packBlock(distances.data(), width, lane_bytes, lines.data());
      const std::array<uint32_t, 2> first_lines = {0, width};
      const PackedBlocks blocks{lines.data(), first_lines.data(), &base, lane_bytes};

      std::vector<int64_t> read(kBlockRows);
      unpackBlock(blocks, 0, read.data());
      ASSERT_EQ(read, values);

      std::vector<uint32_t> positions(kBlockRows);
      std::iota(positions.begin(), positions.end(), 0);
      std::ranges::fill(read, 0);
      gatherPacked(blocks, positions, read.data());
      ASSERT_EQ(read, values);

      const auto [low, high] = std::minmax(values[1], values[2]);
      std::array<uint64_t, kBlockMaskWords> bits{1, 2, 3};
      markPackedInRange(blocks, 0, low, high, bits.data());
      for (size_t i = 0; i < kBlockRows; ++i) {
        ASSERT_EQ(testBit(bits.data(), i), low <= values[i] && values[i] <= high) << i;
      }
    }
  }
}

TEST_P(Kernels, FlagsBecomeBitsAndPositionsAtEveryDensity) {
  for (const uint64_t per_thousand : {0, 1, 15, 300, 1000}) {
    std::vector<uint8_t> flags(5003);
    std::vector<uint32_t> expected;
    for (size_t i = 0; i < flags.size(); ++i) {
      flags[i] = random_() % 1000 < per_thousand ? 1 : 0;
      if (flags[i] != 0) expected.push_back(i + 64);
    }
    std::vector<uint64_t> words(wordsForBits(flags.size()), UINT64_MAX);
    packFlags(flags, words.data());
    Buffer<uint32_t> positions;
    listBits(words, 64, positions);
    EXPECT_EQ(countBits(words), expected.size());
    EXPECT_EQ(std::vector(positions.begin(), positions.end()), expected);
  }
}

TEST_P(Kernels, SlicesCompareAsTheirValuesDo) {
  for (const uint32_t width : {1, 5, 13, 64}) {
    std::vector<uint64_t> values(kBlockRows);
    std::vector<BlockBits> slices(width);
    for (size_t i = 0; i < kBlockRows; ++i) {
      values[i] = random_() >> (64 - width);
      for (uint32_t bit = 0; bit < width; ++bit) {
        if ((values[i] >> bit & 1) != 0) setBit(slices[width - 1 - bit].data(), i);
      }
    }
    BlockBits before;
    std::ranges::generate(before, std::ref(random_));
    BlockBits mask = before;
    keepSlicedAtLeast(slices, values[0], mask);
    for (size_t i = 0; i < kBlockRows; ++i)
      ASSERT_EQ(testBit(mask.data(), i), testBit(before.data(), i) && values[i] >= values[0]) << i;
  }
}

TEST(Bits, KeepsExactlyARange) {
  for (const size_t begin : {0, 1, 63, 64, 130, 192, 500}) {
    for (const size_t end : {0, 1, 64, 65, 191, 192, 500}) {
      std::vector<uint64_t> words(3, UINT64_MAX);
      keepBitRange(words, begin, end);
      for (size_t bit = 0; bit < 192; ++bit) {
        ASSERT_EQ(testBit(words.data(), bit), begin <= bit && bit < end);
      }
    }
  }
}

}  // namespace
}  // namespace gamay
