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

// Random blocks of one width, each of which holds the extremes of that width.
struct TestBlocks {
  static constexpr size_t kCount = 5;

  TestBlocks(uint32_t width, uint32_t lane_bytes, std::mt19937_64& random)
      : lines(((kCount * width) + 1) * kLineBytes, 0xff) {
    for (size_t block = 0; block < kCount; ++block) {
      bases[block] = width == 64 ? INT64_MIN : -5 - static_cast<int64_t>(block);
      std::array<uint64_t, kBlockRows> distances{};
      for (size_t i = 0; i < kBlockRows; ++i) {
        if (width > 0 && i != 3) distances[i] = (i == 7 ? UINT64_MAX : random()) >> (64 - width);
        values.push_back(static_cast<int64_t>(distances[i] + bases[block]));
      }
      maxima[block] = values[(block * kBlockRows) + 7];
      first_lines[block + 1] = first_lines[block] + width;
      packBlock(distances.data(), width, lane_bytes, &lines[first_lines[block] * kLineBytes]);
    }
    view = {lines.data(), first_lines.data(), bases.data(), maxima.data(), lane_bytes};
  }

  std::vector<int64_t> values;
  std::vector<uint8_t> lines;
  std::array<uint32_t, kCount + 1> first_lines{};
  std::array<int64_t, kCount> bases{};
  std::array<int64_t, kCount> maxima{};
  PackedBlocks view;
};

void expectReads(const TestBlocks& blocks, std::span<const uint32_t> positions) {
  std::vector<int64_t> wide(positions.size());
  std::vector<uint32_t> narrow(positions.size());
  readPacked(blocks.view, positions, wide.data());
  readPacked(blocks.view, positions, narrow.data());
  for (size_t i = 0; i < positions.size(); ++i) {
    ASSERT_EQ(wide[i], blocks.values[positions[i]]) << positions[i];
    ASSERT_EQ(narrow[i], static_cast<uint32_t>(wide[i])) << positions[i];
  }
}

void expectKeeps(const TestBlocks& blocks, std::span<const uint32_t> positions,
                 std::span<const IntegerRange> ranges) {
  std::vector<uint64_t> mask(blocks.values.size() / 64);
  std::vector<uint64_t> expected = mask;
  for (const uint32_t position : positions) {
    setBit(mask.data(), position);
    const int64_t value = blocks.values[position];
    for (const auto [min, max] : ranges) {
      if (min <= value && value <= max) setBit(expected.data(), position);
    }
  }
  const size_t first = positions.front() / kBlockRows;
  const size_t count = (positions.back() / kBlockRows) + 1 - first;
  keepPackedInRanges(blocks.view, first, ranges,
                     std::span(mask).subspan(first * kBlockMaskWords, count * kBlockMaskWords));
  ASSERT_EQ(mask, expected);
}

TEST_P(Kernels, UnpackReadAndCompareAgreeWithTheValuesAtEveryWidth) {
  for (const uint32_t lane_bytes : {1, 2, 4, 8}) {
    for (uint32_t width = 0; width <= lane_bytes * 8; ++width) {
      SCOPED_TRACE(fmt::format("{} bits in lanes of {} bytes", width, lane_bytes));
      const TestBlocks blocks(width, lane_bytes, random_);
      const size_t size = blocks.values.size();
      std::vector<int64_t> read(size);
      for (size_t block = 0; block < TestBlocks::kCount; ++block) {
        unpackBlock(blocks.view, block, &read[block * kBlockRows]);
      }
      ASSERT_EQ(read, blocks.values);

      for (int round = 0; round < 16; ++round) {
        const size_t gap_max = std::array{1, 3, 40, 1500}[round % 4];
        const size_t begin = round < 4 ? 0 : random_() % size;
        const size_t end = round < 4 ? size : std::min(size, begin + 1 + (random_() % 1500));
        std::vector<uint32_t> positions;
        for (size_t at = begin; at < end; at += 1 + (random_() % gap_max)) positions.push_back(at);
        expectReads(blocks, positions);

        std::array<int64_t, 3> ends;
        std::ranges::generate(ends, [&] { return blocks.values[random_() % size]; });
        std::ranges::sort(ends);
        const std::array<IntegerRange, 2> ranges = {{{ends[0], ends[1]}, {ends[2], INT64_MAX}}};
        expectKeeps(blocks, positions, std::span(ranges).first(round % 3));
      }
    }
  }
}

TEST_P(Kernels, FlagsBecomeBitsAndPositionsAtEveryDensity) {
  for (const uint64_t per_thousand : {0, 1, 8, 15, 35, 60, 300, 1000}) {
    std::vector<uint8_t> flags(50'003);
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
