#include "common/big_decimal.h"

#include <gtest/gtest.h>

#include <random>

namespace gamay {
namespace {

BigDecimal number(std::string_view text) { return BigDecimal::parse(text).value(); }

TEST(BigDecimalTest, PrintsPlainTextWithoutTrailingZeros) {
  EXPECT_EQ(number("-0012.500").toString(), "-12.5");
  EXPECT_EQ(number("+1.2e3").toString(), "1200");
  EXPECT_EQ(number("5E-3").toString(), "0.005");
  EXPECT_EQ(number(".5").toString(), "0.5");
  EXPECT_EQ(number("7.").toString(), "7");
  EXPECT_EQ(number("-0.00e9999").toString(), "0");
}

TEST(BigDecimalTest, RefusesMalformedAndOversizedText) {
  for (const char* text : {"", "-", ".", "e5", "1e", "1e+", "1.2.3", "1 ", "NaN", "0x10", "1e1000",
                           "1e-1002", "1e99999999999999999999"}) {
    EXPECT_FALSE(BigDecimal::parse(text)) << text;
  }
  EXPECT_TRUE(BigDecimal::parse("." + std::string(BigDecimal::kDigitsMax, '9')));
  EXPECT_FALSE(BigDecimal::parse("." + std::string(BigDecimal::kDigitsMax + 1, '9')));
}

TEST(BigDecimalTest, KeepsItsStoredFormat) {
  EXPECT_EQ(number("0").encode(), "\x02");
  EXPECT_EQ(number("12.5").encode(), std::string("\x03\x80\x02") + "125");
  EXPECT_EQ(number("-12.5").encode(), "\x01\x7F\xFD\xCE\xCD\xCA\xFF");
}

TEST(BigDecimalTest, BytesSortAsTheNumbersDo) {
  std::mt19937 random(1);
  const auto draw = [&] {
    const int64_t unscaled = static_cast<int64_t>(random() % 401) - 200;
    const auto scale = static_cast<uint8_t>(random() % 5);
    const int64_t ten_thousandths = unscaled * static_cast<int64_t>(std::pow(10, 4 - scale));
    return std::pair(ten_thousandths, BigDecimal::fromScaled(unscaled, scale));
  };
  for (int i = 0; i < 5000; ++i) {
    const auto [a_exact, a] = draw();
    const auto [b_exact, b] = draw();
    ASSERT_EQ(a.encode() <=> b.encode(), a_exact <=> b_exact) << a_exact << " " << b_exact;
    ASSERT_EQ(BigDecimal::decode(a.encode()), a);
    ASSERT_EQ((a + b).toScaled(4), a_exact + b_exact);
    ASSERT_EQ((a - b).toScaled(4), a_exact - b_exact);
    ASSERT_EQ((a * b).toScaled(8), a_exact * b_exact);
    if (b_exact == 0) continue;
    ASSERT_EQ((a % b).toScaled(4), a_exact % b_exact);
    ASSERT_EQ((a * b).divide(b), a);
  }
}

// A factor of 41 digits takes the same sums through the arithmetic of any length.
TEST(BigDecimalTest, ShortNumbersComputeAsLongOnesDo) {
  const BigDecimal factor = number("1" + std::string(39, '0') + "7");
  std::mt19937_64 random(1);
  const auto draw = [&] {
    const __int128 high = static_cast<int64_t>(random());
    const __int128 unscaled = ((high << 64) + random()) >> (random() % 128);
    const auto scale = static_cast<uint8_t>(random() % 20);
    BigDecimal drawn = number(fmt::format("{}e-{}", unscaled, scale));
    BigDecimal::ScaledBuffer buffer;
    EXPECT_EQ(BigDecimal::encodeScaled(unscaled, scale, buffer), drawn.encode());
    EXPECT_EQ(BigDecimal::fromScaled(unscaled, scale), drawn);
    return drawn;
  };
  for (int i = 0; i < 5000; ++i) {
    const BigDecimal a = draw();
    const BigDecimal b = draw();
    ASSERT_EQ((a + b) * factor, (a * factor) + (b * factor));
    ASSERT_EQ((a * b) * factor, (a * factor) * b);
    if (!b.isZero()) ASSERT_EQ(a.divide(b), (a * factor).divide(b * factor));
  }
  EXPECT_EQ(number(std::string(34, '9')).divide(number("2")), number("5e33"));
  EXPECT_EQ(number(std::string(33, '9') + "7").divide(number("2")), number("5e33") - number("2"));
}

TEST(BigDecimalTest, ForeignBytesDecodeAsZero) {
  for (const char* bytes : {"", "\x01", "\x03", "\x01\xFF", "\x03\x80\x01x", "\x03\xFF\xFF\x31"}) {
    EXPECT_TRUE(BigDecimal::decode(bytes).isZero());
  }
}

TEST(BigDecimalTest, DividesToThirtyFourDigitsWithHalvesToEven) {
  EXPECT_EQ(number("2").divide(number("3")).toString(), "0." + std::string(33, '6') + "7");
  EXPECT_EQ(number("-10").divide(number("3")).toString(), "-3." + std::string(33, '3'));
  EXPECT_EQ(number("7").divide(number("-0.3")).toString(), "-23." + std::string(32, '3'));
  const std::string head = "1" + std::string(32, '0');
  EXPECT_EQ(number(head + "25").divide(number("10")).toString(), head + "2");
  EXPECT_EQ(number(head + "35").divide(number("10")).toString(), head + "4");
  EXPECT_EQ(number(head + "2501").divide(number("1000")).toString(), head + "3");
}

TEST(BigDecimalTest, ArithmeticFailsOnZeroDivisorAndOverflow) {
  const auto code_of = [](auto work) { return catchFailure(work).status().code(); };
  EXPECT_EQ(code_of([] { return number("1").divide({}); }), ErrorCode::kSqlRuntime);
  EXPECT_EQ(code_of([] { return number("1") % BigDecimal(); }), ErrorCode::kSqlRuntime);
  EXPECT_EQ(code_of([] { return number("1e900") * number("1e900"); }), ErrorCode::kSqlRuntime);
  EXPECT_EQ(code_of([] { return number("1e900") + number("1e-900"); }), ErrorCode::kSqlRuntime);
}

TEST(BigDecimalTest, RoundsAndTruncates) {
  EXPECT_EQ(number("-2.345").rounded(2), number("-2.35"));
  EXPECT_EQ(number("999.5").rounded(0), number("1000"));
  EXPECT_EQ(number("0.05").rounded(1), number("0.1"));
  EXPECT_EQ(number("0.05").rounded(0), number("0"));
  EXPECT_EQ(number("1250").rounded(-2), number("1300"));
  EXPECT_EQ(number("-2.349").truncated(2), number("-2.34"));
  EXPECT_EQ(number("-0.5").truncated(0), number("0"));
  EXPECT_EQ(number("1.5").rounded(INT32_MAX), number("1.5"));
  EXPECT_EQ(number("1.5").rounded(INT32_MIN), number("0"));
}

TEST(BigDecimalTest, ConvertsToAndFromOtherNumbers) {
  EXPECT_EQ(BigDecimal(INT64_MIN).toScaled(0), INT64_MIN);
  EXPECT_EQ((-BigDecimal(INT64_MIN)).toScaled(0), std::nullopt);
  EXPECT_EQ(number("-0.125").toScaled(2), -13);
  EXPECT_EQ(number("1e-40").toScaled(2), 0);
  EXPECT_EQ(BigDecimal::fromScaled(static_cast<__int128>(1) << 100, 2).toString(),
            "12676506002282294014967032053.76");
  EXPECT_EQ(BigDecimal::fromDouble(0.1), number("0.1"));
  EXPECT_EQ(BigDecimal::fromDouble(NAN), std::nullopt);
  EXPECT_EQ(number("-0.1").toDouble(), -0.1);
  EXPECT_EQ(number("0").toDouble(), 0);
  EXPECT_EQ(number("-1e500").toDouble(), -INFINITY);
}

}  // namespace
}  // namespace gamay
