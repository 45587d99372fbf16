#include "cli/text_table.h"

#include <utf8proc.h>

#include <algorithm>

#include "common/check.h"
#include "common/value_text.h"

namespace gamay {
namespace {

// One long cell then disturbs its own line, and does not pad every other.
constexpr size_t kPaddedWidthMax = 120;

// Gives all the cells one width. In a first part, the heading and a rule go before them.
void layOut(TextColumn& column, bool is_first) {
  std::vector<std::string>& cells = column.cells;
  if (is_first) cells.insert(cells.begin(), {column.heading, ""});
  size_t& width = column.width;
  for (std::string& cell : cells) {
    cell = escapeControls(cell);
    width = std::max(width, std::min(displayWidth(cell), kPaddedWidthMax));
  }
  if (is_first) cells[1].assign(width, '-');
  for (std::string& cell : cells) {
    const size_t padding = width - std::min(width, displayWidth(cell));
    cell.insert(column.aligns_right ? 0 : cell.size(), padding, ' ');
  }
}

}  // namespace

std::string formatTablePart(std::vector<TextColumn>& columns, bool is_first) {
  if (columns.empty()) return "";
  for (TextColumn& column : columns) layOut(column, is_first);
  std::string table;
  for (size_t row = 0; row < columns.front().cells.size(); ++row) {
    for (const TextColumn& column : columns) table.append(column.cells[row]).append("  ");
    table.resize(table.find_last_not_of(' ') + 1);
    table += '\n';
  }
  for (TextColumn& column : columns) column.cells.clear();
  return table;
}

size_t displayWidth(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    GAMAY_CHECK_LT(0, length);
    width += utf8proc_charwidth(code);
    text.remove_prefix(length);
  }
  return width;
}

}  // namespace gamay
