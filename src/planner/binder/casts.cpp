#include "planner/binder/casts.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "common/big_decimal.h"
#include "common/suggest.h"
#include "common/value_text.h"
#include "expr/row_kernel.h"
#include "planner/binder/suggestion.h"

namespace gamay {
namespace {

constexpr int64_t kIntDigits = 10;

struct TypeName {
  std::string_view name;
  TypeId id;
};

constexpr auto kTypeNames = std::to_array<TypeName>({{"BOOLEAN", TypeId::kBoolean},
                                                     {"BOOL", TypeId::kBoolean},
                                                     {"INT", TypeId::kInt},
                                                     {"INTEGER", TypeId::kInt},
                                                     {"SMALLINT", TypeId::kInt},
                                                     {"TINYINT", TypeId::kInt},
                                                     {"LONG", TypeId::kLong},
                                                     {"BIGINT", TypeId::kLong},
                                                     {"FLOAT", TypeId::kFloat},
                                                     {"REAL", TypeId::kFloat},
                                                     {"DOUBLE", TypeId::kDouble},
                                                     {"BIG_DECIMAL", TypeId::kBigDecimal},
                                                     {"DECIMAL", TypeId::kDecimal},
                                                     {"NUMERIC", TypeId::kDecimal},
                                                     {"TIMESTAMP", TypeId::kTimestamp},
                                                     {"DATE", TypeId::kDate},
                                                     {"STRING", TypeId::kString},
                                                     {"VARCHAR", TypeId::kString},
                                                     {"CHAR", TypeId::kString},
                                                     {"CHARACTER", TypeId::kString},
                                                     {"TEXT", TypeId::kString},
                                                     {"JSON", TypeId::kJson},
                                                     {"BYTES", TypeId::kBytes},
                                                     {"VARBINARY", TypeId::kBytes},
                                                     {"BINARY", TypeId::kBytes}});

Expr castToDecimal(ExprBuilder& builder, const sql::Node& cast, Expr operand) {
  // Pinot has one decimal type, whatever precision is asked for.
  if (cast.args.size() == 1 || builder.dialect() != Dialect::kStandard) {
    return builder.cast(std::move(operand), TypeId::kBigDecimal);
  }
  const int64_t precision = parseInteger(cast.args[1].text).value_or(0);
  const int64_t scale = cast.args.size() > 2 ? parseInteger(cast.args[2].text).value_or(-1) : 0;
  if (cast.args.size() > 3 || precision < 1 || precision > BigDecimal::kDigitsMax || scale < 0 ||
      scale > precision) {
    builder.reject("DECIMAL(p, s) needs 1 <= p <= {} and 0 <= s <= p", BigDecimal::kDigitsMax);
  }
  const Type type = precision <= Unscaled::kDigitsMax ? Type::decimal(static_cast<uint8_t>(scale))
                                                      : TypeId::kBigDecimal;
  const bool needs_no_check = precision == Unscaled::kDigitsMax ||
                              (operand.type == TypeId::kInt && precision - scale >= kIntDigits);
  Expr number = builder.cast(std::move(operand), type);
  if (needs_no_check) return number;
  return builder.call(
      "round:cast", type, type,
      listOf(std::move(number), builder.constant(Value::of(TypeId::kLong, precision)),
             builder.constant(Value::of(TypeId::kLong, scale))));
}

}  // namespace

std::optional<TypeId> typeNamed(std::string_view written) {
  for (const auto& [name, id] : kTypeNames) {
    if (absl::EqualsIgnoreCase(name, written)) return id;
  }
  return std::nullopt;
}

Expr bindCast(ExprBuilder& builder, const sql::Node& cast, Expr operand) {
  if (const std::optional<TypeId> id = typeNamed(cast.text)) {
    return id == TypeId::kDecimal ? castToDecimal(builder, cast, std::move(operand))
                                  : builder.cast(std::move(operand), *id);
  }
  std::array<std::string_view, kTypeNames.size()> names;
  std::ranges::transform(kTypeNames, names.begin(), &TypeName::name);
  builder.reject("unknown type {}{}", quoteForMessage(cast.text),
                 didYouMean(closestName(cast.text, names)));
}

}  // namespace gamay
