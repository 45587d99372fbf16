// Tables for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gamay {

struct TextColumn {
  std::string heading;
  bool aligns_right = false;
  std::vector<std::string> cells;  // As many in each column.
  size_t width = 1;                // It grows to fit them.
};

// The headings, a rule, then a line for each row. Control characters are escaped. A table is
// written a part at a time, so it takes the cells and leaves the widths.
std::string formatTablePart(std::vector<TextColumn>& columns, bool is_first);

// How many of a terminal's columns the text fills. It must have been through escapeControls().
size_t displayWidth(std::string_view text);

}  // namespace gamay
