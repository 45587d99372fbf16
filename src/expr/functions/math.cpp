// Rounding, powers, angles and the like. A DOUBLE outside a function's domain gives NaN.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "expr/functions/bucket_size.h"
#include "expr/functions/family.h"

namespace gamay {
namespace {

using namespace family;

template <typename Integer>
Integer magnitude(Integer value) {
  if (value == std::numeric_limits<Integer>::min()) {
    failValue("abs({}) overflows {}; cast the argument to BIG_DECIMAL or DOUBLE", value,
              SqlValue<Integer>::kType.name());
  }
  return std::abs(value);
}

BigDecimal roundDown(const BigDecimal& value) {
  const BigDecimal whole = value.truncated(0);
  return whole > value ? whole - BigDecimal(1) : whole;
}

int scaleOf(int64_t digits) {
  constexpr int64_t kScaleMax = BigDecimal::kDigitsMax + BigDecimal::kExponentMax;
  return static_cast<int>(std::clamp(digits, -kScaleMax, kScaleMax));
}

// Rounds or cuts the decimal digits that `x` is written with, so that 1.005 rounds to 1.01.
template <bool kRounds>
double toDigits(double x, int64_t digits) {
  static constexpr std::array kPowers = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
  if (digits >= 0 && digits < std::ssize(kPowers)) {
    const double scaled = x * kPowers[digits];
    const double nearest = std::round(scaled);
    // Below 1e11 the product is off by less than 1e-4, which matters only beside a boundary.
    const double from_boundary = std::abs(std::abs(scaled - nearest) - (kRounds ? 0.5 : 0));
    if (std::abs(scaled) < 1e11) {
      if (nearest / kPowers[digits] == x) return x;
      if (from_boundary > 1e-4) return (kRounds ? nearest : std::trunc(scaled)) / kPowers[digits];
    }
  }
  const std::optional<BigDecimal> exact = BigDecimal::fromDouble(x);
  if (!exact) return x;
  return (kRounds ? exact->rounded(scaleOf(digits)) : exact->truncated(scaleOf(digits))).toDouble();
}

int64_t roundInteger(int64_t x, int64_t digits) {
  if (digits >= 0) return x;
  if (const auto rounded = BigDecimal(x).rounded(scaleOf(digits)).toScaled(0)) return *rounded;
  failValue("round({}, {}) overflows LONG; cast the number to BIG_DECIMAL", x, digits);
}

[[noreturn]] void failPrecision(const BigDecimal& x, int64_t precision, int64_t scale) {
  failValue("{} has too many digits for DECIMAL({}, {})", quoteForMessage(x.toString()), precision,
            scale);
}

// These two end a cast to DECIMAL(precision, scale). A DECIMAL has that scale already.
Unscaled fitDecimal(Unscaled x, int64_t precision, int64_t scale) {
  int64_t limit = 1;
  for (int64_t digits = 0; digits < precision && limit <= Unscaled::kMax; ++digits) limit *= 10;
  if (x.value > -limit && x.value < limit) return x;
  failPrecision(BigDecimal::fromScaled(x.value, static_cast<uint8_t>(scale)), precision, scale);
}

BigDecimal fitBigDecimal(const BigDecimal& x, int64_t precision, int64_t scale) {
  BigDecimal rounded = x.rounded(scaleOf(scale));
  if (rounded.truncated(scaleOf(scale) - scaleOf(precision)).isZero()) return rounded;
  failPrecision(rounded, precision, scale);
}

void addRounding(FunctionRegistry& registry) {
  const auto unchanged = [](auto integer) { return integer; };
  registry.define("floor(x)", "The largest whole number that is at most x.", {"floor(-1.5)", "-2"})
      .overload<int32_t>(unchanged)
      .overload<int64_t>(unchanged)
      .overload<BigDecimal>([](const BigDecimal& value) { return roundDown(value); })
      .overload<double>([](double value) { return std::floor(value); });
  registry.define("ceil(x)", "The smallest whole number that is at least x.", {"ceil(1.2)", "2"})
      .alias("ceiling")
      .overload<int32_t>(unchanged)
      .overload<int64_t>(unchanged)
      .overload<BigDecimal>([](const BigDecimal& value) { return -roundDown(-value); })
      .overload<double>([](double value) { return std::ceil(value); });
  registry
      .define("round(x, n)",
              "In Pinot's dialects, the LONG `x / n * n`: a time's bucket. In the standard one, x "
              "to n digits after the point, by default 0, halves away from zero.",
              {"round(2.345, 2)", "2.35"})
      .overload<int64_t, int64_t>(
          [size = BucketSize()](int64_t x, int64_t n) mutable { return size.of(n).multiple(x); })
      .elementwise()
      .variant("sql")
      .overload<int64_t>(unchanged)
      .overload<BigDecimal>([](const BigDecimal& x) { return x.rounded(0); })
      .overload<double>([](double x) { return std::round(x); })
      .overload<int64_t, int64_t>(&roundInteger)
      .overload<BigDecimal, int64_t>(
          [](const BigDecimal& x, int64_t digits) { return x.rounded(scaleOf(digits)); })
      .overload<double, int64_t>([](double x, int64_t n) { return toDigits<true>(x, n); })
      .variant("cast")
      .overload<Unscaled, int64_t, int64_t>(&fitDecimal)
      .overload<BigDecimal, int64_t, int64_t>(&fitBigDecimal);
  registry
      .define("roundDecimal(x[, digits])",
              "A DOUBLE to that many digits after the point, halves away from zero. Without "
              "`digits`, to a whole number, halves upwards.",
              {"roundDecimal(1.005, 2)", "1.01"})
      .overload<double>([](double x) { return std::floor(x) + (x - std::floor(x) >= 0.5 ? 1 : 0); })
      .overload<double, int64_t>([](double x, int64_t n) { return toDigits<true>(x, n); });
  registry
      .define("truncate(x[, digits])", "A DOUBLE without the digits after those.",
              {"truncate(-1.299, 2)", "-1.29"})
      .overload<double>([](double x) { return std::trunc(x); })
      .overload<double, int64_t>([](double x, int64_t n) { return toDigits<false>(x, n); });
}

int64_t floorQuotient(double a, double b) {
  const double quotient = std::floor(a / b);
  if (quotient >= -0x1p63 && quotient < 0x1p63) return static_cast<int64_t>(quotient);
  failValue("intDiv({}, {}) is not a LONG; intDivOrZero gives 0 for a division by zero", a, b);
}

int64_t leastCommonMultiple(int64_t a, int64_t b) {
  int64_t product = 0;
  if (a == 0 || b == 0) return 0;
  if (__builtin_mul_overflow(magnitude(a) / std::gcd(magnitude(a), magnitude(b)), magnitude(b),
                             &product)) {
    failValue("lcm({}, {}) overflows LONG", a, b);
  }
  return product;
}

void addDivisions(FunctionRegistry& registry) {
  registry
      .define("intDiv(a, b)", "`floor(a / b)` of two DOUBLEs, as a LONG.", {"intDiv(-7, 2)", "-4"})
      .overload<double, double>(&floorQuotient);
  registry.define("intDivOrZero(a, b)", "The same, but 0 if b is.", {"intDivOrZero(7, 0)", "0"})
      .overload<double, double>([](double a, double b) {
        return b == 0 || (a == -0x1p63 && b == -1) ? 0 : floorQuotient(a, b);
      });
  registry
      .define("moduloOrZero(a, b)", "`a % b` of two DOUBLEs, or 0 if b is.",
              {"moduloOrZero(7, 0)", "0.0"})
      .overload<double, double>([](double a, double b) { return b == 0 ? 0 : std::fmod(a, b); });
  registry
      .define("positiveModulo(a, b)", "The remainder of two DOUBLEs that is not negative.",
              {"positiveModulo(-7, 3)", "2.0"})
      .overload<double, double>([](double a, double b) {
        const double remainder = std::fmod(a, b);
        return remainder < 0 ? remainder + std::abs(b) : remainder;
      });
  registry.define("gcd(a, b)", "The greatest common divisor.", {"gcd(12, -18)", "6"})
      .overload<int64_t, int64_t>(
          [](int64_t a, int64_t b) { return std::gcd(magnitude(a), magnitude(b)); });
  registry.define("lcm(a, b)", "The least common multiple.", {"lcm(4, 6)", "12"})
      .overload<int64_t, int64_t>(&leastCommonMultiple);
}

// The binder brings any number of arguments to one type, and takes them in pairs.
template <typename Choose>
void addChoice(FunctionRegistry& registry, Choose choose) {
  registry.overload<int64_t, int64_t>(choose);
  registry.overload<double, double>(choose);
  registry.overload<Text, Text>(choose);
}

// These are library calls whatever the loop, so they share one kernel.
struct RealFunction {
  Text usage;
  Text summary;
  FunctionExample example;
  double (*compute)(double);
  Text alias;
};

using std::numbers::pi;

constexpr auto kRealFunctions = std::to_array<RealFunction>({
    {"sign(x)",
     "-1, 0 or 1, as a DOUBLE.",
     {"sign(-3)", "-1.0"},
     [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }},
    {"sqrt(x)", "The square root.", {"sqrt(9)", "3.0"}, [](double x) { return std::sqrt(x); }},
    {"exp(x)", "e to the power x.", {"exp(0)", "1.0"}, [](double x) { return std::exp(x); }},
    {"ln(x)",
     "The natural logarithm.",
     {"ln(1)", "0.0"},
     [](double x) { return std::log(x); },
     "log"},
    {"log2(x)",
     "The logarithm to base 2.",
     {"log2(8)", "3.0"},
     [](double x) { return std::log2(x); }},
    {"log10(x)", "To base 10.", {"log10(1000)", "3.0"}, [](double x) { return std::log10(x); }},
    {"sin(x)",
     "The sine of radians.",
     {"sin(pi() / 2)", "1.0"},
     [](double x) { return std::sin(x); }},
    {"cos(x)", "The cosine.", {"cos(pi())", "-1.0"}, [](double x) { return std::cos(x); }},
    {"tan(x)", "The tangent.", {"round(tan(1), 3)", "1.557"}, [](double x) { return std::tan(x); }},
    {"cot(x)",
     "The cotangent.",
     {"round(cot(1), 3)", "0.642"},
     [](double x) { return 1 / std::tan(x); }},
    {"asin(x)",
     "The arc sine.",
     {"degrees(asin(1))", "90.0"},
     [](double x) { return std::asin(x); }},
    {"acos(x)", "The arc cosine.", {"acos(1)", "0.0"}, [](double x) { return std::acos(x); }},
    {"atan(x)",
     "The arc tangent.",
     {"degrees(atan(1))", "45.0"},
     [](double x) { return std::atan(x); }},
    {"sinh(x)",
     "The hyperbolic sine.",
     {"round(sinh(1), 3)", "1.175"},
     [](double x) { return std::sinh(x); }},
    {"cosh(x)",
     "The hyperbolic cosine.",
     {"cosh(0)", "1.0"},
     [](double x) { return std::cosh(x); }},
    {"tanh(x)",
     "The hyperbolic tangent.",
     {"tanh(99)", "1.0"},
     [](double x) { return std::tanh(x); }},
    {"degrees(x)",
     "Radians as degrees.",
     {"degrees(pi())", "180.0"},
     [](double x) { return x * (180 / pi); }},
    {"radians(x)",
     "Degrees as radians.",
     {"radians(180) = pi()", "true"},
     [](double x) { return x * (pi / 180); }},
});

class PiKernel final : public ScalarKernel {
 public:
  void compute(const KernelInput& input, Vector& result) override {
    std::fill_n(result.resetFlat<double>(input.rows), input.rows, pi);
  }
};

void addTests(FunctionRegistry& registry) {
  registry.define("isFinite(x)", "1 if x is finite, and else 0.", {"isFinite(ln(0))", "0"})
      .overload<double>([](double x) { return int32_t{std::isfinite(x)}; });
  registry.define("isInfinite(x)", "1 if x is infinite, and else 0.", {"isInfinite(ln(0))", "1"})
      .overload<double>([](double x) { return int32_t{std::isinf(x)}; });
  registry.define("isNaN(x)", "1 if x is NaN, and else 0.", {"isNaN(sqrt(-1))", "1"})
      .overload<double>([](double x) { return int32_t{std::isnan(x)}; });
  registry
      .define("ifNotFinite(x, default)", "x if it is finite, and else `default`.",
              {"ifNotFinite(ln(0), 5)", "5.0"})
      .overload<double, double>(
          [](double x, double other) { return std::isfinite(x) ? x : other; });
}

}  // namespace

void registerMathFunctions(FunctionRegistry& registry) {
  registry.startFamily("Mathematics");
  registry.define("abs(x)", "A number without its sign.", {"abs(-2)", "2"})
      .overload<int32_t>([](int32_t value) { return magnitude(value); })
      .overload<int64_t>([](int64_t value) { return magnitude(value); })
      .overload<BigDecimal>([](const BigDecimal& x) { return x.isNegative() ? -x : x; })
      .overload<float>([](float value) { return std::abs(value); })
      .overload<double>([](double value) { return std::abs(value); });
  addRounding(registry);
  addChoice(registry.define("least(x, ...)", "The smallest value that is not null.",
                            {"least(3, NULL, 2)", "2"}),
            [](auto a, auto b) { return sortsBefore(b, a) ? b : a; });
  addChoice(registry.define("greatest(x, ...)", "The largest value that is not null.",
                            {"greatest('a', 'c', 'b')", "c"}),
            [](auto a, auto b) { return sortsBefore(a, b) ? b : a; });
  addDivisions(registry);

  registry.define("power(x, y)", "x to the power y.", {"power(2, 10)", "1024.0"})
      .alias("pow")
      .overload<double, double>([](double x, double y) { return std::pow(x, y); });
  registry.define("hypot(x, y)", "The root of the sum of their squares.", {"hypot(3, 4)", "5.0"})
      .overload<double, double>([](double x, double y) { return std::hypot(x, y); });
  registry.define("pi()", "The number π.", {"round(pi(), 4)", "3.1416"})
      .overload({}, kDouble, [](const CallSite& /*site*/) { return std::make_unique<PiKernel>(); });
  for (const RealFunction& function : kRealFunctions) {
    registry.define(function.usage, function.summary, function.example);
    if (!function.alias.empty()) registry.alias(function.alias);
    registry.overload<double>(function.compute);
  }
  registry.define("atan2(y, x)", "The angle of a point.", {"degrees(atan2(1, 0))", "90.0"})
      .overload<double, double>([](double y, double x) { return std::atan2(y, x); });
  addTests(registry);
}

}  // namespace gamay
