#include "planner/binder/comparisons.h"

#include <cmath>
#include <optional>

#include "common/value_text.h"
#include "expr/cast.h"
#include "expr/type_families.h"
#include "planner/binder/type_rules.h"

namespace gamay {
namespace {

Expr callPredicate(ExprBuilder& builder, std::string_view name, Arguments args) {
  const Physical physical = args[0].type.physical();
  const TypeId on_numbers = physical == Physical::kReal ? TypeId::kDouble : TypeId::kLong;
  return builder.call(name, physical == Physical::kText ? TypeId::kString : on_numbers,
                      TypeId::kBoolean, std::move(args));
}

Type requireComparable(const ExprBuilder& builder, Type a, Type b) {
  const std::optional<Type> type = comparisonType(a, b);
  if (!type) builder.reject("cannot compare {} with {}", a.name(), b.name());
  return *type;
}

// What a value means beside an operand of `type`: a text is read as that kind of value.
Result<Value> interpret(Dialect dialect, const Value& value, Type type) {
  if (!comparisonType(type, value.type())) {
    return makeError(ErrorCode::kSqlValidation, "cannot compare {} with {}", type.name(),
                     value.type().name());
  }
  if (value.isNull() || type == TypeId::kUnknown) return Value::null(type);
  if (isText(type) && (isText(value.type()) || dialect == Dialect::kSingleStage)) {
    return castValue(value, type);
  }
  if (!isText(value.type())) return value;
  const bool is_exact_number = isInteger(type) || isDecimal(type);
  Result<Value> parsed = castValue(value, is_exact_number ? TypeId::kBigDecimal : type);
  if (parsed.ok()) return parsed;
  return makeError(ErrorCode::kSqlValidation, "cannot compare {} with {}, which is not a valid {}",
                   type.name(), quoteForMessage(value.as<std::string_view>()), type.name());
}

Value interpret(const ExprBuilder& builder, const Expr& constant, Type type) {
  Result<Value> value = interpret(builder.dialect(), builder.exactValue(constant), type);
  if (!value.ok()) builder.reject("{}", value.status().message());
  return *std::move(value);
}

// The value that compares with those of `type` as `value` does, and has their physical form.
std::optional<Value> fit(const Value& value, Type type) {
  if (value.type() == type) return value;
  if (isText(type)) return std::nullopt;
  if (isInteger(value.type()) && (type == TypeId::kLong || type == TypeId::kTimestamp)) {
    return Value::of(type, value.as<int64_t>());
  }
  if (const Result<Value> converted = castValue(value, type); converted.ok()) {
    // Beside a FLOAT, 0.1 means the FLOAT nearest to it.
    if (isReal(type) && !std::isinf(converted->as<double>())) return *converted;
    const Result<Value> back = castValue(*converted, value.type());
    if (back.ok() && *back == value) return *converted;
  }
  return type == TypeId::kInt ? fit(value, TypeId::kLong) : std::nullopt;
}

// For a value that lies between two neighbouring values of `type`, the lower of them.
std::optional<Value> stepBelow(const Value& value, Type type) {
  if (isInteger(type) || type == TypeId::kTimestamp) {
    type = TypeId::kLong;
  } else if (type.id != TypeId::kDecimal) {
    return std::nullopt;
  }
  const Result<Value> near = castValue(value, type);
  if (!near.ok() || near->as<int64_t>() == INT64_MIN) return std::nullopt;
  const Result<Value> back = castValue(*near, value.type());
  if (!back.ok()) return std::nullopt;
  return value < *back ? Value::of(type, near->as<int64_t>() - 1) : *near;
}

// Against a constant just above `below`, which no value of `left` can equal.
Expr compareWithGap(ExprBuilder& builder, std::string_view name, Expr left, const Value& below) {
  const bool is_less = name.starts_with("less");
  if (is_less || name.starts_with("greater")) {
    return callPredicate(builder, is_less ? "lessthanorequal" : "greaterthan",
                         listOf(std::move(left), builder.constant(below)));
  }
  // An empty range is false for every value and, unlike FALSE, null for a null.
  Expr low = builder.constant(Value::of(below.type(), int64_t{1}));
  Expr high = builder.constant(Value::of(below.type(), int64_t{0}));
  Expr never =
      callPredicate(builder, "between", listOf(std::move(left), std::move(low), std::move(high)));
  return name == "equals" ? std::move(never) : builder.negation(std::move(never));
}

// Nothing also for one that cannot be compared with `type`, which interpret() then rejects.
std::optional<Expr> fitConstant(ExprBuilder& builder, const Expr& constant, Type type) {
  return builder.convert(constant, [dialect = builder.dialect(), type](const Value& written) {
    const Result<Value> value = interpret(dialect, written, type);
    return value.ok() ? fit(*value, type) : std::nullopt;
  });
}

std::optional<Expr> fitIfValue(ExprBuilder& builder, const Expr& expr, Type type) {
  if (!ExprBuilder::isConstant(expr) || builder.isNullConstant(expr)) return std::nullopt;
  return fitConstant(builder, expr, type);
}

// For a constant that does not fit(): whether no value of `type` can equal it.
bool fallsInGap(const ExprBuilder& builder, const Expr& expr, Type type) {
  if (!ExprBuilder::isConstant(expr) || builder.isNullConstant(expr)) return false;
  return stepBelow(interpret(builder, expr, type), type).has_value();
}

}  // namespace

std::string_view mirroredComparison(std::string_view name) {
  if (name == "lessthan") return "greaterthan";
  if (name == "greaterthan") return "lessthan";
  if (name == "lessthanorequal") return "greaterthanorequal";
  if (name == "greaterthanorequal") return "lessthanorequal";
  return name;
}

Expr bindComparison(ExprBuilder& builder, std::string_view name, Expr left, Expr right) {
  if (ExprBuilder::isConstant(left) && (!ExprBuilder::isConstant(right) || isText(left.type))) {
    std::swap(left, right);
    name = mirroredComparison(name);
  }
  if (ExprBuilder::isConstant(right)) {
    if (std::optional<Expr> fitted = fitConstant(builder, right, left.type)) {
      return callPredicate(builder, name, listOf(std::move(left), *std::move(fitted)));
    }
    Value value = interpret(builder, right, left.type);
    if (const std::optional<Value> below = stepBelow(value, left.type)) {
      return compareWithGap(builder, name, std::move(left), *below);
    }
    right = builder.constant(std::move(value));
  }
  const Type type = requireComparable(builder, left.type, right.type);
  left = builder.widen(std::move(left), type);
  right = builder.widen(std::move(right), type);
  return callPredicate(builder, name, listOf(std::move(left), std::move(right)));
}

Expr bindBetween(ExprBuilder& builder, Arguments args) {
  std::optional<Expr> low = fitIfValue(builder, args[1], args[0].type);
  std::optional<Expr> high = fitIfValue(builder, args[2], args[0].type);
  if (low && high) {
    args[1] = *std::move(low);
    args[2] = *std::move(high);
    return callPredicate(builder, "between", std::move(args));
  }
  Expr above =
      bindComparison(builder, "greaterthanorequal", builder.copy(args[0]), std::move(args[1]));
  Expr below = bindComparison(builder, "lessthanorequal", std::move(args[0]), std::move(args[2]));
  return builder.make(ExprKind::kAnd, TypeId::kBoolean, listOf(std::move(above), std::move(below)));
}

Expr bindIn(ExprBuilder& builder, Arguments args) {
  const Expr& value = args[0];
  Arguments listed = listOf(builder.copy(value));
  Arguments tests;
  for (Expr& member : std::span(args).subspan(1)) {
    if (std::optional<Expr> fitted = fitIfValue(builder, member, value.type)) {
      listed.push_back(*std::move(fitted));
    } else if (&member == &args[1] || !fallsInGap(builder, member, value.type)) {
      // The first is kept even if it can never match, so that there is a test to be null for null.
      tests.push_back(bindComparison(builder, "equals", builder.copy(value), std::move(member)));
    }
  }
  if (listed.size() > 1) {
    tests.insert(tests.begin(), callPredicate(builder, "in", std::move(listed)));
  }
  if (tests.size() == 1) return std::move(tests[0]);
  return builder.make(ExprKind::kOr, TypeId::kBoolean, std::move(tests));
}

}  // namespace gamay
