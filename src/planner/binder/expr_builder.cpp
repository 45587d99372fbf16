#include "planner/binder/expr_builder.h"

#include <algorithm>
#include <random>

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

Value presentTime() { return Value::of(TypeId::kLong, SystemClock().nowMillis()); }

std::optional<Value> valueIfOk(Result<Value> result) {
  return result.ok() ? std::optional(*std::move(result)) : std::nullopt;
}

std::optional<Value> evaluate(const Expr& expr, std::span<const Value> constants) {
  return valueIfOk(catchFailure([&] {
    return makeEvaluator(expr, constants)->evaluate({.rows = Selection::first(1)}).valueAt(0);
  }));
}

}  // namespace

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

Expr ExprBuilder::varying(Value value, ParameterRecipe::Compute compute) {
  Expr expr = constant(std::move(value));
  recipe_->addStep(expr.index, std::move(compute));
  return expr;
}

Expr ExprBuilder::literal(Value value, std::string_view token,
                          std::function<std::optional<Value>(std::string_view token)> read) {
  const auto place = recipe_ != nullptr ? recipe_->takeLiteral(token) : std::nullopt;
  if (!place) return constant(std::move(value));
  return varying(std::move(value),
                 [place = *place, read = std::move(read)](auto literals, auto /*constants*/) {
                   return read(literals[place]);
                 });
}

Expr ExprBuilder::now(Type type) {
  if (!now_) {
    const auto compute = [](auto /*literals*/, auto /*constants*/) { return presentTime(); };
    now_ = recipe_ != nullptr ? varying(presentTime(), compute) : constant(presentTime());
  }
  const auto retype = [type](const Value& time) { return Value::of(type, time.as<int64_t>()); };
  return convert(*now_, retype).value();
}

Expr ExprBuilder::randomSeed() {
  if (recipe_ != nullptr) recipe_->spoil();
  return constant(Value::of(TypeId::kLong, int64_t{std::random_device()()}));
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
  noteRead(expr);
  return exactValueAt(expr.index);
}

const Value& ExprBuilder::valueOf(const Expr& constant) const {
  noteRead(constant);
  return constants_[constant.index];
}

const Value& ExprBuilder::exactValueAt(uint32_t index) const {
  const auto exact = exact_constants_.find(index);
  return exact != exact_constants_.end() ? exact->second : constants_[index];
}

std::span<const Value> ExprBuilder::constants() const {
  if (recipe_ != nullptr) recipe_->spoil();
  return constants_;
}

void ExprBuilder::noteRead(const Expr& constant) const {
  if (recipe_ != nullptr) recipe_->noteRead(constant.index);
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
    const auto change = [type](const Value& value) { return valueIfOk(castValue(value, type)); };
    if (isInteger(type) || isDecimal(type) || !exact_constants_.contains(expr.index)) {
      if (std::optional<Expr> converted = convert(expr, change)) return *std::move(converted);
    } else if (std::optional<Value> rounded = change(constants_[expr.index])) {
      return constant(*std::move(rounded));
    }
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
  if (recipe_ != nullptr) recipe_->addCheck(call);
}

Expr ExprBuilder::copy(const Expr& expr) {
  countNodes(expr);
  return expr;
}

bool ExprBuilder::same(const Expr& a, const Expr& b) const {
  if (a.kind != b.kind || a.type != b.type || a.function != b.function) return false;
  if (isConstant(a)) {
    noteRead(a);
    noteRead(b);
    return sameValue(constants_[a.index], constants_[b.index]);
  }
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
    if (recipe_ != nullptr) recipe_->addParameter(expr.index);
    expr.index = static_cast<uint32_t>(parameters.size() - 1);
  }
  for (Expr& argument : expr.args) finish(argument, parameters);
}

void ExprBuilder::finishRecipe() {
  if (recipe_ != nullptr) recipe_->finish(constants_, node_count_);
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
  std::optional<Value> value = evaluate(expr, constants_);
  if (!value) {
    for (const Expr& argument : expr.args) noteRead(argument);
    return expr;
  }
  if (!varies(expr)) return constant(*std::move(value));
  return varying(*std::move(value), [expr = std::move(expr)](auto /*literals*/, auto constants) {
    return evaluate(expr, constants);
  });
}

}  // namespace gamay
