// (t.a = 1 AND u.b = 2) OR (t.a = 3 AND u.b = 4) implies t.a = 1 OR t.a = 3, and the like for u.
// Those are added in front of it, for pushFilters() to take to the tables.
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

// The most that `condition` says of `table` alone, in parts that cannot fail.
std::optional<Expr> impliedFor(const VariableSet& table, const Expr& condition,
                               Rewriting& rewriting) {
  const bool is_and = condition.kind == ExprKind::kAnd;
  if (!is_and && condition.kind != ExprKind::kOr) {
    const bool serves = table.covers(condition) && !rewriting.canFail(condition);
    return serves ? std::optional(condition) : std::nullopt;
  }
  std::vector<Expr> parts;
  for (const Expr& operand : condition.args) {
    std::optional<Expr> part = impliedFor(table, operand, rewriting);
    if (!part && !is_and) return std::nullopt;
    if (part) parts.push_back(*std::move(part));
  }
  if (parts.empty()) return std::nullopt;
  return (is_and ? allOf : anyOf)(rewriting.builder, std::move(parts));
}

void appendTables(const Relation& relation, std::vector<VariableSet>& tables) {
  if (!relation.as<Join>() && !relation.as<Filter>()) return tables.push_back(yieldedSet(relation));
  for (const Relation& input : relation.inputs) appendTables(input, tables);
}

void derive(const Relation& relation, std::vector<Expr>& conditions, Rewriting& rewriting) {
  std::vector<VariableSet> tables;
  std::vector<Expr> derived;
  for (const Expr& condition : conditions) {
    if (condition.kind != ExprKind::kOr) continue;
    if (tables.empty()) appendTables(relation, tables);
    for (const VariableSet& table : tables) {
      if (!table.isReadBy(condition) || table.covers(condition)) continue;
      std::optional<Expr> implied = impliedFor(table, condition, rewriting);
      if (implied && rewriting.mayCopy(*implied)) derived.push_back(*std::move(implied));
    }
  }
  conditions.insert(conditions.begin(), derived.begin(), derived.end());
}

}  // namespace

void deriveTableFilters(Query& query, Rewriting& rewriting) {
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      if (auto* filter = relation.as<Filter>()) derive(relation, filter->conditions, rewriting);
      if (auto* join = relation.as<Join>()) derive(relation, join->conditions, rewriting);
    });
  });
}

}  // namespace gamay::logical
