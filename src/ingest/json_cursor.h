// Reads a JSON text from left to right in one pass, for a caller that knows what it expects. The
// text is checked as far as it is read, and a fault throws as failAsMalformedJson() does.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "common/buffer.h"
#include "ingest/json_row_parser.h"
#include "ingest/plain_values.h"

namespace gamay {

// For one thread. Views that it gives last until the next start().
class JsonCursor {
 public:
  // So many bytes may be read from any place in the text or in a view. Past the text they are zero.
  static constexpr size_t kLookAheadBytes = 64;

  // `json` is copied.
  void start(std::string_view json);

  const char* place() const { return at_; }
  void advance(size_t bytes) { at_ += bytes; }
  bool isAt(std::string_view expected) const {
    return std::string_view(at_, end_).starts_with(expected);
  }

  // These three pass over white space first.
  char peek() {
    while (static_cast<uint8_t>(*at_) <= ' ' && isSpace(*at_)) ++at_;
    return *at_;
  }
  bool take(char mark) {
    const bool is_next = peek() == mark;
    at_ += is_next ? 1 : 0;
    return is_next;
  }
  bool atEnd() { return peek() == '\0' && at_ == end_; }

  void require(char mark) {
    if (!take(mark)) failAsMalformedJson(/*is_for_encoding=*/false);
  }

  // Each of the rest must be at the first byte of its value.

  // Without its escapes. Half of a surrogate pair becomes U+FFFD.
  std::string_view takeString();
  // A list or an object, as it is written. Only its brackets and quotes are checked.
  std::string_view takeNested();
  // A number, or a word such as true.
  std::string_view takeToken();
  void skipValue();

  // These two take only what is written plainly, in few digits, and else nothing.
  bool takePlainInteger(int64_t& integer) {
    const bool is_negative = *at_ == '-';
    const char* first = at_ + (is_negative ? 1 : 0);
    uint64_t magnitude = 0;
    const char* end = readDigits(first, magnitude);
    if (end == first || !endsToken(*end)) return false;
    integer = static_cast<int64_t>(is_negative ? 0 - magnitude : magnitude);
    at_ = end;
    return true;
  }
  bool takePlainDouble(double& real) {
    const bool is_negative = *at_ == '-';
    const char* first = at_ + (is_negative ? 1 : 0);
    uint64_t unscaled = 0;
    const char* point = readDigits(first, unscaled);
    const char* end = *point == '.' ? readDigits(point + 1, unscaled) : point;
    constexpr ptrdiff_t kExactDigitsMax = 15;
    if (point == first || end - first > kExactDigitsMax || !endsToken(*end)) return false;
    const size_t scale = end == point ? 0 : end - point - 1;
    real = decimalToDouble(static_cast<int64_t>(is_negative ? 0 - unscaled : unscaled), scale);
    at_ = end;
    return true;
  }

 private:
  static bool isSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
  static bool endsToken(char c) {
    static constexpr auto kEnds = [] {
      std::array<bool, 256> ends{true};
      for (const uint8_t mark : std::string_view(" \n\r\t,:[]{}\"")) ends[mark] = true;
      return ends;
    }();
    return kEnds[static_cast<uint8_t>(c)];
  }

  // Puts up to 8 digits after those of `number`, with no branch on how many there are.
  [[gnu::always_inline]] static size_t readEightDigits(const char* text, uint64_t& number) {
    constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
    uint64_t word = 0;
    std::memcpy(&word, text, sizeof(word));
    word ^= kEachByte * '0';
    const uint64_t others = (word | (word + kEachByte * (0x80 - 10))) & kEachByte * 0x80;
    const size_t count = std::countr_zero(others) / 8;
    const size_t half_shift = 32 - 4 * count;
    word = word << half_shift << half_shift;
    // Neighbours merge into numbers of 2, 4 and 8 digits.
    word = (word * 10 + (word >> 8)) & 0x00FF'00FF'00FF'00FF;
    word = (word * 100 + (word >> 16)) & 0x0000'FFFF'0000'FFFF;
    number = number * kPowersOfTen[count] + static_cast<uint32_t>(word * 10'000 + (word >> 32));
    return count;
  }
  // Up to 16. Returns where they end.
  [[gnu::always_inline]] static const char* readDigits(const char* text, uint64_t& number) {
    const size_t count = readEightDigits(text, number);
    return count < 8 ? text + count : text + 8 + readEightDigits(text + 8, number);
  }

  [[gnu::noinline]] std::string_view takeEscapedString(const char* first);
  void skipString();

  Buffer<char> text_;
  Buffer<char> unescaped_;  // A string has the same place here as in `text_`, and is no longer.
  const char* at_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace gamay
