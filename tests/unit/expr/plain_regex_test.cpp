#include "expr/plain_regex.h"

#include <gtest/gtest.h>
#include <re2/re2.h>

#include <random>

namespace gamay {
namespace {

TEST(PlainRegex, AgreesWithRe2OrGivesUp) {
  const std::vector<std::string_view> tokens = {
      "a",   "b",  "ab",  "1",   "-",     ".",    "(",    "(",     ")",     ")",    "(?:",
      "|",   "?",  "*",   "+",   "{2}",   "{1,}", "{",    "{0,2}", "{2,1}", "^",    "$",
      "[",   "[^", "]",   "a-c", "[a-b]", "[^a]", "\\d",  "\\W",   "\\s",   "\\S",  "\\.",
      "\\b", "\\", "\\_", "&&",  "(a|b)", "(a*)", "(b)?", "{01}",  "é",     "(?i)", "[\\d-]"};
  const std::vector<std::string_view> letters = {"a", "a", "a", "b", "b",  "c",  "1",   "-",
                                                 ".", " ", "_", "é", "\n", "\v", "\xff"};
  std::mt19937 random(1);
  const auto draw = [&](const std::vector<std::string_view>& from, size_t count_max) {
    std::string text;
    for (size_t left = random() % count_max; left > 0; --left) text += from[random() % from.size()];
    return text;
  };
  int matches = 0;
  for (int round = 0; round < 40'000; ++round) {
    const std::string pattern = draw(tokens, 8);
    std::optional<PlainRegex> plain = PlainRegex::compile(pattern);
    if (!plain) continue;
    const RE2 regex(pattern, RE2::Quiet);
    ASSERT_TRUE(regex.ok()) << pattern;
    for (int i = 0; i < 12; ++i) {
      const std::string text = draw(letters, 9);
      std::vector<std::string_view> expected(regex.NumberOfCapturingGroups() + 1);
      std::vector<std::string_view> groups(expected.size());
      const bool is_match =
          regex.Match(text, 0, text.size(), RE2::UNANCHORED, expected.data(), expected.size());
      const std::optional<bool> found = plain->search(text, groups);
      ASSERT_EQ(found.value_or(is_match), is_match) << pattern << " in " << text;
      if (!is_match) continue;
      for (const std::string& literal : plain->requiredLiterals()) {
        ASSERT_NE(text.find(literal), std::string::npos) << pattern << " in " << text;
      }
      for (size_t group = 0; found && group < groups.size(); ++group, ++matches) {
        ASSERT_TRUE(groups[group].data() == expected[group].data() &&
                    groups[group] == expected[group])
            << pattern << " in " << text << ", group " << group;
      }
    }
  }
  EXPECT_GT(matches, 10'000);
}

TEST(PlainRegex, GivesUpRatherThanTakeLong) {
  std::array<std::string_view, 2> groups;
  EXPECT_EQ(PlainRegex::compile("(a*)a*a*a*b")->search(std::string(5000, 'a'), groups),
            std::nullopt);
  EXPECT_EQ(
      PlainRegex::compile(R"(^https?://(?:www\.)?([^/]+)/.*$)")->search("http://www.a.b/c", groups),
      true);
  EXPECT_EQ(groups[1], "a.b");
}

}  // namespace
}  // namespace gamay
