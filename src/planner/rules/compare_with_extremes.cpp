// x < ANY (q) depends only on the greatest value of q, and on whether q has a null. So the join
// need not try every pair: q becomes at most two rows, for each value of the join's keys.
#include <algorithm>

#include "planner/rules/aggregate_calls.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

void compareWithExtreme(Relation& relation, Rewriting& rewriting) {
  Join* join = relation.as<Join>();
  if (!join || !join->test || join->is_dependent) return;
  const bool is_negated = join->test->kind == ExprKind::kNot;
  Expr& comparison = is_negated ? join->test->args[0] : *join->test;
  if (comparison.kind != ExprKind::kCall) return;
  const bool is_less = comparison.function->name.starts_with("lessthan");
  if (!is_less && !comparison.function->name.starts_with("greaterthan")) return;

  const VariableSet left = yieldedSet(relation.inputs[0]);
  const VariableSet right = yieldedSet(relation.inputs[1]);
  const bool comes_first = right.isReadBy(comparison.args[0]);
  Expr& value = comparison.args[comes_first ? 0 : 1];
  const auto is_key = [&](const Expr& x) { return asEquality(x, left, right).has_value(); };
  const VariableSet keys = variablesOf(join->conditions).intersection(right);
  if (!right.covers(value) || right.isReadBy(comparison.args[comes_first ? 1 : 0]) ||
      rewriting.canFail(value) || !std::ranges::all_of(join->conditions, is_key) ||
      std::ranges::any_of(keys, [](Variable x) { return x.type.is_array; })) {
    return;
  }

  Aggregate extremes;
  Renaming grouped;
  for (const Variable key : keys) {
    grouped[key.id] = rewriting.newVariable(key.type);
    extremes.keys.push_back({grouped[key.id], key.read()});
  }
  extremes.keys.push_back(
      {rewriting.newVariable(TypeId::kBoolean),
       rewriting.builder.make(ExprKind::kIsNull, TypeId::kBoolean, listOf(value))});
  const bool wants_greatest = (is_less != comes_first) != is_negated;
  const Variable extreme = rewriting.newVariable(value.type);
  extremes.calls.push_back({extreme, makeCall(wants_greatest ? "max" : "min",
                                              listOf(std::exchange(value, extreme.read())))});
  relation.inputs[1].stack(std::move(extremes));
  renameTopReads(relation, grouped);
}

}  // namespace

void compareWithExtremes(Query& query, Rewriting& rewriting) {
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) { compareWithExtreme(relation, rewriting); });
  });
}

}  // namespace gamay::logical
