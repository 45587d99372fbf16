#include "common/text_search.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "support/instruction_sets.h"

namespace gamay {
namespace {

void findRandomParts() {
  std::mt19937 random(1);
  // On the heap and without a final zero, so that the sanitizer sees any read past the end.
  const auto random_text = [&](size_t size_max) {
    std::vector<char> text(random() % (size_max + 1));
    for (char& byte : text) byte = "a\xff\0"[random() % 3];
    return text;
  };
  int found = 0;
  for (int round = 0; round < 50'000; ++round) {
    const std::vector<char> text_bytes = random_text(70);
    const std::vector<char> part_bytes = random_text(6);
    const std::string_view text(text_bytes.data(), text_bytes.size());
    const std::string_view part(part_bytes.data(), part_bytes.size());
    const size_t from = random() % 2 == 0 ? 0 : random() % (text.size() + 3);
    ASSERT_EQ(findText(text, part, from), text.find(part, from)) << "round " << round;
    found += text.find(part, from) != std::string_view::npos ? 1 : 0;
  }
  EXPECT_GT(found, 10'000);
  EXPECT_LT(found, 40'000);
}

TEST(TextSearchTest, FindsWhatTheStandardLibraryFinds) { forEachInstructionSet(findRandomParts); }

}  // namespace
}  // namespace gamay
