#include "planner/binder/expr_builder.h"

#include <algorithm>

#include "common/check.h"
#include "common/clock.h"
#include "expr/cast.h"
#include "expr/evaluator.h"
#include "expr/type_families.h"
#include "expr/value_order.h"

namespace gamay {
namespace {

bool keepsPhysicalValues(Type from, Type to) {
  if (from.is_array || to.is_array) return from.is_array && to.is_array;
  if (from == TypeId::kUnknown || from.physical() != to.physical()) return false;
  if (from.physical() == Physical::kText) return from == to || (isText(from) && isText(to));
  return from.scale == to.scale && !(from == TypeId::kDate && to == TypeId::kTimestamp);
}

bool sameValue(const Value& a, const Value& b) {
  if (a.type() == b.type() && isReal(a.type()) && !a.isNull() && !b.isNull()) {
    return valuesEqual(a.as<double>(), b.as<double>());
  }
  return a == b;
}

}  // namespace

int64_t ExprBuilder::nowMillis() {
  if (!now_millis_) now_millis_ = SystemClock().nowMillis();
  return *now_millis_;
}

Expr ExprBuilder::column(uint32_t index, Type type) {
  countNode();
  return {.kind = ExprKind::kColumn, .type = type, .index = index};
}

Expr ExprBuilder::constant(Value value) {
  Expr expr{.kind = ExprKind::kParameter,
            .type = value.type(),
            .index = static_cast<uint32_t>(constants_.size())};
  constants_.push_back(std::move(value));
  countNodes(expr);
  return expr;
}

Expr ExprBuilder::roundedConstant(double rounded, Value exact) {
  Expr expr = constant(Value::of(TypeId::kDouble, canonicalReal(rounded)));
  exact_constants_.emplace(expr.index, std::move(exact));
  return expr;
}

bool ExprBuilder::isNullConstant(const Expr& expr) const {
  return isConstant(expr) && constants_[expr.index].isNull();
}

Value ExprBuilder::exactValue(const Expr& expr) const {
  const auto exact = exact_constants_.find(expr.index);
  return exact != exact_constants_.end() ? exact->second : constants_[expr.index];
}

Expr ExprBuilder::make(ExprKind kind, Type type, Arguments args) {
  return fold({.kind = kind, .type = type, .args = std::move(args)});
}

Expr ExprBuilder::call(const ScalarFunction& function, Type type, Arguments args) {
  if (std::ranges::any_of(args, [&](const Expr& arg) { return isNullConstant(arg); })) {
    return constant(type.is_array ? Value() : Value::null(type));  // No parameter is an array.
  }
  return fold(
      {.kind = ExprKind::kCall, .type = type, .function = &function, .args = std::move(args)});
}

Expr ExprBuilder::call(std::string_view name, Type overload, Type type, Arguments args) {
  for (const ScalarFunction* function : findScalarFunctions(name)) {
    if (function->argument_types[0].id == overload.id) {
      return call(*function, type, std::move(args));
    }
  }
  GAMAY_UNREACHABLE();
}

Expr ExprBuilder::cast(Expr expr, Type type) {
  if (expr.type == type) return expr;
  if (expr.type == TypeId::kUnknown) return constant(Value::null(type));
  if (!canCast(expr.type, type)) reject("cannot cast {} to {}", expr.type.name(), type.name());
  if (isConstant(expr)) {
    const bool to_exact = isInteger(type) || isDecimal(type);
    Result<Value> value = castValue(to_exact ? exactValue(expr) : constants_[expr.index], type);
    if (value.ok()) return constant(*std::move(value));
  }
  countNode();
  return {.kind = ExprKind::kCast, .type = type, .args = listOf(std::move(expr))};
}

Expr ExprBuilder::widen(Expr expr, Type type) {
  return keepsPhysicalValues(expr.type, type) ? std::move(expr) : cast(std::move(expr), type);
}

Expr ExprBuilder::condition(Expr expr, std::string_view user) {
  if (expr.type != TypeId::kBoolean && expr.type != TypeId::kUnknown) {
    reject("{} needs a BOOLEAN, not {}; compare it with something", user, expr.type.name());
  }
  return cast(std::move(expr), TypeId::kBoolean);
}

void ExprBuilder::checkConstants(const Expr& call) const {
  const Status status = catchFailure([&] { makeEvaluator(call, constants_); });
  if (!status.ok()) reject("{}", status.message());
}

Expr ExprBuilder::copy(const Expr& expr) {
  countNodes(expr);
  return expr;
}

bool ExprBuilder::same(const Expr& a, const Expr& b) const {
  if (a.kind != b.kind || a.type != b.type || a.function != b.function) return false;
  if (isConstant(a)) return sameValue(constants_[a.index], constants_[b.index]);
  return a.index == b.index &&
         std::ranges::equal(a.args, b.args,
                            [&](const Expr& x, const Expr& y) { return same(x, y); });
}

bool ExprBuilder::same(const AggregateCall& a, const AggregateCall& b) const {
  return a.function == b.function && a.result_type == b.result_type && a.distinct == b.distinct &&
         a.settings == b.settings &&
         std::ranges::equal(a.arguments, b.arguments,
                            [&](const Expr& x, const Expr& y) { return same(x, y); }) &&
         (a.filter ? b.filter && same(*a.filter, *b.filter) : !b.filter);
}

void ExprBuilder::finish(Expr& expr, std::vector<Value>& parameters) {
  if (!expr.args.empty() && ++operation_count_ > kOperationsMax) {
    reject("the query has more than {} operators and functions; an IN list counts as one",
           kOperationsMax);
  }
  if (isConstant(expr)) {
    parameters.push_back(constants_[expr.index]);
    expr.index = static_cast<uint32_t>(parameters.size() - 1);
  }
  for (Expr& argument : expr.args) finish(argument, parameters);
}

void ExprBuilder::countNode() {
  if (++node_count_ > kNodesMax) {
    reject("the query has more than {} terms once it is written out in full", kNodesMax);
  }
}

void ExprBuilder::countNodes(const Expr& expr) {
  countNode();
  // A long text weighs as much as the nodes that would fit in it, since each use is a parameter.
  if (isConstant(expr) && expr.type.physical() == Physical::kText && !isNullConstant(expr)) {
    node_count_ += constants_[expr.index].as<std::string_view>().size() / sizeof(Expr);
  }
  for (const Expr& argument : expr.args) countNodes(argument);
}

Expr ExprBuilder::fold(Expr expr) {
  countNode();
  if (expr.type.is_array || !std::ranges::all_of(expr.args, isConstant)) return expr;
  Result<Value> value = catchFailure([&] {
    return makeEvaluator(expr, constants_)->evaluate({.rows = Selection::first(1)}).valueAt(0);
  });
  return value.ok() ? constant(*std::move(value)) : std::move(expr);
}

}  // namespace gamay
