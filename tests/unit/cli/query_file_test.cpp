#include "cli/query_file.h"

#include <gtest/gtest.h>

namespace gamay {
namespace {

TEST(QueryFileTest, AnExcerptEndsBetweenCharacters) {
  const std::string start(69, 'x');
  EXPECT_EQ(excerptOf(start + "y"), start + "y");
  EXPECT_EQ(excerptOf(start + "yz"), start + "y...");
  EXPECT_EQ(excerptOf(start + "東京"), start + "...");
}

}  // namespace
}  // namespace gamay
