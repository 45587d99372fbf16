#include "planner/binder/literals.h"

#include <cmath>
#include <utility>

#include "common/big_decimal.h"
#include "common/value_text.h"
#include "expr/value_order.h"
#include "sql/query_shape.h"

namespace gamay {
namespace {

// A longer fraction would leave a DECIMAL too few digits for the arithmetic that it takes part in.
constexpr size_t kDecimalLiteralScaleMax = 6;
constexpr size_t kDoubleDigits = 15;

std::optional<Value> exactNumber(std::string_view text) {
  const std::optional<BigDecimal> number = BigDecimal::parse(text);
  if (!number) return std::nullopt;
  return Value::of(TypeId::kBigDecimal, number->encode());
}

bool hasExponent(std::string_view text) {
  return text.find_first_of("eE") != std::string_view::npos;
}

bool isRealNumber(Dialect dialect, std::string_view text) {
  return hasExponent(text) ||
         (dialect != Dialect::kStandard && text.find('.') != std::string_view::npos);
}

std::optional<double> realNumber(std::string_view text) {
  const std::optional<double> real = parseDouble(text);
  return real && !std::isinf(*real) ? real : std::nullopt;
}

// Nothing if the number is too large, or is a DOUBLE that has more digits than one holds.
std::optional<Value> plainNumber(Dialect dialect, std::string_view text) {
  if (const std::optional<int64_t> integer = parseInteger(text)) {
    return Value::of(std::in_range<int32_t>(*integer) ? TypeId::kInt : TypeId::kLong, *integer);
  }
  if (isRealNumber(dialect, text)) {
    const std::optional<double> real = realNumber(text);
    if (!real || (!hasExponent(text) && text.size() > kDoubleDigits)) return std::nullopt;
    return Value::of(TypeId::kDouble, canonicalReal(*real));
  }
  const size_t point = text.find('.');
  if (point != std::string_view::npos && text.size() - point - 1 <= kDecimalLiteralScaleMax) {
    const auto scale = static_cast<uint8_t>(text.size() - point - 1);
    if (const std::optional<int64_t> unscaled = parseDecimal(text, scale)) {
      return Value::of(Type::decimal(scale), *unscaled);
    }
  }
  return exactNumber(text);
}

Expr bindNumber(ExprBuilder& builder, const sql::Node& literal) {
  const Dialect dialect = builder.dialect();
  const std::string_view text = literal.text;
  if (std::optional<Value> value = plainNumber(dialect, text)) {
    return builder.literal(*std::move(value), literal.token,
                           [dialect, is_negative = text.starts_with('-')](std::string_view token) {
                             return is_negative ? plainNumber(dialect, "-" + std::string(token))
                                                : plainNumber(dialect, token);
                           });
  }
  const std::optional<double> real = realNumber(text);
  if (isRealNumber(dialect, text) && !real) {
    builder.reject("the number {} is too large for a DOUBLE", quoteForMessage(text));
  }
  std::optional<Value> exact = exactNumber(text);
  if (!exact) builder.reject("the number {} has too many digits", quoteForMessage(text));
  return builder.roundedConstant(real.value(), *std::move(exact));
}

Expr bindString(ExprBuilder& builder, const sql::Node& literal) {
  return builder.literal(
      Value::of(TypeId::kString, literal.text), literal.token,
      [](std::string_view token) { return Value::of(TypeId::kString, sql::textOfString(token)); });
}

}  // namespace

Expr bindLiteral(ExprBuilder& builder, const sql::Node& literal) {
  switch (literal.kind) {
    case sql::NodeKind::kBoolean:
      return builder.boolean(literal.text == "true");
    case sql::NodeKind::kNumber:
      return bindNumber(builder, literal);
    case sql::NodeKind::kString:
      return bindString(builder, literal);
    case sql::NodeKind::kBytes: {
      std::string bytes;
      if (!parseHex(literal.text, bytes)) {
        builder.reject("X{} is not made of pairs of hex digits", quoteForMessage(literal.text));
      }
      return builder.constant(Value::of(TypeId::kBytes, bytes));
    }
    default:
      return builder.constant(Value());
  }
}

}  // namespace gamay
