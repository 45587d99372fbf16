#include "index/postings/growing_postings.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace gamay {
namespace {

using Lists = std::vector<std::pair<std::string, std::vector<uint32_t>>>;

std::vector<uint32_t> numbersIn(std::string_view list) {
  std::vector<uint32_t> numbers;
  for (PostingReader reader(list); reader.next(UINT32_MAX);) numbers.push_back(reader.number());
  return numbers;
}

TEST(GrowingPostings, ScansGiveOldAndNewTermsInOrder) {
  std::mt19937_64 random(1);
  const auto random_term = [&](size_t size_max) {
    std::string term(random() % (size_max + 1), ' ');
    for (char& byte : term) byte = std::string_view("\0a\xff", 3)[random() % 3];
    return term;
  };
  GrowingPostings postings;
  std::map<std::string, std::vector<uint32_t>> model;
  uint32_t number = 0;
  for (int round = 0; round < 40; ++round) {
    for (size_t left = random() % 1500; left > 0; --left, number += random() % 2 * 200) {
      const std::string term = random_term(12);
      postings.add(term, number);
      std::vector<uint32_t>& list = model[term];
      if (list.empty() || list.back() != number) list.push_back(number);
    }
    postings.publish();

    const std::string prefix = random_term(3);
    Lists expected;
    std::ranges::copy_if(model, std::back_inserter(expected),
                         [&](const auto& entry) { return entry.first.starts_with(prefix); });
    Lists found;
    postings.scan(prefix, [&](std::string_view term, std::string_view list) {
      found.emplace_back(term, numbersIn(list));
      return true;
    });
    ASSERT_EQ(found, expected) << round;
  }
  for (const auto& [term, numbers] : model) ASSERT_EQ(numbersIn(postings.find(term)), numbers);
  EXPECT_TRUE(postings.find("b").empty());
}

}  // namespace
}  // namespace gamay
