#include "expr/like_pattern.h"

#include <gtest/gtest.h>

#include <random>

#include "common/status.h"

namespace gamay {
namespace {

using Characters = std::span<const std::string>;

bool matchesByBacktracking(Characters text, Characters pattern) {
  if (pattern.empty()) return text.empty();
  if (pattern[0] == "%") {
    return matchesByBacktracking(text, pattern.subspan(1)) ||
           (!text.empty() && matchesByBacktracking(text.subspan(1), pattern));
  }
  return !text.empty() && (pattern[0] == "_" || pattern[0] == text[0]) &&
         matchesByBacktracking(text.subspan(1), pattern.subspan(1));
}

TEST(LikePattern, AgreesWithTheDefinition) {
  const std::vector<std::string> alphabet = {"a", "b", "é", "%", "_", "%"};
  std::mt19937 random(3);
  const auto draw = [&](size_t letters) {
    std::vector<std::string> characters(random() % 7);
    for (std::string& character : characters) character = alphabet[random() % letters];
    return characters;
  };
  for (int round = 0; round < 20'000; ++round) {
    const auto text = draw(3);
    const auto pattern = draw(alphabet.size());
    const std::string whole_text = fmt::format("{}", fmt::join(text, ""));
    const std::string whole_pattern = fmt::format("{}", fmt::join(pattern, ""));
    ASSERT_EQ(LikePattern(whole_pattern, "", false).matches(whole_text),
              matchesByBacktracking(text, pattern))
        << whole_text << " LIKE " << whole_pattern;
  }
}

TEST(LikePattern, MatchesTextsThatLieEndToEndAsItDoesEachAlone) {
  const std::array<std::string_view, 7> alphabet = {"a", "b", "B", "É", "%", "_", "%"};
  std::mt19937 random(5);
  for (int round = 0; round < 3000; ++round) {
    std::string pattern = round % 2 == 0 ? "%" : "";
    for (size_t left = random() % 5; left > 0; --left) pattern += alphabet[random() % 7];
    LikePattern like(pattern + (round % 3 == 0 ? "" : "%"), "", random() % 2 == 0);
    std::string joined;
    joined.reserve(1000);
    std::vector<std::string_view> texts;
    const size_t letters = 3 + (random() % 2);
    while (texts.size() < 30) {
      if (random() % 10 == 0) joined += 'a';
      const size_t begin = joined.size();
      for (size_t left = random() % 6; left > 0; --left) joined += alphabet[random() % letters];
      texts.push_back(std::string_view(joined).substr(begin));
    }
    std::vector<int64_t> results(texts.size());
    like.matchAll(texts, results.data());
    for (size_t i = 0; i < texts.size(); ++i) {
      ASSERT_EQ(results[i], like.matches(texts[i])) << texts[i] << " LIKE " << pattern;
    }
  }
}

TEST(LikePattern, EscapesOnlyWildcardsAndItself) {
  EXPECT_TRUE(LikePattern("é%é_éééxé", "é", false).matches("%_ééxé"));
  EXPECT_FALSE(LikePattern("a!%", "!", false).matches("ab"));
  EXPECT_THROW(LikePattern("a", "!!", false), Failure);
}

TEST(LikePattern, IgnoresCaseBeyondAscii) {
  EXPECT_TRUE(LikePattern("ÉC_%e", "", true).matches("écOLE"));
  EXPECT_FALSE(LikePattern("ÉC_%e", "", false).matches("écOLE"));
}

}  // namespace
}  // namespace gamay
