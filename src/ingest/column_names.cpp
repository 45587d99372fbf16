#include "ingest/column_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

namespace gamay {
namespace {

bool isSpace(char c) { return static_cast<uint8_t>(c) <= ' '; }

// Pasted text brings no-break spaces, and joined files a byte-order mark.
std::string trimmed(std::string_view heading) {
  std::string plain = absl::StrReplaceAll(heading, {{"\u00A0", " "}, {"\uFEFF", ""}});
  absl::StripAsciiWhitespace(&plain);
  return plain;
}

}  // namespace

std::string columnNameFor(std::string_view heading) {
  std::string plain = trimmed(heading);
  if (std::ranges::none_of(plain, isSpace)) return plain;
  std::string name;
  for (const char c : plain) {
    if (!isSpace(c) && !absl::ascii_ispunct(c)) {
      name += c;
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

bool isAlikeName(std::string_view heading, std::string_view column) {
  const auto is_unusual = [](char c) { return isSpace(c) || !absl::ascii_isascii(c); };
  if (std::ranges::none_of(heading, is_unusual)) return absl::EqualsIgnoreCase(heading, column);
  std::string name = columnNameFor(heading);
  if (absl::EqualsIgnoreCase(name, column)) return true;
  std::erase(name, '_');
  return absl::EqualsIgnoreCase(name, column);
}

}  // namespace gamay
