// Inline parsers for the forms that nearly all values in a file have. Where one returns true, it
// agrees with its counterpart in common/value_text.h; the rest is for that to judge.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace gamay {

// No number of this many digits overflows 64 bits.
inline constexpr size_t kPlainDigitsMax = 18;

inline constexpr auto kPowersOfTen = [] {
  std::array<int64_t, kPlainDigitsMax + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// Then `unscaled` and 10^scale are both doubles, so that their quotient is the nearest double.
inline bool isExactDecimal(int64_t unscaled, size_t scale) {
  constexpr int64_t kExactMax = int64_t{1} << 53;
  return unscaled >= -kExactMax && unscaled <= kExactMax && scale <= kPlainDigitsMax;
}

inline double decimalToDouble(int64_t unscaled, size_t scale) {
  return static_cast<double>(unscaled) / static_cast<double>(kPowersOfTen[scale]);
}

// Takes the digits that start `text`, and puts them after those of `number`.
inline void takePlainDigits(std::string_view& text, uint64_t& number) {
  size_t count = 0;
  for (; count < text.size(); ++count) {
    const unsigned digit = static_cast<uint8_t>(text[count]) - unsigned{'0'};
    if (digit > 9) break;
    number = (number * 10) + digit;
  }
  text.remove_prefix(count);
}

// "-12.50" is -1250 with a scale of 2.
inline bool parsePlainNumber(std::string_view text, int64_t& unscaled, size_t& scale) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const size_t length = text.size();
  uint64_t number = 0;
  takePlainDigits(text, number);
  const bool has_digits = text.size() < length;
  scale = 0;
  if (text.size() > 1 && text.front() == '.') {
    text.remove_prefix(1);
    scale = text.size();
    takePlainDigits(text, number);
  }
  unscaled = static_cast<int64_t>(is_negative ? 0 - number : number);
  return has_digits && text.empty() && length <= kPlainDigitsMax;
}

inline bool parsePlainInteger(std::string_view text, int64_t& value) {
  size_t scale = 0;
  return parsePlainNumber(text, value, scale) && scale == 0;
}

inline bool parsePlainDouble(std::string_view text, double& value) {
  int64_t unscaled = 0;
  size_t scale = 0;
  if (!parsePlainNumber(text, unscaled, scale) || !isExactDecimal(unscaled, scale)) return false;
  value = decimalToDouble(unscaled, scale);
  return true;
}

inline bool parsePlainDecimal(std::string_view text, size_t scale, int64_t& value) {
  size_t written_scale = 0;
  return parsePlainNumber(text, value, written_scale) && written_scale <= scale &&
         !__builtin_mul_overflow(value, kPowersOfTen[scale - written_scale], &value) &&
         isExactDecimal(value, scale);
}

// "yyyy-MM-dd", as days since the epoch.
inline bool parsePlainDate(std::string_view text, int64_t& days) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return false;
  bool has_others = false;
  const auto two_digits = [&](size_t at) {
    const unsigned tens = static_cast<uint8_t>(text[at]) - unsigned{'0'};
    const unsigned ones = static_cast<uint8_t>(text[at + 1]) - unsigned{'0'};
    has_others |= tens > 9 || ones > 9;
    return (tens * 10) + ones;
  };
  const auto year = static_cast<int>((two_digits(0) * 100) + two_digits(2));
  const unsigned month = two_digits(5);
  const unsigned day = two_digits(8);
  if (has_others) return false;
  const auto date = std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day);
  if (!date.ok()) return false;
  days = std::chrono::sys_days(date).time_since_epoch().count();
  return true;
}

}  // namespace gamay
