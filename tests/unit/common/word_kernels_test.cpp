#include "common/word_kernels.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "support/instruction_sets.h"

namespace gamay {
namespace {

using WordKernels = KernelTest;
GAMAY_ON_EACH_INSTRUCTION_SET(WordKernels);

TEST_P(WordKernels, SumsAreExactAtTheExtremes) {
  std::mt19937_64 random(1);
  for (const size_t count : {0, 1, 7, 2048}) {
    for (const int64_t often : {INT64_MIN, INT64_MAX, int64_t{-1}}) {
      std::vector<int64_t> values(count);
      __int128 sum = 0;
      for (int64_t& value : values) sum += value = random() % 4 > 0 ? often : random();
      EXPECT_TRUE(sumOfIntegers(values) == sum) << count << " " << often;
    }
  }
}

TEST_P(WordKernels, MagnitudesBoundBothSigns) {
  EXPECT_EQ(magnitudeBits(std::vector<int64_t>{0, -1}), 0);
  EXPECT_EQ(magnitudeBits(std::vector<int64_t>{-8, 7}), 7);
  EXPECT_EQ(magnitudeBits(std::vector<int64_t>{1, INT64_MIN}), INT64_MAX);
}

TEST_P(WordKernels, CombiningBoundsEveryResult) {
  const std::vector<int64_t> edges = {INT64_MIN, -(int64_t{1} << 31), -4, -1, 0, 3, 1 << 30,
                                      INT64_MAX};
  for (const int64_t a : edges) {
    for (const int64_t b : edges) {
      const std::vector<int64_t> as(19, a);
      std::vector<int64_t> results(as.size());
      using enum WordOperation;
      for (const auto& [operation, exact] : {std::pair(kPlus, __int128{a} + b),
                                             {kMinus, __int128{a} - b},
                                             {kTimes, __int128{a} * b}}) {
        const int bits =
            combineWords(operation, {as.data()}, {.constant = b}, as.size(), results.data());
        EXPECT_EQ(results, std::vector(as.size(), static_cast<int64_t>(exact)));
        EXPECT_TRUE((exact < 0 ? -exact : exact) <= __int128{1} << bits) << a << " " << b;
      }
    }
  }
}

TEST_P(WordKernels, DivisionIsExactOrSaysThatItIsNot) {
  constexpr int64_t kTop = (int64_t{1} << 52) - 1;
  const std::vector<int64_t> edges = {-1,       0,        1,        3,    3'600'000,
                                      kTop / 3, kTop / 2, kTop - 1, kTop, kTop + 1};
  for (const int64_t a : edges) {
    for (const int64_t b : edges) {
      const std::vector<int64_t> as(19, a);
      std::vector<int64_t> results(as.size());
      for (const auto operation : {WordOperation::kQuotient, WordOperation::kRemainder}) {
        const int bits =
            combineWords(operation, {as.data()}, {.constant = b}, as.size(), results.data());
        ASSERT_EQ(bits <= 64, a >= 0 && a <= kTop && b > 0 && b <= kTop) << a << " " << b;
        if (bits > 64) continue;
        EXPECT_EQ(results,
                  std::vector(as.size(), operation == WordOperation::kQuotient ? a / b : a % b));
      }
    }
  }
}

TEST_P(WordKernels, RunsAreFoundOnlyWhileTheyAreLong) {
  std::vector<uint32_t> numbers;
  const std::vector<uint32_t> expected = {1, 64, 65, 300, 1002, 1003};
  for (const uint32_t end : expected) numbers.resize(end, end % 4);
  std::vector<uint32_t> ends(numbers.size());
  ASSERT_EQ(findLongRuns(numbers, 24, ends.data()), expected.size());
  EXPECT_TRUE(std::ranges::equal(std::span(ends).first(expected.size()), expected));
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = i / 5;
  EXPECT_EQ(findLongRuns(numbers, 24, ends.data()), 0);
}

TEST_P(WordKernels, WideningWritesExactlyItsCount) {
  std::vector<uint16_t> numbers;
  for (uint16_t count = 0; count < 40; numbers.push_back(65'535 - count++)) {
    std::vector<uint64_t> words(count + 1, 7);
    widenWords(numbers.data(), sizeof(uint16_t), count, 1 << 20, words.data());
    for (size_t i = 0; i < count; ++i) ASSERT_EQ(words[i], (1 << 20) + numbers[i]);
    ASSERT_EQ(words.back(), 7);
  }
}

TEST_P(WordKernels, FieldsArePackedSideBySide) {
  std::vector<int64_t> wide(37);
  std::vector<uint32_t> narrow(wide.size());
  std::vector<uint64_t> expected(wide.size());
  for (size_t i = 0; i < wide.size(); ++i) {
    wide[i] = static_cast<int64_t>(i) - 5;
    narrow[i] = 100 + (i % 3);
    expected[i] = i | (i % 3) << 40;
  }
  std::vector<uint64_t> words(wide.size(), UINT64_MAX);
  EXPECT_EQ(packField(wide, {.base = -uint64_t{5}}, words.data()), 63);
  EXPECT_EQ(packField(narrow, {.base = 100, .shift = 40}, words.data()), 3);
  EXPECT_EQ(words, expected);
  std::vector<uint64_t> copy(words.size());
  EXPECT_EQ(differingBits(words, 128, copy.data()), 128 | 63 | uint64_t{3} << 40);
  EXPECT_EQ(copy, words);
}

TEST_P(WordKernels, AWordHashesAlikeWhereverItLies) {
  std::vector<uint64_t> words(37);
  for (size_t i = 0; i < words.size(); ++i) words[i] = i << (i % 2 * 40);
  std::vector<uint32_t> hashes(words.size(), 7);
  addToHashes(words, hashes.data());
  for (size_t i = 0; i < words.size(); ++i) {
    uint32_t alone = 7;
    addToHashes({&words[i], 1}, &alone);
    EXPECT_EQ(hashes[i], alone);
    EXPECT_EQ(std::ranges::count(hashes, alone), 1);
  }
}

}  // namespace
}  // namespace gamay
