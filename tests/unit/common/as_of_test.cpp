#include "common/as_of.h"

#include <gtest/gtest.h>

namespace gamay {
namespace {

TEST(AsOf, SurvivesInATableName) {
  const auto fields_of = [](const AsOf& of) {
    return std::tuple(of.version, of.time_ms, of.reference);
  };
  const std::vector<AsOf> cases = {{},
                                   {.version = 0},
                                   {.version = INT64_MIN},
                                   {.time_ms = -1},
                                   {.time_ms = INT64_MAX},
                                   {.reference = ""},
                                   {.reference = "12"},
                                   {.reference = "Release.1@version=2 é"}};
  for (const AsOf& as_of : cases) {
    const std::string name = "lake.db.orders" + as_of.suffix();
    EXPECT_EQ(fields_of(AsOf::in(name)), fields_of(as_of)) << name;
    EXPECT_EQ(withoutAsOf(name), "lake.db.orders");
    EXPECT_EQ(as_of.suffix().find_first_of(".ABCDEFR"), std::string::npos) << name;
  }
}

TEST(AsOf, WhatIsMalformedIsNeverTheNewest) {
  for (const char* name : {"t@", "t@version=", "t@version=x", "t@time=1x", "t@reference=zz"})
    EXPECT_FALSE(AsOf::in(name).isNewest()) << name;
}

}  // namespace
}  // namespace gamay
