// Positions in UTF-8 text. SQL counts them in characters; Pinot in UTF-16 units, of which a
// character of four bytes takes two. No cut ever falls inside a character.
#pragma once

#include <cstdint>
#include <string_view>

#include "expr/unicode.h"

namespace gamay {

template <bool kUtf16>
struct TextPositions {
  // What the character that `byte` begins counts for, if it begins one.
  static int weightOf(char byte) {
    return int{startsCharacter(byte)} + int{kUtf16 && static_cast<uint8_t>(byte) >= 0xF0};
  }

  static int64_t length(std::string_view text) {
    if (isAscii(text)) return std::ssize(text);
    int64_t length = 0;
    for (const char byte : text) length += weightOf(byte);
    return length;
  }

  // The characters that begin before `position`.
  static std::string_view before(std::string_view text, int64_t position) {
    size_t bytes = 0;
    while (bytes < text.size() && (position > 0 || (bytes > 0 && !startsCharacter(text[bytes])))) {
      position -= weightOf(text[bytes++]);
    }
    return text.substr(0, bytes);
  }

  // Those that begin from `first` up to `end`.
  static std::string_view between(std::string_view text, int64_t first, int64_t end) {
    text = before(text, end);
    return text.substr(before(text, first).size());
  }
};

using Utf16Positions = TextPositions<true>;
using CharacterPositions = TextPositions<false>;

}  // namespace gamay
