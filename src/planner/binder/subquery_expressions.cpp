// The part of ExpressionBinder that knows subqueries, and the rows that may be compared with them.
#include "planner/binder/expression_binder.h"
#include "planner/binder/query_binder.h"
#include "planner/binder/row_comparisons.h"
#include "planner/binder/scalar_calls.h"
#include "planner/binder/subqueries.h"
#include "planner/logical/conditions.h"

namespace gamay {

Arguments ExpressionBinder::bindRow(const sql::Node& node, const Place& place, bool is_whole) {
  const Place inside{place.clause, place.branch};
  if (node.kind == sql::NodeKind::kSubquery) return bindSubqueryNode(node, inside);
  Arguments values;
  for (const sql::Node& item :
       node.kind == sql::NodeKind::kRow ? std::span(node.args) : std::span(&node, 1)) {
    values.push_back(is_whole ? bindWhole(item, inside) : bindPart(item, inside));
  }
  return values;
}

Expr ExpressionBinder::bindCallOnRows(const sql::Node& call, std::string_view name,
                                      const Place& place) {
  const bool is_in = name == "in" && call.args.size() > 1;
  if (!is_in && (!isComparison(name) || call.args.size() != 2)) {
    builder_.reject("a list in parentheses can only be compared with another");
  }
  const Arguments left = bindRow(call.args[0], place, /*is_whole=*/false);
  Arguments tests;
  for (const sql::Node& other : std::span(call.args).subspan(1)) {
    const Arguments right = bindRow(other, place, /*is_whole=*/false);
    builder_.moveTo(other.position);
    tests.push_back(bindRowComparison(builder_, is_in ? "equals" : name, left, right));
  }
  return logical::anyOf(builder_, std::move(tests));
}

std::optional<Expr> ExpressionBinder::conditionToReach(const Place& place) const {
  if (place.branch == nullptr) return std::nullopt;
  Expr is_reached = conditionOf(builder_, *place.branch);
  const Grouping* grouping = place.clause.grouping;
  const bool is_sound = grouping == nullptr || liftToGroups(is_reached, *grouping) == nullptr;
  if (!is_sound || logical::isTrue(builder_, is_reached)) return std::nullopt;
  return is_reached;
}

Arguments ExpressionBinder::bindSubqueryNode(const sql::Node& node, const Place& place) {
  context_.countJoin();
  Arguments operands;
  if (!node.args.empty()) operands = bindRow(node.args[0], place, /*is_whole=*/true);
  // The join computes them for every row, so those that do not reach the subquery get a null.
  for (Expr& operand : operands) {
    if (operand.type.is_array || !logical::canFail(operand, &builder_)) continue;
    if (std::optional<Expr> is_reached = conditionToReach(place)) {
      operand =
          bindScalarCall(builder_, "case", listOf(*std::move(is_reached), std::move(operand)));
    }
  }
  const EnclosingQuery here{*this, place.clause};
  BoundRows rows = bindRows(context_, within(here, environment_), *node.query);
  builder_.moveTo(node.position);
  BoundSubquery bound = bindSubquery(builder_, node, std::move(rows), operands);

  logical::Join& join = *bound.step.as<logical::Join>();
  join.strategy = environment_.strategy;
  // A second match is an error, so the rows that do not reach the subquery get none.
  if (join.kind == JoinKind::kSingle && !hasOneRowAtMost(bound.step.inputs[0])) {
    if (std::optional<Expr> is_reached = conditionToReach(place)) {
      join.conditions.push_back(*std::move(is_reached));
    }
  }
  if (readByTop(bound.step).intersects(window_results_)) {
    for (const Expr& value : bound.values) window_results_.insertReadBy(value);
  }
  addStep(std::move(bound.step), place.clause);
  return std::move(bound.values);
}

void ExpressionBinder::addStep(logical::Relation step, const Clause& clause) {
  StepLevel level = clause.grouping == nullptr ? StepLevel::kRows : StepLevel::kGroups;
  if (readByTop(step).intersects(window_results_)) level = StepLevel::kWindows;
  steps_[static_cast<size_t>(level)].push_back(std::move(step));
}

}  // namespace gamay
