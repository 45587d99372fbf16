#include "planner/binder/literals.h"

#include <cmath>
#include <utility>

#include "common/big_decimal.h"
#include "common/value_text.h"
#include "expr/value_order.h"

namespace gamay {
namespace {

// A longer fraction would leave a DECIMAL too few digits for the arithmetic that it takes part in.
constexpr size_t kDecimalLiteralScaleMax = 6;
constexpr size_t kDoubleDigits = 15;

Value exactNumber(const ExprBuilder& builder, std::string_view text) {
  const std::optional<BigDecimal> number = BigDecimal::parse(text);
  if (!number) builder.reject("the number {} has too many digits", quoteForMessage(text));
  return Value::of(TypeId::kBigDecimal, number->encode());
}

Expr bindNumber(ExprBuilder& builder, std::string_view text) {
  if (const std::optional<int64_t> integer = parseInteger(text)) {
    const TypeId type = std::in_range<int32_t>(*integer) ? TypeId::kInt : TypeId::kLong;
    return builder.constant(Value::of(type, *integer));
  }
  const bool has_exponent = text.find_first_of("eE") != std::string_view::npos;
  const size_t point = text.find('.');
  if (!has_exponent && point == std::string_view::npos) {
    return builder.constant(exactNumber(builder, text));
  }
  if (!has_exponent && builder.dialect() == Dialect::kStandard) {
    if (const size_t digits = text.size() - point - 1; digits <= kDecimalLiteralScaleMax) {
      const auto scale = static_cast<uint8_t>(digits);
      if (const std::optional<int64_t> unscaled = parseDecimal(text, scale)) {
        return builder.constant(Value::of(Type::decimal(scale), *unscaled));
      }
    }
    return builder.constant(exactNumber(builder, text));
  }
  const std::optional<double> real = parseDouble(text);
  if (!real || std::isinf(*real)) {
    builder.reject("the number {} is too large for a DOUBLE", quoteForMessage(text));
  }
  if (has_exponent || text.size() <= kDoubleDigits) {
    return builder.constant(Value::of(TypeId::kDouble, canonicalReal(*real)));
  }
  return builder.roundedConstant(*real, exactNumber(builder, text));
}

}  // namespace

Expr bindLiteral(ExprBuilder& builder, const sql::Node& literal) {
  switch (literal.kind) {
    case sql::NodeKind::kBoolean:
      return builder.boolean(literal.text == "true");
    case sql::NodeKind::kNumber:
      return bindNumber(builder, literal.text);
    case sql::NodeKind::kString:
      return builder.text(literal.text);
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
