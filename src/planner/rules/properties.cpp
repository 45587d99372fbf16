#include "planner/rules/properties.h"

#include <algorithm>

#include "planner/logical/conditions.h"

namespace gamay::logical {
namespace {

// Adds the variables of `own` that the conditions equate with something that reads none of them.
void addEquated(const std::vector<Expr>& conditions, const VariableSet& own, VariableSet& fixed) {
  for (const Expr& condition : conditions) {
    const std::optional<Equality> equality = asEquality(condition);
    if (!equality) continue;
    for (const auto& [side, other] :
         {std::pair(equality->left, equality->right), std::pair(equality->right, equality->left)}) {
      if (isVariable(*side) && !own.isReadBy(*other)) fixed.insert(variableOf(*side));
    }
  }
}

// Whether no two rows agree on all of `fixed`.
bool isUniqueOn(const Query& query, const Relation& relation, VariableSet fixed) {
  if (relation.as<SingleRow>()) return true;
  if (const auto* aggregate = relation.as<Aggregate>()) {
    return std::ranges::all_of(aggregate->keys,
                               [&](const Definition& key) { return fixed.contains(key.variable); });
  }
  if (const auto* rows = relation.as<SharedRows>()) {
    VariableSet sources;
    for (const SharedRows::Column& column : rows->columns) {
      if (fixed.contains(column.variable)) sources.insert(column.source);
    }
    return isUniqueOn(query, query.shared[rows->index], std::move(sources));
  }
  if (const auto* join = relation.as<Join>()) {
    const bool keeps_rows_single = !yieldsRight(join->kind) || join->kind == JoinKind::kSingle;
    return keeps_rows_single && isUniqueOn(query, relation.inputs[0], std::move(fixed));
  }
  if (const auto* filter = relation.as<Filter>()) {
    addEquated(filter->conditions, yieldedSet(relation), fixed);
  } else if (const auto* compute = relation.as<Compute>()) {
    for (const auto& [variable, value] : compute->definitions) {
      if (isVariable(value) && fixed.contains(variable)) fixed.insert(variableOf(value));
    }
  } else if (const auto* limit = relation.as<Limit>()) {
    if (limit->count && *limit->count <= 1) return true;
  } else if (!relation.as<Sort>() && !relation.as<Window>()) {
    return false;
  }
  return isUniqueOn(query, relation.inputs[0], std::move(fixed));
}

bool variableMayBeNull(const Relation& relation, Variable variable) {
  if (const auto* scan = relation.as<Scan>()) {
    const auto found = std::ranges::find(scan->columns, variable, &Scan::Column::variable);
    return found == scan->columns.end() || found->reads_nulls;
  }
  if (const auto* join = relation.as<Join>()) {
    const bool is_left = yieldedSet(relation.inputs[0]).contains(variable);
    return (is_left ? padsLeft : padsRight)(join->kind) ||
           variableMayBeNull(relation.inputs[is_left ? 0 : 1], variable);
  }
  if (const auto* filter = relation.as<Filter>()) {
    const VariableSet nulls({variable});
    const auto rejects = [&](const Expr& condition) { return rejectsNulls(condition, nulls); };
    if (std::ranges::any_of(filter->conditions, rejects)) return false;
  } else if (relation.as<Compute>() || relation.as<Aggregate>()) {
    const auto* compute = relation.as<Compute>();
    for (const Definition& each : compute ? compute->definitions : relation.as<Aggregate>()->keys) {
      if (each.variable != variable) continue;
      return !isVariable(each.value) ||
             variableMayBeNull(relation.inputs[0], variableOf(each.value));
    }
  }
  return relation.inputs.size() != 1 || variableMayBeNull(relation.inputs[0], variable);
}

}  // namespace

bool hasExactlyOneRow(const Relation& relation) {
  if (const auto* aggregate = relation.as<Aggregate>()) return aggregate->keys.empty();
  if (relation.as<Compute>() || relation.as<Window>()) return hasExactlyOneRow(relation.inputs[0]);
  return relation.as<SingleRow>() != nullptr;
}

bool matchesAtMostOnce(const Query& query, const Relation& join) {
  VariableSet fixed;
  addEquated(join.as<Join>()->conditions, yieldedSet(join.inputs[1]), fixed);
  return isUniqueOn(query, join.inputs[1], std::move(fixed));
}

bool mayBeNull(const Relation& relation, const Expr& expr) {
  if (expr.kind == ExprKind::kCast) return mayBeNull(relation, expr.args[0]);
  return !isVariable(expr) || variableMayBeNull(relation, variableOf(expr));
}

std::vector<OrderKey> orderOf(const Relation& relation) {
  if (const auto* sort = relation.as<Sort>()) return sort->keys;
  const bool keeps_order = relation.as<Filter>() || relation.as<Compute>() || relation.as<Limit>();
  return keeps_order ? orderOf(relation.inputs[0]) : std::vector<OrderKey>();
}

}  // namespace gamay::logical
