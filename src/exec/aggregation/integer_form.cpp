#include "exec/aggregation/integer_form.h"

#include <cmath>

#include "expr/scalar_function.h"

namespace gamay {
namespace {

// Doubles hold every integer up to here.
constexpr int64_t kExactMax = int64_t{1} << 53;

struct BoundedExpr {
  Expr expr;
  IntegerRange range;
};

std::optional<BoundedExpr> ifExact(Expr expr, std::optional<IntegerRange> range) {
  if (!range || range->min < -kExactMax || range->max > kExactMax) return std::nullopt;
  return BoundedExpr{std::move(expr), *range};
}

std::optional<BoundedExpr> convert(const Expr& expr, ColumnBounds bounds,
                                   std::vector<Value>& parameters) {
  if (expr.type != TypeId::kDouble) return std::nullopt;

  if (expr.kind == ExprKind::kCast) {
    const Expr& source = expr.args[0];
    const bool is_integer = source.type == TypeId::kInt || source.type == TypeId::kLong;
    if (!is_integer || source.kind != ExprKind::kColumn || source.index >= bounds.size()) {
      return std::nullopt;
    }
    return ifExact(source, bounds[source.index]);
  }

  if (expr.kind == ExprKind::kParameter && !parameters[expr.index].isNull()) {
    const auto real = parameters[expr.index].as<double>();
    if (std::trunc(real) != real || std::abs(real) > kExactMax) return std::nullopt;
    const auto integer = static_cast<int64_t>(real);
    parameters.push_back(Value::of(TypeId::kLong, integer));
    const auto index = static_cast<uint32_t>(parameters.size() - 1);
    return BoundedExpr{{.kind = ExprKind::kParameter, .type = TypeId::kLong, .index = index},
                       {integer, integer}};
  }

  if (expr.kind != ExprKind::kCall || expr.function->integer_form == nullptr) return std::nullopt;
  Expr call{
      .kind = ExprKind::kCall, .type = TypeId::kLong, .function = expr.function->integer_form};
  std::vector<IntegerRange> ranges;
  for (const Expr& argument : expr.args) {
    std::optional<BoundedExpr> converted = convert(argument, bounds, parameters);
    if (!converted) return std::nullopt;
    call.args.push_back(std::move(converted->expr));
    ranges.push_back(converted->range);
  }
  const std::optional<IntegerRange> range = call.function->result_range(ranges);
  return ifExact(std::move(call), range);
}

}  // namespace

std::optional<Expr> integerForm(const Expr& expr, ColumnBounds bounds,
                                std::vector<Value>& parameters) {
  std::optional<BoundedExpr> converted = convert(expr, bounds, parameters);
  if (!converted) return std::nullopt;
  return std::move(converted->expr);
}

}  // namespace gamay
