#include "segment/growing_integers.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <thread>

#include "common/bit_packing.h"
#include "common/bits.h"
#include "common/bytes.h"

namespace gamay {
namespace {

// Runs of values around some centre, each with a spread of its own, so that chunks must widen.
std::vector<int64_t> shiftingValues(std::mt19937_64& random) {
  constexpr std::array<int64_t, 6> kCentres = {0, 255, -70'000, 1LL << 40, INT64_MIN, INT64_MAX};
  const uint64_t centre = kCentres[random() % kCentres.size()];
  std::vector<int64_t> values;
  for (int run = 0; run < 8; ++run) {
    const uint64_t spread = UINT64_MAX >> (63 - random() % (random() % 2 == 0 ? 12 : 64));
    for (size_t left = random() % 3000; left > 0; --left) {
      values.push_back(static_cast<int64_t>(centre + (random() & spread) - spread / 2));
    }
  }
  return values;
}

void appendInPieces(std::span<const int64_t> values, size_t piece, GrowingIntegers& integers) {
  for (size_t first = 0; first < values.size(); first += piece) {
    integers.append(values.subspan(first, std::min(piece, values.size() - first)));
  }
}

TEST(GrowingIntegers, ReadsAndFiltersWhatWasAppended) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 150; ++round) {
    SCOPED_TRACE(round);
    const std::vector<int64_t> values = shiftingValues(random);
    GrowingIntegers integers;
    ASSERT_FALSE(integers.bounds());
    appendInPieces(values, size_t{1} << random() % 14, integers);
    ASSERT_EQ(integers.bounds(),
              (IntegerRange{std::ranges::min(values), std::ranges::max(values)}));

    const size_t first_block = random() % 2;
    const size_t stride = std::array{1, 3, 400}[round % 3];
    std::vector<uint32_t> positions;
    std::vector<uint64_t> mask(roundUp(values.size(), kBlockRows) / 64);
    for (size_t at = first_block * kBlockRows + 5; at < values.size(); at += stride) {
      positions.push_back(at);
      setBit(mask.data(), at);
    }
    std::vector<int64_t> read(positions.size());
    integers.read(positions, read.data());

    std::vector<IntegerRange> ranges;
    for (int left = std::array{1, 2, 40, 1}[round % 4]; left > 0; --left) {
      const int64_t value = values[random() % values.size()];
      ranges.push_back({round % 4 == 3 ? INT64_MIN : value, value});
    }
    const CodeSet codes(ranges);
    integers.keepMatching(codes, first_block,
                          std::span(mask).subspan(first_block * kBlockMaskWords));

    size_t matches = 0;
    for (size_t i = 0; i < positions.size(); ++i) {
      ASSERT_EQ(read[i], values[positions[i]]);
      const bool passes = codes.containsAny({read[i], read[i]});
      ASSERT_EQ(testBit(mask.data(), positions[i]), passes);
      matches += passes ? 1 : 0;
    }
    ASSERT_EQ(countBits(mask), matches);

    std::vector<uint32_t> order(values.size() - (round % 2 * values.size() / 3));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    read.resize(order.size());
    integers.reorder(order, read.data());
    for (size_t i = 0; i < order.size(); ++i) ASSERT_EQ(read[i], values[order[i]]);
  }
}

TEST(GrowingIntegers, ValuesThatAscendAreNarrowAndAreFilteredByTheirExtremes) {
  std::vector<int64_t> times(64 * kBlockRows);
  std::iota(times.begin(), times.end(), 1'700'000'000'000);
  GrowingIntegers integers;
  appendInPieces(times, 100, integers);
  EXPECT_LT(integers.memoryBytes(), times.size() * 3);

  std::vector<uint64_t> mask(times.size() / 64, UINT64_MAX);
  EXPECT_EQ(integers.keepMatching(CodeSet({{times[5000], INT64_MAX}}), 0, mask), 4096);
  EXPECT_EQ(countBits(mask), times.size() - 5000);
}

TEST(GrowingIntegers, ReadersSeeEachValueWhileChunksWiden) {
  const auto value_at = [](uint32_t position) { return int64_t{1} << position % 4096 / 70; };
  constexpr uint32_t kCount = 200'000;
  GrowingIntegers integers;
  std::atomic<uint32_t> published = 0;
  const std::jthread writer([&] {
    for (uint32_t position = 0; position < kCount; published = ++position) {
      integers.append(std::array{value_at(position)});
    }
  });
  for (uint32_t seen = 0; seen < kCount;) {
    seen = published;
    if (seen < 100) continue;
    const std::array<uint32_t, 2> positions = {seen - 100, seen - 1};
    std::array<int64_t, 2> read{};
    integers.read(positions, read.data());
    ASSERT_EQ(read, (std::array{value_at(positions[0]), value_at(positions[1])}));
  }
}

}  // namespace
}  // namespace gamay
