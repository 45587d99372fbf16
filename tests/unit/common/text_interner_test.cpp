#include "common/text_interner.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

namespace gamay {
namespace {

TEST(TextInterner, NumbersTextsByFirstAppearanceInAnyShape) {
  std::mt19937_64 random(1);
  Vector entries(TypeId::kString);
  for (size_t i = 0; i < 30'000; ++i) entries.push(i == 0 ? "" : fmt::format("{:{}}", i, i % 40));
  const Dictionary dictionary{.identity = Dictionary::newIdentity(),
                              .size = static_cast<uint32_t>(entries.size()),
                              .values = entries.values<std::string_view>()};

  TextInterner interner;
  std::map<std::string_view, uint32_t> model;
  for (uint32_t round = 1; round <= 100; ++round) {
    Vector coded(TypeId::kString);
    std::vector<uint32_t> numbers(random() % 2000);
    std::generate_n(coded.resetIds(numbers.size(), dictionary), numbers.size(),
                    [&] { return random() % (3 * round * round); });
    Vector scratch;
    interner.intern(round % 2 == 0 ? coded : coded.flat(scratch), numbers.size(), numbers.data());
    for (size_t row = 0; row < numbers.size(); ++row) {
      const auto text = coded.at<std::string_view>(row);
      ASSERT_EQ(numbers[row], model.emplace(text, model.size()).first->second);
      ASSERT_EQ(interner.texts()[numbers[row]], text);
    }
  }
  EXPECT_EQ(interner.texts().size(), model.size());
}

TEST(TextInterner, BorrowedTextsThatShareAHashStayApart) {
  const std::vector<std::string_view> texts = {"a", "b", "a", "", "b", "c", ""};
  const std::vector<uint32_t> hashes(texts.size(), 7);
  TextInterner interner;
  for (int round = 0; round < 3; ++round) {
    if (round == 2) interner.clear();
    std::vector<uint32_t> numbers(texts.size());
    interner.internBorrowed(texts, hashes.data(), numbers.data());
    EXPECT_EQ(interner.texts().size(), 4);
    for (size_t row = 0; row < texts.size(); ++row) {
      EXPECT_EQ(interner.texts()[numbers[row]], texts[row]);
    }
  }
}

}  // namespace
}  // namespace gamay
