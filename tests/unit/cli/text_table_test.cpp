#include "cli/text_table.h"

#include <gtest/gtest.h>

namespace gamay {
namespace {

TEST(TextTableTest, AlignsByDisplayWidthAndEscapesControls) {
  std::vector<TextColumn> columns = {{"city", false, {"東京", "Zürich", "\x1B\n"}},
                                     {"n", true, {"1", "200", "3"}},
                                     {"note", false, {"", "a", ""}}};
  EXPECT_EQ(formatTablePart(columns, /*is_first=*/true),
            "city      n  note\n"
            "------  ---  ----\n"
            "東京      1\n"
            "Zürich  200  a\n"
            "\\x1b\\n    3\n");
}

}  // namespace
}  // namespace gamay
