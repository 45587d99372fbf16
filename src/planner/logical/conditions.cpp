#include "planner/logical/conditions.h"

#include <algorithm>
#include <set>

#include "expr/type_families.h"
#include "expr/vector_search.h"

namespace gamay::logical {
namespace {

constexpr Type kBoolean = TypeId::kBoolean;

// A cast changes no null, so the binder's null test may stand inside one that the = has.
bool testsNullOf(const Expr& test, const Expr& value) {
  if (test.kind != ExprKind::kIsNull) return false;
  return test.args[0] == value || (value.kind == ExprKind::kCast && test.args[0] == value.args[0]);
}

bool holdsCallOf(const Expr& expr, std::string_view function) {
  return isCallOf(expr, function) ||
         std::ranges::any_of(expr.args, [&](const Expr& x) { return holdsCallOf(x, function); });
}

bool castCanFail(Type from, Type to) {
  if (isText(to)) return false;
  if (isText(from)) return true;
  if (isReal(to) || to == kBoolean) return false;
  if (isReal(from)) return true;
  if (to == TypeId::kBigDecimal) return false;
  if (from == TypeId::kBigDecimal) return true;
  if (to.id == TypeId::kDecimal) return from != TypeId::kInt || to.scale > 8;
  return to != TypeId::kLong && to != TypeId::kTimestamp && from != kBoolean;
}

bool isSafeDivisor(const Expr& divisor, const ExprBuilder* builder) {
  return builder != nullptr && ExprBuilder::isConstant(divisor) && isInteger(divisor.type) &&
         !builder->isNullConstant(divisor) && builder->exactValue(divisor).as<int64_t>() > 0;
}

// A function that is not listed is taken to fail, which costs speed and never an answer.
bool callCanFail(const Expr& call, const ExprBuilder* builder) {
  static const std::set<std::string_view> kTotal = {"equals",      "notequals",
                                                    "lessthan",    "lessthanorequal",
                                                    "greaterthan", "greaterthanorequal",
                                                    "between",     "in",
                                                    "least",       "greatest",
                                                    "rand",        "lower",
                                                    "upper",       "length",
                                                    "charlength",  "ltrim",
                                                    "rtrim",       "left",
                                                    "right",       "substr",
                                                    "concat",      "startswith",
                                                    "endswith",    "contains",
                                                    "strpos",      "arraylength",
                                                    "bitand",      "bitor",
                                                    "bitxor",      "textmatch",
                                                    "jsonmatch",   VectorSearch::kFunction};
  // These fail only for their settings, which the binder has checked if they are constants.
  static const std::set<std::string_view> kTotalGivenSettings = {
      "like",  "ilike", "regexplike", "substring", "trim",      "datetrunc", "year",   "quarter",
      "month", "week",  "day",        "dayofweek", "dayofyear", "hour",      "minute", "second"};
  static const std::set<std::string_view> kTotalOnReals = {
      "plus", "minus", "times", "divide", "mod", "negate", "abs", "floor", "ceil", "power"};

  const std::string_view name = call.function->name.substr(0, call.function->name.find(':'));
  if (kTotal.contains(name) || (isReal(call.type) && kTotalOnReals.contains(name))) return false;
  if (name == "divide" || name == "mod") return !isSafeDivisor(call.args[1], builder);
  if (!kTotalGivenSettings.contains(name)) return true;
  const Expr& subject = call.args[name == "datetrunc" ? 1 : 0];
  return std::ranges::any_of(
      call.args, [&](const Expr& x) { return &x != &subject && !ExprBuilder::isConstant(x); });
}

Expr connect(ExprBuilder& builder, ExprKind kind, std::vector<Expr> conditions) {
  if (conditions.empty()) return builder.boolean(kind == ExprKind::kAnd);
  if (conditions.size() == 1) return std::move(conditions[0]);
  return {.kind = kind, .type = kBoolean, .args = std::move(conditions)};
}

// Whether `condition` cannot be `truth` where all of `nulls` are null.
bool cannotBe(bool truth, const Expr& condition, const VariableSet& nulls) {
  const auto operand_cannot = [&](const Expr& x) { return cannotBe(truth, x, nulls); };
  switch (condition.kind) {
    case ExprKind::kAnd:
    case ExprKind::kOr:
      return (condition.kind == ExprKind::kAnd) == truth
                 ? std::ranges::any_of(condition.args, operand_cannot)
                 : std::ranges::all_of(condition.args, operand_cannot);
    case ExprKind::kNot:
      return cannotBe(!truth, condition.args[0], nulls);
    case ExprKind::kIsNull:
      return !truth && isNullWhere(condition.args[0], nulls);
    default:
      return isNullWhere(condition, nulls);
  }
}

}  // namespace

std::optional<Equality> asEquality(const Expr& condition) {
  if (isCallOf(condition, "equals")) return Equality{&condition.args[0], &condition.args[1]};
  // IS NOT DISTINCT FROM is written COALESCE(a = b, a IS NULL AND b IS NULL).
  if (condition.kind != ExprKind::kCoalesce || condition.args.size() != 2) return std::nullopt;
  const Expr& equals = condition.args[0];
  const Expr& both_null = condition.args[1];
  if (!isCallOf(equals, "equals") || both_null.kind != ExprKind::kAnd ||
      both_null.args.size() != 2 || !testsNullOf(both_null.args[0], equals.args[0]) ||
      !testsNullOf(both_null.args[1], equals.args[1])) {
    return std::nullopt;
  }
  return Equality{&equals.args[0], &equals.args[1], /*matches_nulls=*/true};
}

std::optional<Equality> asEquality(const Expr& condition, const VariableSet& left,
                                   const VariableSet& right) {
  std::optional<Equality> equality = asEquality(condition);
  if (!equality) return std::nullopt;
  if (!left.isReadBy(*equality->left)) std::swap(equality->left, equality->right);
  const bool divides = left.isReadBy(*equality->left) && left.covers(*equality->left) &&
                       right.isReadBy(*equality->right) && right.covers(*equality->right);
  return divides ? equality : std::nullopt;
}

Expr makeEquality(ExprBuilder& builder, Expr left, Expr right, bool matches_nulls) {
  if (matches_nulls) {
    Expr both_null = builder.make(ExprKind::kAnd, kBoolean,
                                  listOf(builder.make(ExprKind::kIsNull, kBoolean, listOf(left)),
                                         builder.make(ExprKind::kIsNull, kBoolean, listOf(right))));
    Expr equals = makeEquality(builder, std::move(left), std::move(right));
    return builder.make(ExprKind::kCoalesce, kBoolean,
                        listOf(std::move(equals), std::move(both_null)));
  }
  const Physical physical = left.type.physical();
  const TypeId on_numbers = physical == Physical::kReal ? TypeId::kDouble : TypeId::kLong;
  return builder.call("equals", physical == Physical::kText ? TypeId::kString : on_numbers,
                      kBoolean, listOf(std::move(left), std::move(right)));
}

void appendConjuncts(Expr condition, std::vector<Expr>& conjuncts) {
  if (condition.kind != ExprKind::kAnd) {
    conjuncts.push_back(std::move(condition));
    return;
  }
  for (Expr& operand : condition.args) appendConjuncts(std::move(operand), conjuncts);
}

Expr allOf(ExprBuilder& builder, std::vector<Expr> conditions) {
  return connect(builder, ExprKind::kAnd, std::move(conditions));
}

Expr anyOf(ExprBuilder& builder, std::vector<Expr> conditions) {
  return connect(builder, ExprKind::kOr, std::move(conditions));
}

void addFilter(Relation& relation, std::vector<Expr> conditions) {
  if (conditions.empty()) return;
  if (Filter* filter = relation.as<Filter>()) {
    std::ranges::move(conditions, std::back_inserter(filter->conditions));
  } else {
    relation.stack(Filter{std::move(conditions)});
  }
}

bool isTrue(const ExprBuilder& builder, const Expr& expr) {
  return ExprBuilder::isConstant(expr) && !isNeverTrue(builder, expr);
}

bool isNeverTrue(const ExprBuilder& builder, const Expr& expr) {
  return ExprBuilder::isConstant(expr) &&
         (builder.isNullConstant(expr) || builder.exactValue(expr).as<int64_t>() == 0);
}

bool canFail(const Expr& expr, const ExprBuilder* builder) {
  if (expr.kind == ExprKind::kCall && callCanFail(expr, builder)) return true;
  if (expr.kind == ExprKind::kCast && castCanFail(expr.args[0].type, expr.type)) return true;
  return std::ranges::any_of(expr.args, [&](const Expr& x) { return canFail(x, builder); });
}

bool isVolatile(const Expr& expr) { return holdsCallOf(expr, "rand:mix"); }

bool needsScan(const Expr& expr) { return holdsCallOf(expr, VectorSearch::kFunction); }

bool isNullWhere(const Expr& expr, const VariableSet& nulls) {
  const auto is_null = [&](const Expr& x) { return isNullWhere(x, nulls); };
  switch (expr.kind) {
    case ExprKind::kColumn:
      return nulls.contains(expr.index);
    case ExprKind::kCall:
      return std::ranges::any_of(expr.args, is_null);
    case ExprKind::kCast:
    case ExprKind::kNot:
    case ExprKind::kAnyElement:
      return is_null(expr.args[0]);
    case ExprKind::kAnd:
    case ExprKind::kOr:
    case ExprKind::kCoalesce:
      return std::ranges::all_of(expr.args, is_null);
    default:
      return false;
  }
}

bool rejectsNulls(const Expr& condition, const VariableSet& nulls) {
  return cannotBe(true, condition, nulls);
}

}  // namespace gamay::logical
