// Characters in UTF-8 text. Malformed bytes are never an error.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace gamay {

// Whether `byte` begins a character, rather than continuing one.
inline bool startsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

// Of a text that is not empty.
inline std::string_view firstCharacter(std::string_view text) {
  return {text.begin(), std::find_if(text.begin() + 1, text.end(), startsCharacter)};
}

inline std::string_view lastCharacter(std::string_view text) {
  size_t start = text.size() - 1;
  while (start > 0 && !startsCharacter(text[start])) --start;
  return text.substr(start);
}

// Takes a character off a text that is not empty. A malformed byte goes alone, as U+FFFD.
int32_t takeCodePoint(std::string_view& text);
// `code_point` is that of a character.
void appendCodePoint(std::string& out, int32_t code_point);

inline constexpr int32_t kReplacementCodePoint = 0xFFFD;
inline constexpr std::string_view kReplacementCharacter = "\uFFFD";

// With U+FFFD in place of each byte that is part of no character.
void appendRepairedUtf8(std::string& out, std::string_view bytes);

bool isAscii(std::string_view text);
size_t countCharacters(std::string_view text);

// These map one character to one character, whatever the locale. Malformed bytes pass through.
void appendLowerCase(std::string& out, std::string_view text);
void appendUpperCase(std::string& out, std::string_view text);

}  // namespace gamay
