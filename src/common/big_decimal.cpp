#include "common/big_decimal.h"

#include <algorithm>
#include <array>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <cmath>
#include <limits>

namespace gamay {
namespace {

using BigInteger = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                                 boost::multiprecision::et_off>;

constexpr char kNegativeTag = 1;
constexpr char kZeroTag = 2;
constexpr char kPositiveTag = 3;
constexpr char kNegativeEnd = '\xFF';
constexpr size_t kHeadBytes = 3;
constexpr int kExponentBias = 1 << 15;

bool isDigit(char c) { return c >= '0' && c <= '9'; }
char inverted(char c) { return static_cast<char>(~c); }

// Takes a sign off the front of `text`. True if it was a minus.
bool takeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::string_view takeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, isDigit));
  text.remove_prefix(digits.size());
  return digits;
}

// The fields of an encoded number, read without allocating.
class Decoded {
 public:
  explicit Decoded(std::string_view bytes) {
    const bool negative = bytes.starts_with(kNegativeTag) && bytes.ends_with(kNegativeEnd);
    if (!negative && !bytes.starts_with(kPositiveTag)) return;
    if (negative) bytes.remove_suffix(1);
    if (bytes.size() <= kHeadBytes || bytes.size() - kHeadBytes > digits_.size()) return;

    const auto plain = [&](char c) { return negative ? inverted(c) : c; };
    const int exponent = (static_cast<uint8_t>(plain(bytes[1])) * 256) +
                         static_cast<uint8_t>(plain(bytes[2])) - kExponentBias;
    std::ranges::transform(bytes.substr(kHeadBytes), digits_.begin(), plain);
    const std::string_view digits(digits_.data(), bytes.size() - kHeadBytes);
    if (std::abs(exponent) > BigDecimal::kExponentMax || !std::ranges::all_of(digits, isDigit) ||
        digits.front() == '0' || digits.back() == '0') {
      return;
    }
    negative_ = negative;
    exponent_ = exponent;
    digit_count_ = digits.size();
  }

  bool negative() const { return negative_; }
  int exponent() const { return exponent_; }
  std::string_view digits() const { return {digits_.data(), digit_count_}; }

 private:
  bool negative_ = false;
  int exponent_ = 0;
  size_t digit_count_ = 0;
  std::array<char, BigDecimal::kDigitsMax> digits_;
};

void appendPlain(std::string& out, bool negative, int exponent, std::string_view digits) {
  if (negative) out += '-';
  if (digits.empty()) {
    out += '0';
  } else if (exponent <= 0) {
    out.append("0.").append(-exponent, '0').append(digits);
  } else if (std::cmp_less(exponent, digits.size())) {
    out.append(digits.substr(0, exponent)).append(1, '.').append(digits.substr(exponent));
  } else {
    out.append(digits).append(exponent - digits.size(), '0');
  }
}

// Most numbers are short enough for the processor's own arithmetic.
using Wide = unsigned __int128;
constexpr int kWideDigits = 38;
constexpr int kWordDigits = 19;

constexpr auto kPowersOfTen = [] {
  std::array<Wide, kWideDigits + 1> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

Wide sizeOf(__int128 integer) { return integer < 0 ? -static_cast<Wide>(integer) : integer; }

// Writes at most 39 digits, and returns their end.
char* writeDigits(char* out, Wide size) {
  if (size <= UINT64_MAX) return std::to_chars(out, out + 20, static_cast<uint64_t>(size)).ptr;
  const Wide high = size / kPowersOfTen[kWordDigits];
  auto low = static_cast<uint64_t>(size - (high * kPowersOfTen[kWordDigits]));
  out = writeDigits(out, high);
  for (int i = kWordDigits - 1; i >= 0; --i, low /= 10)
    out[i] = static_cast<char>('0' + (low % 10));
  return out + kWordDigits;
}

// Around digits that end at `end`, with room for the head before them and for one byte after.
std::string_view encodeInPlace(bool negative, int exponent, char* head, char* end) {
  const int biased = exponent + kExponentBias;
  head[0] = negative ? kNegativeTag : kPositiveTag;
  head[1] = static_cast<char>(biased / 256);
  head[2] = static_cast<char>(biased % 256);
  if (negative) {
    std::transform(head + 1, end, head + 1, inverted);
    *end++ = kNegativeEnd;
  }
  return {head, end};
}

BigInteger powerOfTen(int64_t power) {
  return boost::multiprecision::pow(BigInteger(10), static_cast<unsigned>(power));
}

}  // namespace

// Sees a number as an integer times a power of ten.
struct BigDecimal::Arithmetic {
  static int64_t power(const BigDecimal& number) {
    return number.exponent_ - std::ssize(number.digits_);
  }

  // The integer that goes with `wanted`, which is at most power(number).
  static BigInteger integerAt(const BigDecimal& number, int64_t wanted) {
    if (number.isZero()) return 0;
    const BigInteger size = BigInteger(number.digits_) * powerOfTen(power(number) - wanted);
    return number.negative_ ? -size : size;
  }
  static BigInteger integer(const BigDecimal& number) { return integerAt(number, power(number)); }

  static int64_t digitsAt(const BigDecimal& number, int64_t wanted) {
    return number.exponent_ - wanted;
  }
  // integerAt(), where digitsAt() is at most kWideDigits.
  static __int128 shortIntegerAt(const BigDecimal& number, int64_t wanted) {
    Wide size = 0;
    for (const char digit : number.digits_) size = (size * 10) + (digit - '0');
    size *= kPowersOfTen[power(number) - wanted];
    return static_cast<__int128>(number.negative_ ? -size : size);
  }
  static __int128 shortInteger(const BigDecimal& number) {
    return shortIntegerAt(number, power(number));
  }

  // `above` * 10^`zeros` / `below`, halves to even, by long division a word at a time.
  static Wide shortQuotient(Wide above, int64_t zeros, uint64_t below) {
    Wide quotient = above / below;
    Wide remainder = above - (quotient * below);
    for (; zeros > 0; zeros -= kWordDigits) {
      const Wide shift = kPowersOfTen[std::min<int64_t>(zeros, kWordDigits)];
      const Wide word = remainder * shift / below;
      remainder = (remainder * shift) - (word * below);
      quotient = (quotient * shift) + word;
    }
    return quotient + (remainder * 2 + (quotient % 2) > below ? 1 : 0);
  }

  static BigDecimal composeShort(__int128 integer, int64_t power) {
    ScaledBuffer buffer;
    const char* end = writeDigits(buffer.data(), sizeOf(integer));
    return composeDigits(integer < 0, {buffer.data(), end}, power);
  }
  static BigDecimal compose(const BigInteger& integer, int64_t power) {
    return composeDigits(integer < 0, abs(integer).str(), power);
  }
  static BigDecimal composeDigits(bool negative, std::string_view digits, int64_t power) {
    std::optional<BigDecimal> number = normalise(negative, digits, power);
    if (!number) {
      fail(ErrorCode::kSqlRuntime,
           "BIG_DECIMAL overflow: a result may have {} digits and a power of ten within ±{}",
           kDigitsMax, kExponentMax);
    }
    return *std::move(number);
  }

  static void requireDivisor(const BigDecimal& divisor) {
    if (divisor.isZero()) fail(ErrorCode::kSqlRuntime, "division of a BIG_DECIMAL by zero");
  }
};

std::optional<BigDecimal> BigDecimal::normalise(bool negative, std::string_view digits,
                                                int64_t power) {
  const size_t first = digits.find_first_not_of('0');
  if (first == std::string_view::npos) return BigDecimal();
  digits.remove_prefix(first);
  const int64_t exponent = power + std::ssize(digits);
  digits = digits.substr(0, digits.find_last_not_of('0') + 1);
  if (digits.size() > kDigitsMax || std::abs(exponent) > kExponentMax) return std::nullopt;

  BigDecimal number;
  number.negative_ = negative;
  number.exponent_ = static_cast<int32_t>(exponent);
  number.digits_ = digits;
  return number;
}

BigDecimal::BigDecimal(int64_t integer) : BigDecimal(fromScaled(integer, 0)) {}

BigDecimal BigDecimal::fromScaled(__int128 unscaled, uint8_t scale) {
  return Arithmetic::composeShort(unscaled, -scale);
}

std::optional<BigDecimal> BigDecimal::fromDouble(double real) {
  std::array<char, 32> buffer{};
  const auto written = std::to_chars(buffer.data(), buffer.data() + buffer.size(), real,
                                     std::chars_format::scientific);
  return parse({buffer.data(), written.ptr});
}

std::optional<BigDecimal> BigDecimal::parse(std::string_view text) {
  const bool negative = takeSign(text);
  std::string digits(takeDigits(text));
  int64_t power = 0;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const std::string_view fraction = takeDigits(text);
    digits += fraction;
    power = -std::ssize(fraction);
  }
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool is_small = takeSign(text);
    const std::string_view written = takeDigits(text);
    int32_t size = 0;
    if (std::from_chars(written.begin(), written.end(), size).ec != std::errc())
      return std::nullopt;
    power += is_small ? -size : size;
  }
  if (digits.empty() || !text.empty()) return std::nullopt;
  return normalise(negative, digits, power);
}

std::string BigDecimal::encode() const {
  if (isZero()) return {kZeroTag};
  std::array<char, kHeadBytes + kDigitsMax + 1> buffer;
  char* end = std::ranges::copy(digits_, buffer.data() + kHeadBytes).out;
  return std::string(encodeInPlace(negative_, exponent_, buffer.data(), end));
}

std::string_view BigDecimal::encodeScaled(__int128 unscaled, uint8_t scale, ScaledBuffer& buffer) {
  if (unscaled == 0) return {&kZeroTag, 1};
  char* digits = buffer.data() + kHeadBytes;
  char* end = writeDigits(digits, sizeOf(unscaled));
  const auto exponent = static_cast<int>(end - digits) - scale;
  while (end[-1] == '0') --end;
  return encodeInPlace(unscaled < 0, exponent, buffer.data(), end);
}

BigDecimal BigDecimal::decode(std::string_view bytes) {
  const Decoded decoded(bytes);
  BigDecimal number;
  number.negative_ = decoded.negative();
  number.exponent_ = decoded.exponent();
  number.digits_ = decoded.digits();
  return number;
}

std::string BigDecimal::toString() const {
  std::string text;
  appendPlain(text, negative_, exponent_, digits_);
  return text;
}

void BigDecimal::appendText(std::string& out, std::string_view bytes) {
  const Decoded decoded(bytes);
  appendPlain(out, decoded.negative(), decoded.exponent(), decoded.digits());
}

double BigDecimal::toDouble() const {
  fmt::memory_buffer text;
  fmt::format_to(fmt::appender(text), "0.{}0e{}", digits_, exponent_);
  double size = 0;
  if (std::from_chars(text.begin(), text.end(), size).ec != std::errc()) {
    size = exponent_ > 0 ? std::numeric_limits<double>::infinity() : 0;
  }
  return negative_ ? -size : size;
}

std::optional<int64_t> BigDecimal::toScaled(uint8_t scale) const {
  if (isZero()) return 0;
  const int whole_digits = exponent_ + scale;
  if (whole_digits > std::numeric_limits<int64_t>::digits10 + 1) return std::nullopt;
  const auto digit_at = [&](int index) {
    return index >= 0 && index < std::ssize(digits_) ? digits_[index] - '0' : 0;
  };
  __int128 scaled = 0;
  for (int index = 0; index < whole_digits; ++index) scaled = (scaled * 10) + digit_at(index);
  if (digit_at(whole_digits) >= 5) ++scaled;
  if (negative_) scaled = -scaled;
  if (scaled != static_cast<int64_t>(scaled)) return std::nullopt;
  return static_cast<int64_t>(scaled);
}

BigDecimal BigDecimal::truncated(int scale) const {
  const int64_t kept = std::clamp<int64_t>(int64_t{exponent_} + scale, 0, std::ssize(digits_));
  // Dropping digits cannot pass a bound.
  return normalise(negative_, std::string_view(digits_).substr(0, kept), exponent_ - kept)
      .value_or(BigDecimal());
}

BigDecimal BigDecimal::rounded(int scale) const {
  const int64_t kept = int64_t{exponent_} + scale;
  if (kept < 0 || kept >= std::ssize(digits_) || digits_[kept] < '5') return truncated(scale);
  const BigInteger below = Arithmetic::integerAt(truncated(scale), -scale);
  return Arithmetic::compose(below + (negative_ ? -1 : 1), -scale);
}

BigDecimal BigDecimal::operator-() const {
  BigDecimal negated = *this;
  negated.negative_ = !negative_ && !isZero();
  return negated;
}

BigDecimal operator+(const BigDecimal& a, const BigDecimal& b) {
  using Arithmetic = BigDecimal::Arithmetic;
  const int64_t power = std::min(Arithmetic::power(a), Arithmetic::power(b));
  if (std::max(Arithmetic::digitsAt(a, power), Arithmetic::digitsAt(b, power)) < kWideDigits) {
    return Arithmetic::composeShort(
        Arithmetic::shortIntegerAt(a, power) + Arithmetic::shortIntegerAt(b, power), power);
  }
  return Arithmetic::compose(Arithmetic::integerAt(a, power) + Arithmetic::integerAt(b, power),
                             power);
}

BigDecimal operator-(const BigDecimal& a, const BigDecimal& b) { return a + -b; }

BigDecimal operator*(const BigDecimal& a, const BigDecimal& b) {
  using Arithmetic = BigDecimal::Arithmetic;
  const int64_t power = Arithmetic::power(a) + Arithmetic::power(b);
  if (a.digits_.size() + b.digits_.size() <= kWideDigits) {
    return Arithmetic::composeShort(Arithmetic::shortInteger(a) * Arithmetic::shortInteger(b),
                                    power);
  }
  return Arithmetic::compose(Arithmetic::integer(a) * Arithmetic::integer(b), power);
}

BigDecimal operator%(const BigDecimal& a, const BigDecimal& b) {
  using Arithmetic = BigDecimal::Arithmetic;
  Arithmetic::requireDivisor(b);
  const int64_t power = std::min(Arithmetic::power(a), Arithmetic::power(b));
  return Arithmetic::compose(Arithmetic::integerAt(a, power) % Arithmetic::integerAt(b, power),
                             power);
}

BigDecimal BigDecimal::divide(const BigDecimal& divisor) const {
  Arithmetic::requireDivisor(divisor);
  if (isZero()) return {};
  // Digits that compare as fractions tell whether the quotient starts one place further left.
  const int64_t exponent = exponent_ - divisor.exponent_ + (digits_ >= divisor.digits_ ? 1 : 0);
  const int64_t power = exponent - kQuotientDigits;
  const int64_t zeros = Arithmetic::power(*this) - Arithmetic::power(divisor) - power;
  if (zeros >= 0 && digits_.size() <= kWideDigits && divisor.digits_.size() <= kWordDigits) {
    const auto size = static_cast<__int128>(Arithmetic::shortQuotient(
        sizeOf(Arithmetic::shortInteger(*this)), zeros,
        static_cast<uint64_t>(sizeOf(Arithmetic::shortInteger(divisor)))));
    return Arithmetic::composeShort(negative_ == divisor.negative_ ? size : -size, power);
  }
  const int64_t common = std::min(Arithmetic::power(*this), Arithmetic::power(divisor) + power);
  const BigInteger above = abs(Arithmetic::integerAt(*this, common));
  const BigInteger below = abs(Arithmetic::integerAt(divisor, common - power));

  BigInteger quotient;
  BigInteger remainder;
  divide_qr(above, below, quotient, remainder);
  const int against_half = (remainder * 2).compare(below);
  if (against_half > 0 || (against_half == 0 && bit_test(quotient, 0))) ++quotient;
  return Arithmetic::compose(negative_ == divisor.negative_ ? quotient : -quotient, power);
}

std::strong_ordering operator<=>(const BigDecimal& a, const BigDecimal& b) {
  return a.encode() <=> b.encode();
}

}  // namespace gamay
