// Makes a dependent join an ordinary one, by moving the conditions that read outer variables up
// into it. An equality passes an aggregation by becoming one of its keys. A subquery for which
// that is not enough is left as it was, for joinWithOuterValues().
#include <algorithm>

#include "planner/rules/aggregate_calls.h"
#include "planner/rules/properties.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

// Below a lifted condition, operations see rows that they did not before. So nothing that can fail
// may stay there.
class Lifter {
 public:
  Lifter(Rewriting& rewriting, VariableSet outer)
      : rewriting_(rewriting), outer_(std::move(outer)) {}

  // On success `relation` reads no outer variable, and gives what it did once `lifted` are applied.
  // On failure it is spoilt.
  bool lift(Relation& relation, std::vector<Expr>& lifted) {
    if (auto* filter = relation.as<Filter>()) {
      if (!lift(relation.inputs[0], lifted)) return false;
      takeFrom(filter->conditions, lifted);
      if (filter->conditions.empty()) replaceWithInput(relation);
      return true;
    }
    if (relation.as<Join>()) return liftThroughJoin(relation, lifted);
    if (const auto* aggregate = relation.as<Aggregate>(); aggregate && !aggregate->keys.empty()) {
      return liftThroughAggregate(relation, lifted);
    }
    const auto* sort = relation.as<Sort>();
    if (relation.as<Compute>() || relation.as<Unnest>() || (sort && !sort->limit)) {
      return lift(relation.inputs[0], lifted) && mayStay(relation, lifted);
    }
    return !readsOuter(relation);
  }

  // If it had no keys, it then lacks the row for an outer one that has no match.
  bool liftThroughAggregate(Relation& relation, std::vector<Expr>& lifted) {
    if (!lift(relation.inputs[0], lifted) || !mayStay(relation, lifted)) return false;
    const VariableSet inner = yieldedSet(relation.inputs[0]);
    for (Expr& condition : lifted) {
      if (!inner.isReadBy(condition) && !rewriting_.canFail(condition)) continue;
      const std::optional<Equality> equality = asEquality(condition, inner, outer_);
      if (!equality || (lifted.size() > 1 && rewriting_.canFail(condition))) return false;
      const Variable key = keyFor(*equality->left, *relation.as<Aggregate>());
      condition =
          makeEquality(rewriting_.builder, *equality->right, key.read(), equality->matches_nulls);
    }
    return true;
  }

 private:
  bool readsOuter(const Relation& tree) const { return outerVariablesOf(tree).intersects(outer_); }

  Variable keyFor(const Expr& value, Aggregate& aggregate) {
    for (const Definition& key : aggregate.keys) {
      if (rewriting_.builder.same(key.value, value)) return key.variable;
    }
    return aggregate.keys.emplace_back(rewriting_.newVariable(value.type), value).variable;
  }

  bool mayStay(const Relation& relation, const std::vector<Expr>& lifted) const {
    return !readByTop(relation).intersects(outer_) &&
           (lifted.empty() || !rewriting_.canFail(relation));
  }

  void takeFrom(std::vector<Expr>& conditions, std::vector<Expr>& lifted) const {
    std::vector<Expr> kept;
    for (Expr& condition : conditions) {
      const bool must_go =
          outer_.isReadBy(condition) || (!lifted.empty() && rewriting_.canFail(condition));
      (must_go ? lifted : kept).push_back(std::move(condition));
    }
    conditions = std::move(kept);
  }

  bool liftThroughJoin(Relation& relation, std::vector<Expr>& lifted) {
    Join& join = *relation.as<Join>();
    if (join.is_dependent || join.kind == JoinKind::kSingle || padsLeft(join.kind)) {
      return !readsOuter(relation);
    }
    if (!lift(relation.inputs[0], lifted)) return false;
    if (join.kind != JoinKind::kInner || join.asof) {
      return !readsOuter(relation.inputs[1]) && mayStay(relation, lifted);
    }
    std::vector<Expr> from_right;
    if (!lift(relation.inputs[1], from_right)) return false;
    std::ranges::move(from_right, std::back_inserter(lifted));
    takeFrom(join.conditions, lifted);
    return true;
  }

  Rewriting& rewriting_;
  VariableSet outer_;
};

// A group that is missing stands for no rows, over which COUNT is 0 and not null.
bool fillMissingGroups(Aggregate& aggregate, Rewriting& rewriting, Compute& fills) {
  for (Aggregate::Call& call : aggregate.calls) {
    std::optional<Value> empty = resultOverNoRows(call.call);
    if (!empty) return false;
    if (empty->isNull()) continue;
    const Variable wanted = std::exchange(call.variable, rewriting.newVariable(call.variable.type));
    Arguments choices = listOf(call.variable.read(), rewriting.builder.constant(*std::move(empty)));
    fills.definitions.push_back(
        {wanted, rewriting.builder.make(ExprKind::kCoalesce, wanted.type, std::move(choices))});
  }
  return true;
}

// For a subquery that is Computes over an aggregation without keys, or over no table. Each left row
// gets exactly one row from it, so the Computes can go above the join.
void liftFromOneRow(Relation& relation, Lifter& lifter, Rewriting& rewriting) {
  Relation core = relation.inputs[1];
  std::vector<Compute> computes;  // From the top down.
  for (; core.as<Compute>(); replaceWithInput(core)) computes.push_back(*core.as<Compute>());
  if (core.as<SingleRow>()) {
    replaceWithInput(relation);
  } else {
    Join join{.kind = JoinKind::kLeft, .strategy = relation.as<Join>()->strategy};
    if (!core.as<Aggregate>() || !lifter.liftThroughAggregate(core, join.conditions) ||
        !fillMissingGroups(*core.as<Aggregate>(), rewriting, computes.emplace_back())) {
      return;
    }
    relation.operation = std::move(join);
    relation.inputs[1] = std::move(core);
  }
  for (Compute& compute : std::views::reverse(computes)) {
    if (!compute.definitions.empty()) relation.stack(std::move(compute));
  }
}

void liftFrom(Relation& relation, Rewriting& rewriting) {
  Join* join = relation.as<Join>();
  if (!join || !join->is_dependent) return;
  VariableSet outer = outerVariablesOf(relation.inputs[1]);
  if (!outer.intersects(yieldedSet(relation.inputs[0]))) {
    join->is_dependent = false;
    return;
  }
  Lifter lifter(rewriting, std::move(outer));
  if (yieldsRight(join->kind) && join->conditions.empty() && hasExactlyOneRow(relation.inputs[1])) {
    liftFromOneRow(relation, lifter, rewriting);
    return;
  }
  Relation right = relation.inputs[1];
  std::vector<Expr> lifted;
  if (!lifter.lift(right, lifted)) return;
  // The test may become a key, which is computed before any condition.
  if (join->test && rewriting.canFail(*join->test)) return;
  std::ranges::move(join->conditions, std::back_inserter(lifted));
  join->conditions = std::move(lifted);
  join->is_dependent = false;
  relation.inputs[1] = std::move(right);
}

}  // namespace

void liftCorrelatedConditions(Query& query, Rewriting& rewriting) {
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) { liftFrom(relation, rewriting); });
  });
}

}  // namespace gamay::logical
