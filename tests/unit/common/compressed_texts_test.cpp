#include "common/compressed_texts.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "common/bits.h"
#include "common/status.h"
#include "common/text_pattern.h"
#include "support/instruction_sets.h"

namespace gamay {
namespace {

// Words, with some bytes too rare to get a symbol, and some empty texts.
std::vector<std::string> randomTexts(size_t count, size_t words_max, bool sorted) {
  const std::vector<std::string_view> words = {
      "https://example.com/",      "refund ", "ref", "und", "a", "é",
      std::string_view("\0\0", 2), "\xff"};
  std::mt19937_64 random(count);
  std::vector<std::string> texts(count);
  for (std::string& text : texts) {
    for (size_t left = random() % words_max; left > 0; --left) {
      text += random() % 40 == 0 ? std::string(1, static_cast<char>(random()))
                                 : std::string(words[random() % words.size()]);
    }
  }
  texts.back() = "a last text";
  if (sorted) std::ranges::sort(texts);
  return texts;
}

std::optional<std::string> compress(const std::vector<std::string>& texts,
                                    size_t bytes_max = SIZE_MAX) {
  return compressTexts(std::vector<std::string_view>(texts.begin(), texts.end()), bytes_max);
}

std::vector<std::string> decodeAll(const CompressedTexts& compressed,
                                   std::span<const uint32_t> positions) {
  TextArena arena;
  std::vector<std::string_view> texts(positions.size());
  compressed.decode(positions, texts.data(), arena);
  return {texts.begin(), texts.end()};
}

TEST(CompressedTexts, GiveBackAnyTextsInAnyOrder) {
  for (const auto& [count, words_max] :
       {std::pair(1, 5), {16, 5}, {17, 2000}, {5000, 12}, {300, 900}}) {
    for (const bool sorted : {false, true}) {
      std::vector<std::string> texts = randomTexts(count, words_max, sorted);
      // More in common than a text can share with its head.
      for (size_t i = 1; sorted && i < texts.size(); i += 2) texts[i] = texts[i - 1] + "!";
      const std::string bytes = compress(texts).value();
      const CompressedTexts compressed(bytes);
      std::vector<uint32_t> positions(count);
      std::iota(positions.begin(), positions.end(), 0);
      ASSERT_EQ(decodeAll(compressed, positions), texts);
      // Neighbours, with gaps and repeats.
      std::vector<uint32_t> near = positions;
      for (uint32_t& position : near) position -= position % 7 / 3;
      const std::vector<std::string> neighbours = decodeAll(compressed, near);
      for (int i = 0; i < count; ++i) ASSERT_EQ(neighbours[i], texts[near[i]]);
      std::ranges::shuffle(positions, std::mt19937(1));
      const std::vector<std::string> shuffled = decodeAll(compressed, positions);
      std::vector<uint64_t> empty(wordsForBits(count));
      compressed.markEmpty(0, empty);
      for (int i = 0; i < count; ++i) {
        ASSERT_EQ(shuffled[i], texts[positions[i]]);
        ASSERT_EQ(testBit(empty.data(), i), texts[i].empty());
      }
    }
  }
}

TEST(CompressedTexts, AreNotMadeIfTooLarge) {
  EXPECT_FALSE(compress({}));
  EXPECT_FALSE(compress({"", ""}));
  EXPECT_FALSE(compress({std::string(100'000, 'a')}));
  const std::vector<std::string> texts = randomTexts(5000, 12, false);
  const size_t bytes = compress(texts)->size();
  EXPECT_LT(bytes * 2, std::accumulate(texts.begin(), texts.end(), std::string()).size());
  EXPECT_FALSE(compress(texts, bytes * 9 / 10));
}

TEST(CompressedTexts, EveryTextThatHoldsAPartHasATelltaleCode) {
  std::mt19937_64 random(2);
  forEachInstructionSet([&] {
    for (const auto& [count, words_max, sorted] :
         {std::tuple(3001, 9, true), {3001, 9, false}, {200, 500, true}}) {
      const std::vector<std::string> texts = randomTexts(count, words_max, sorted);
      const std::string bytes = compress(texts).value();
      const CompressedTexts compressed(bytes);
      size_t ruled_out = 0;
      for (int round = 0; round < 60; ++round) {
        const std::string& source = texts[random() % count];
        const std::string part = source.substr(random() % (source.size() + 1), 1 + (random() % 20));
        const std::optional<ByteSet> codes = TextPattern{{part}}.telltaleCodes(compressed);
        if (!codes) continue;
        std::vector<uint64_t> holders(wordsForBits(count) + 1);
        compressed.markHolders(*codes, 0, std::span(holders).first(2));
        compressed.markHolders(*codes, 128, std::span(holders).subspan(2));
        for (int i = 0; i < count; ++i) {
          if (testBit(holders.data(), i)) continue;
          ASSERT_EQ(texts[i].find(part), std::string::npos) << part << " in " << texts[i];
          ++ruled_out;
        }
      }
      EXPECT_GT(ruled_out, count / 2);
    }
  });
}

TEST(CompressedTexts, NonsenseIsRefusedOrReadsSafely) {
  const std::string bytes = compress(randomTexts(100, 12, true)).value();
  std::mt19937_64 random(3);
  ByteSet all;
  for (int code = 0; code < 256; ++code) all.add(code);
  int refused = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string damaged = bytes.substr(0, round % 50 == 0 ? random() % bytes.size() + 9 : SIZE_MAX);
    damaged[random() % (round % 9 == 0 ? 8 : damaged.size())] =
        static_cast<char>(random() | (round % 2 * 0xff));
    const Status status = catchFailure([&] {
      const CompressedTexts compressed(damaged);
      std::vector<uint32_t> positions(compressed.size());
      std::iota(positions.begin(), positions.end(), 0);
      decodeAll(compressed, positions);
      std::array<uint64_t, 16> bits;
      compressed.markHolders(all, 0, bits);
      compressed.markEmpty(64, bits);
    });
    ASSERT_TRUE(status.ok() || status.code() == ErrorCode::kCorrupt);
    refused += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 400);
}

}  // namespace
}  // namespace gamay
