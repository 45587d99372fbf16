// Decimal numbers of any precision: the values of BIG_DECIMAL.
//
// The engine holds them as bytes whose memcmp order is the numeric order, and which are equal for
// equal numbers. This is a stored format. With the number written as ±0.DIGITS × 10^E, the first
// and last digit not zero:
//
//   zero      0x02
//   positive  0x03, E + 2^15 in two big-endian bytes, DIGITS in ASCII
//   negative  0x01, the same bytes each inverted, 0xFF (so that -0.1 sorts after -0.12)
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/status.h"

namespace gamay {

class BigDecimal {
 public:
  // Bounds on DIGITS and on the size of E. They keep one operation's time and memory small.
  static constexpr int kDigitsMax = 1000;
  static constexpr int kExponentMax = 1000;
  static constexpr int kQuotientDigits = 34;

  BigDecimal() = default;
  explicit BigDecimal(int64_t integer);
  // `unscaled` / 10^scale.
  static BigDecimal fromScaled(__int128 unscaled, uint8_t scale);
  // By the shortest text that reads back as `real`. Nothing for NaN and the infinities.
  static std::optional<BigDecimal> fromDouble(double real);
  // "-12.50", ".5", "1e-3". Nothing for other text, or past the bounds.
  static std::optional<BigDecimal> parse(std::string_view text);

  std::string encode() const;
  // fromScaled(unscaled, scale).encode(), written in `buffer` without allocating.
  using ScaledBuffer = std::array<char, 48>;
  static std::string_view encodeScaled(__int128 unscaled, uint8_t scale, ScaledBuffer& buffer);
  // Bytes that encode() does not write, such as a null's empty slot, give zero.
  static BigDecimal decode(std::string_view bytes);

  bool isZero() const { return digits_.empty(); }
  bool isNegative() const { return negative_; }
  // Without exponent or trailing zeros: "1200", "-0.05".
  std::string toString() const;
  // decode(bytes).toString(), appended to `out` without allocating.
  static void appendText(std::string& out, std::string_view bytes);
  double toDouble() const;
  // The number times 10^scale, halves rounded away from zero. Nothing if that overflows.
  std::optional<int64_t> toScaled(uint8_t scale) const;

  // To `scale` digits after the point, halves away from zero. The scale may be negative.
  BigDecimal rounded(int scale) const;
  // The same, but towards zero.
  BigDecimal truncated(int scale) const;

  // Arithmetic throws a kSqlRuntime Failure for a result past the bounds, or a division by zero.
  BigDecimal operator-() const;
  friend BigDecimal operator+(const BigDecimal& a, const BigDecimal& b);
  friend BigDecimal operator-(const BigDecimal& a, const BigDecimal& b);
  friend BigDecimal operator*(const BigDecimal& a, const BigDecimal& b);
  // Has the sign of `a`.
  friend BigDecimal operator%(const BigDecimal& a, const BigDecimal& b);
  // To kQuotientDigits significant digits, halves to even.
  BigDecimal divide(const BigDecimal& divisor) const;

  friend bool operator==(const BigDecimal&, const BigDecimal&) = default;
  friend std::strong_ordering operator<=>(const BigDecimal& a, const BigDecimal& b);

 private:
  struct Arithmetic;

  // ±`digits` × 10^`power`, where `digits` may have zeros at either end. Nothing past the bounds.
  static std::optional<BigDecimal> normalise(bool negative, std::string_view digits, int64_t power);

  bool negative_ = false;
  int32_t exponent_ = 0;  // E.
  std::string digits_;    // DIGITS; empty for zero.
};

}  // namespace gamay
