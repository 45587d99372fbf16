#include "expr/cast.h"

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <array>
#include <cmath>

#include "common/check.h"
#include "common/status.h"
#include "common/value_text.h"
#include "expr/row_kernel.h"
#include "expr/type_families.h"

namespace gamay {
namespace {

using Kernel = std::unique_ptr<ScalarKernel>;
using Text = std::string_view;

constexpr absl::CivilDay kEpochDay(1970, 1, 1);

int64_t powerOfTen(int exponent) {
  int64_t power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

// What a type of the integer form can hold.
IntegerRange limitsOf(Type type) {
  if (type.id == TypeId::kInt || type.id == TypeId::kDate) return {INT32_MIN, INT32_MAX};
  if (type.id == TypeId::kDecimal) return {-Unscaled::kMax, Unscaled::kMax};
  return {INT64_MIN, INT64_MAX};
}

template <typename From>
[[noreturn, gnu::noinline]] void failCast(Type from, Type to, From value) {
  std::string text;
  appendValueText(text, from, value);
  fail(ErrorCode::kSqlRuntime, "cannot cast {} from {} to {}", quoteForMessage(text), from.name(),
       to.name());
}

// `convert` returns an optional, which is empty for a value that has no counterpart.
template <typename From, typename Convert>
Kernel partial(const CallSite& site, Convert convert) {
  const Type from = site.argument_types[0];
  const Type to = site.result_type;
  return makeRowKernel<From>(site, [=, limits = limitsOf(to)](From value) {
    auto converted = convert(value);
    if (!converted) failCast(from, to, value);
    if constexpr (std::is_same_v<decltype(converted), std::optional<int64_t>>) {
      if (*converted < limits.min || *converted > limits.max) failCast(from, to, value);
    }
    return *std::move(converted);
  });
}

Kernel castToText(const CallSite& site) {
  const Type from = site.argument_types[0];
  return withPhysicalType(from.physical(), [&]<typename T>() {
    return makeRowKernel<T>(
        site, [from](std::string& out, T value) { appendValueText(out, from, value); });
  });
}

Kernel castFromText(const CallSite& site) {
  const Type to = site.result_type;
  switch (to.id) {
    case TypeId::kBoolean:
      return partial<Text>(site, &parseBoolean);
    case TypeId::kFloat:
      return partial<Text>(site, &parseFloat);
    case TypeId::kDouble:
      return partial<Text>(site, &parseDouble);
    case TypeId::kBigDecimal:
      return partial<Text>(site, &BigDecimal::parse);
    case TypeId::kTimestamp:
      return partial<Text>(site, &parseTimestamp);
    case TypeId::kDate:
      return partial<Text>(site, &parseDate);
    case TypeId::kDecimal:
      return partial<Text>(site, [to](Text text) { return parseDecimal(text, to.scale); });
    case TypeId::kBytes:
      return makeRowKernel<Text>(site, [to](std::string& out, Text text) {
        if (!parseHex(text, out)) failCast(TypeId::kString, to, text);
      });
    default:
      return partial<Text>(site, &parseInteger);
  }
}

std::optional<int64_t> scaledInteger(const BigDecimal& value, Type to) {
  return to.id == TypeId::kDecimal ? value.toScaled(to.scale) : value.truncated(0).toScaled(0);
}

Kernel castFromBigDecimal(const CallSite& site) {
  const Type to = site.result_type;
  switch (to.id) {
    case TypeId::kBoolean:
      return makeRowKernel<BigDecimal>(site, [](const BigDecimal& x) { return !x.isZero(); });
    case TypeId::kFloat:
      return makeRowKernel<BigDecimal>(
          site, [](const BigDecimal& value) { return static_cast<float>(value.toDouble()); });
    case TypeId::kDouble:
      return makeRowKernel<BigDecimal>(site, [](const BigDecimal& x) { return x.toDouble(); });
    default:
      return partial<Text>(
          site, [to](Text bytes) { return scaledInteger(BigDecimal::decode(bytes), to); });
  }
}

// By its shortest text, so that the FLOAT 0.1 becomes 0.1.
std::optional<BigDecimal> decimalOf(double real, Type type) {
  if (type.id == TypeId::kDouble) return BigDecimal::fromDouble(real);
  std::string text;
  appendFloat(text, static_cast<float>(real));
  return BigDecimal::parse(text);
}

Kernel castFromReal(const CallSite& site) {
  const Type from = site.argument_types[0];
  const Type to = site.result_type;
  switch (to.id) {
    case TypeId::kBoolean:
      return makeRowKernel<double>(site, [](double real) { return real != 0; });
    case TypeId::kFloat:
      return makeRowKernel<double>(site, [](double real) { return static_cast<float>(real); });
    case TypeId::kDouble:
      return makeRowKernel<double>(site, [](double real) { return real; });
    case TypeId::kBigDecimal:
      return partial<double>(site, [from](double real) { return decimalOf(real, from); });
    case TypeId::kDecimal:
      return partial<double>(site, [from, to](double real) {
        const auto decimal = decimalOf(real, from);
        return decimal ? decimal->toScaled(to.scale) : std::nullopt;
      });
    default:
      return partial<double>(site, [](double real) {
        const bool fits = real >= -0x1p63 && real < 0x1p63;
        return fits ? std::optional(static_cast<int64_t>(real)) : std::nullopt;
      });
  }
}

// Days begin and end in the zone in which timestamps are read and written.
Kernel castBetweenDateAndTimestamp(const CallSite& site) {
  const absl::TimeZone zone = absl::LocalTimeZone();
  if (site.result_type.id == TypeId::kDate) {
    return partial<int64_t>(site, [zone](int64_t millis) -> std::optional<int64_t> {
      return absl::ToCivilDay(absl::FromUnixMillis(millis), zone) - kEpochDay;
    });
  }
  return makeRowKernel<int64_t>(site, [zone](int64_t days) -> int64_t {
    return absl::ToUnixMillis(absl::FromCivil(kEpochDay + days, zone));
  });
}

Kernel rescale(const CallSite& site) {
  const Type to = site.result_type;
  const int added_digits = to.scale - site.argument_types[0].scale;
  const int64_t factor = powerOfTen(std::abs(added_digits));
  if (added_digits >= 0) {
    return partial<int64_t>(site, [factor](int64_t value) {
      int64_t scaled = 0;
      return __builtin_mul_overflow(value, factor, &scaled) ? std::nullopt : std::optional(scaled);
    });
  }
  const bool rounds = to.id == TypeId::kDecimal;
  return partial<int64_t>(site, [factor, rounds](int64_t value) {
    return std::optional(value / factor + (rounds ? value % factor * 2 / factor : 0));
  });
}

// From any type of the integer form. All but DECIMAL have a scale of zero.
Kernel castFromScaledInteger(const CallSite& site) {
  const uint8_t scale = site.argument_types[0].scale;
  const auto divisor = static_cast<double>(powerOfTen(scale));
  switch (site.result_type.id) {
    case TypeId::kBoolean:
      return makeRowKernel<int64_t>(site, [](int64_t value) { return value != 0; });
    case TypeId::kFloat:
      return makeRowKernel<int64_t>(site, [divisor](int64_t value) {
        return static_cast<float>(static_cast<double>(value) / divisor);
      });
    case TypeId::kDouble:
      if (scale == 0) {
        return makeRowKernel<int64_t>(site, [](int64_t x) { return static_cast<double>(x); });
      }
      return makeRowKernel<int64_t>(
          site, [divisor](int64_t value) { return static_cast<double>(value) / divisor; });
    case TypeId::kBigDecimal:
      return makeRowKernel<int64_t>(site, [scale](std::string& out, int64_t value) {
        BigDecimal::ScaledBuffer buffer;
        out += BigDecimal::encodeScaled(value, scale, buffer);
      });
    default:
      return rescale(site);
  }
}

}  // namespace

bool canCast(Type from, Type to) {
  if (from == to || from == TypeId::kUnknown) return true;
  if (from.is_array || to.is_array || to.id == TypeId::kUnknown) return false;
  if (isText(from) || isText(to)) return true;
  if (from.id == TypeId::kBytes || to.id == TypeId::kBytes) return false;
  if (from.id != TypeId::kDate && to.id != TypeId::kDate) return true;
  const Type other = from.id == TypeId::kDate ? to : from;
  return isInteger(other) || other.id == TypeId::kTimestamp;
}

std::unique_ptr<ScalarKernel> makeCastKernel(const CallSite& site) {
  const Type from = site.argument_types[0];
  const Type to = site.result_type;
  GAMAY_CHECK(from != to && from != TypeId::kUnknown && canCast(from, to));
  if (isText(to)) return castToText(site);
  if (isText(from)) return castFromText(site);
  if (from.id == TypeId::kBigDecimal) return castFromBigDecimal(site);
  if (from.physical() == Physical::kReal) return castFromReal(site);
  if ((from.id == TypeId::kDate && to.id == TypeId::kTimestamp) ||
      (from.id == TypeId::kTimestamp && to.id == TypeId::kDate)) {
    return castBetweenDateAndTimestamp(site);
  }
  return castFromScaledInteger(site);
}

Result<Value> castValue(const Value& value, Type type) {
  if (value.isNull()) return Value::null(type);
  if (value.type() == type) return value;
  return catchFailure([&] {
    const std::array types = {value.type()};
    const std::array constants = {&value};
    const std::array<const Vector*, 1> vectors = {nullptr};
    Vector result(type);
    makeCastKernel({types, constants, type})->compute({.arguments = vectors, .rows = 1}, result);
    return result.valueAt(0);
  });
}

}  // namespace gamay
