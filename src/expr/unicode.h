// Characters in UTF-8 text. Malformed bytes are never an error.
#pragma once

#include <string>
#include <string_view>

namespace gamay {

// Whether `byte` begins a character, rather than continuing one.
inline bool startsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

inline constexpr std::string_view kReplacementCharacter = "\uFFFD";

// With U+FFFD in place of each byte that is part of no character.
void appendRepairedUtf8(std::string& out, std::string_view bytes);

bool isAscii(std::string_view text);
size_t countCharacters(std::string_view text);

// These map one character to one character, whatever the locale. Malformed bytes pass through.
void appendLowerCase(std::string& out, std::string_view text);
void appendUpperCase(std::string& out, std::string_view text);

}  // namespace gamay
