#include "planner/rules/aggregate_calls.h"

#include "expr/aggregate.h"

namespace gamay::logical {

AggregateCall makeCall(std::string_view function, std::vector<Expr> arguments) {
  AggregateCall call{.function = findAggregateFunction(function),
                     .arguments = std::move(arguments)};
  call.result_type = resolveAggregate(call).result_types[0];
  return call;
}

void restrictCall(AggregateCall& call, Expr condition, ExprBuilder& builder) {
  if (call.filter) {
    condition =
        builder.make(ExprKind::kCase, TypeId::kBoolean,
                     listOf(std::move(condition), *std::move(call.filter), builder.boolean(false)));
  }
  call.filter = std::move(condition);
}

std::optional<Value> resultOverNoRows(const AggregateCall& call) {
  if (call.result_type.is_array) return std::nullopt;
  const std::unique_ptr<Accumulator> accumulator =
      resolveAggregate(call).make_accumulator(call.result_type);
  accumulator->grow(1);
  Vector result(call.result_type);
  accumulator->writeResults(Selection::first(1), result);
  return result.valueAt(0);
}

bool isSplittable(const AggregateCall& call) {
  const std::string_view name = call.function->name;
  return name == "count" || name == "sum" || name == "min" || name == "max" || name == "booland" ||
         name == "boolor";
}

Type partTypeOf(const AggregateCall& call) {
  if (call.function->name != "sum") return call.result_type;
  // An exact sum stays exact, and a part of it must not overflow where the whole would not.
  const Type argument = call.arguments[0].type.element();
  const bool may_overflow = argument == TypeId::kLong || argument == TypeId::kTimestamp;
  return may_overflow ? Type(TypeId::kBigDecimal) : resolveAggregate(call).result_types[0];
}

Aggregate::Call CallSplitter::partOf(const AggregateCall& whole) {
  AggregateCall part = whole;
  part.result_type = partTypeOf(whole);
  return {rewriting_.newVariable(part.result_type), std::move(part)};
}

void CallSplitter::merge(const Aggregate::Call& whole, Expr part, Aggregate& upper) {
  const bool counts = whole.call.function->name == "count";
  define(whole.variable,
         makeCall(counts ? "sum" : whole.call.function->name, listOf(std::move(part))),
         counts ? Value::of(TypeId::kLong, int64_t{0}) : Value(), upper);
}

void CallSplitter::define(Variable variable, AggregateCall call, const Value& in_place_of_null,
                          Aggregate& upper) {
  if (resolveAggregate(call).yields(variable.type)) call.result_type = variable.type;
  if (call.result_type == variable.type && in_place_of_null.isNull()) {
    upper.calls.push_back({variable, std::move(call)});
    return;
  }
  ExprBuilder& builder = rewriting_.builder;
  const Variable merged = rewriting_.newVariable(call.result_type);
  upper.calls.push_back({merged, std::move(call)});
  Expr value = builder.cast(merged.read(), variable.type);
  if (!in_place_of_null.isNull()) {
    value = builder.make(ExprKind::kCoalesce, variable.type,
                         listOf(std::move(value), builder.constant(in_place_of_null)));
  }
  results_.definitions.push_back({variable, std::move(value)});
}

void CallSplitter::finish(Relation& relation) {
  if (!results_.definitions.empty()) relation.stack(std::exchange(results_, {}));
}

}  // namespace gamay::logical
