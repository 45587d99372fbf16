#include "expr/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/value_text.h"

namespace gamay {
namespace {

// Swaps the case of the 26 letters from `first_letter` on.
void appendAscii(std::string& out, std::string_view text, char first_letter) {
  const size_t start = out.size();
  out += text;
  for (char& byte : std::span(out).subspan(start)) {
    const bool is_letter = static_cast<unsigned char>(byte - first_letter) < 26;
    byte = static_cast<char>(byte ^ (is_letter ? 0x20 : 0));
  }
}

void appendMapped(std::string& out, std::string_view text, int32_t (*map)(int32_t)) {
  while (!text.empty()) {
    int32_t code_point = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                         std::ssize(text), &code_point);
    if (length > 0) {
      appendCodePoint(out, map(code_point));
    } else {
      out += text.front();
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
}

}  // namespace

int32_t takeCodePoint(std::string_view& text) {
  int32_t code_point = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                     std::ssize(text), &code_point);
  text.remove_prefix(size > 0 ? size : 1);
  return size > 0 ? code_point : kReplacementCodePoint;
}

void appendCodePoint(std::string& out, int32_t code_point) {
  std::array<uint8_t, 4> bytes{};
  out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code_point, bytes.data()));
}

void appendRepairedUtf8(std::string& out, std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t size = utf8CharacterBytes(bytes);
    out += size > 0 ? bytes.substr(0, size) : kReplacementCharacter;
    bytes.remove_prefix(std::max<size_t>(size, 1));
  }
}

size_t countCharacters(std::string_view text) {
  return isAscii(text) ? text.size() : std::ranges::count_if(text, startsCharacter);
}

bool isAscii(std::string_view text) {
  uint64_t bits = 0;
  const auto add_word = [&](size_t at) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + at, sizeof(word));
    bits |= word;
  };
  if (text.size() < sizeof(bits)) {
    for (const char byte : text) bits |= static_cast<unsigned char>(byte);
  } else {
    // The last word overlaps the one before.
    for (size_t at = 0; at + sizeof(bits) < text.size(); at += sizeof(bits)) add_word(at);
    add_word(text.size() - sizeof(bits));
  }
  return (bits & 0x8080'8080'8080'8080) == 0;
}

void appendLowerCase(std::string& out, std::string_view text) {
  if (isAscii(text)) {
    appendAscii(out, text, 'A');
  } else {
    appendMapped(out, text, utf8proc_tolower);
  }
}

void appendUpperCase(std::string& out, std::string_view text) {
  if (isAscii(text)) {
    appendAscii(out, text, 'a');
  } else {
    appendMapped(out, text, utf8proc_toupper);
  }
}

}  // namespace gamay
