#include "planner/binder/arithmetic.h"

#include <algorithm>
#include <optional>

#include "expr/expr_columns.h"
#include "expr/type_families.h"
#include "planner/binder/type_rules.h"

namespace gamay {
namespace {

// A product with a longer fraction would leave a DECIMAL too few digits before the point.
constexpr int kProductScaleMax = 12;

bool readsTable(const ExprBuilder& builder, const Expr& expr) {
  bool reads = false;
  forEachColumn(expr, [&](const Expr& x) { reads |= !builder.isOfGroups(x.index); });
  return reads;
}

// The number that an operand counts as.
Type numberType(const ExprBuilder& builder, Type type) {
  if (isNumber(type)) return type;
  if (type == TypeId::kUnknown || type == TypeId::kBoolean) return TypeId::kInt;
  if (type == TypeId::kTimestamp || type == TypeId::kDate) return TypeId::kLong;
  if (type == TypeId::kString) return TypeId::kDouble;
  builder.reject("arithmetic needs numbers, not {}", type.name());
}

Type singleStageType(const ExprBuilder& builder, std::string_view name, const Arguments& args,
                     Type a, Type b) {
  if (isDecimal(a) || isDecimal(b)) return TypeId::kBigDecimal;
  const bool stays_integer =
      isInteger(a) && isInteger(b) && name != "divide" &&
      std::ranges::none_of(args, [&](const Expr& x) { return readsTable(builder, x); });
  return stays_integer ? TypeId::kLong : TypeId::kDouble;
}

Type sqlType(const ExprBuilder& builder, std::string_view name, const Arguments& args, Type a,
             Type b) {
  if (builder.dialect() == Dialect::kMultiStage) {
    // A literal such as 1.5 is a DOUBLE in this dialect, except beside a decimal.
    const auto is_exact = [](const Expr& x) {
      return !isReal(x.type) || ExprBuilder::isConstant(x);
    };
    if ((isDecimal(a) || isDecimal(b)) && std::ranges::all_of(args, is_exact)) {
      return TypeId::kBigDecimal;
    }
  }
  const Type type = commonType(a, b).value_or(TypeId::kDouble);
  if (isReal(type) && a != b) return TypeId::kDouble;
  if (type.id != TypeId::kDecimal) return type;
  if (name == "divide") return TypeId::kDouble;
  if (name != "times") return type;
  const int scale = a.scale + b.scale;
  return scale > kProductScaleMax ? TypeId::kBigDecimal
                                  : Type::decimal(static_cast<uint8_t>(scale));
}

// A time plus or minus a whole number (of its milliseconds or days) is a time.
std::optional<Type> shiftedTime(std::string_view name, Type a, Type b) {
  if (name == "plus" && isInteger(a)) std::swap(a, b);
  const bool is_time = a == TypeId::kTimestamp || a == TypeId::kDate;
  if (is_time && isInteger(b) && (name == "plus" || name == "minus")) return a;
  return std::nullopt;
}

}  // namespace

Expr bindArithmetic(ExprBuilder& builder, std::string_view name, Arguments args) {
  const Type first = args.front().type;
  const Type last = args.back().type;
  const std::optional<Type> time = shiftedTime(name, first, last);
  const bool has_date = first == TypeId::kDate || last == TypeId::kDate;
  if (has_date && !time && (name != "minus" || first != last)) {
    builder.reject("a DATE takes only + or - a whole number of days, or - another DATE");
  }
  const Type a = numberType(builder, first);
  const Type b = numberType(builder, last);
  const bool is_single_stage = builder.dialect() == Dialect::kSingleStage && !has_date;
  const Type type = is_single_stage ? singleStageType(builder, name, args, a, b)
                                    : sqlType(builder, name, args, a, b);

  // The scales of a product's operands add up, so they need not agree.
  const bool keeps_scales = type.id == TypeId::kDecimal && name == "times";
  for (Expr& arg : args) {
    const Type wanted = keeps_scales ? Type::decimal(arg.type.scale) : type;
    arg = builder.widen(std::move(arg), wanted);
  }
  Expr result = builder.call(name, type, type, std::move(args));
  return time && !is_single_stage ? builder.cast(std::move(result), *time) : std::move(result);
}

}  // namespace gamay
