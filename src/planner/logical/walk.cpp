#include "planner/logical/walk.h"

#include <algorithm>

#include "expr/expr_columns.h"
#include "planner/logical/variables.h"

namespace gamay::logical {
namespace {

// Lets one walk serve both those who change what they visit and those who only look.
Relation& forVisiting(const Relation& relation) { return const_cast<Relation&>(relation); }

void forEachExpr(AggregateCall& call, absl::FunctionRef<void(Expr&)> visit) {
  std::ranges::for_each(call.arguments, visit);
  if (call.filter) visit(*call.filter);
}

void forEachDefinition(Relation& relation, absl::FunctionRef<void(Variable&)> visit) {
  if (auto* scan = relation.as<Scan>()) {
    for (Scan::Column& column : scan->columns) visit(column.variable);
  } else if (auto* shared = relation.as<SharedRows>()) {
    for (SharedRows::Column& column : shared->columns) visit(column.variable);
  } else if (auto* compute = relation.as<Compute>()) {
    for (Definition& definition : compute->definitions) visit(definition.variable);
  } else if (auto* expand = relation.as<Expand>()) {
    std::ranges::for_each(expand->variables, visit);
  } else if (auto* unnest = relation.as<Unnest>()) {
    std::ranges::for_each(unnest->variables, visit);
  } else if (auto* aggregate = relation.as<Aggregate>()) {
    for (Definition& key : aggregate->keys) visit(key.variable);
    for (Aggregate::Call& call : aggregate->calls) visit(call.variable);
  } else if (auto* half = relation.as<AggregateHalf>()) {
    for (Definition& key : half->keys) visit(key.variable);
    for (AggregateHalf::Call& call : half->calls) std::ranges::for_each(call.variables, visit);
  } else if (auto* join = relation.as<Join>()) {
    if (join->mark) visit(*join->mark);
  } else if (auto* all = relation.as<Union>()) {
    std::ranges::for_each(all->variables, visit);
  } else if (auto* window = relation.as<Window>()) {
    for (Window::Call& call : window->calls) visit(call.variable);
  } else if (auto* gapfill = relation.as<Gapfill>()) {
    std::ranges::for_each(gapfill->variables, visit);
  }
}

}  // namespace

void forEachRelation(Relation& relation, absl::FunctionRef<void(Relation&)> visit) {
  for (Relation& input : relation.inputs) forEachRelation(input, visit);
  visit(relation);
}

void forEachRelation(const Relation& relation, absl::FunctionRef<void(const Relation&)> visit) {
  for (const Relation& input : relation.inputs) forEachRelation(input, visit);
  visit(relation);
}

void forEachTree(Query& query, absl::FunctionRef<void(Relation&)> visit) {
  std::ranges::for_each(query.shared, visit);
  visit(query.root);
}

void forEachExpr(Relation& relation, absl::FunctionRef<void(Expr&)> visit) {
  if (auto* filter = relation.as<Filter>()) {
    std::ranges::for_each(filter->conditions, visit);
  } else if (auto* compute = relation.as<Compute>()) {
    for (Definition& definition : compute->definitions) visit(definition.value);
  } else if (auto* expand = relation.as<Expand>()) {
    for (std::vector<Expr>& list : expand->lists) std::ranges::for_each(list, visit);
  } else if (auto* unnest = relation.as<Unnest>()) {
    std::ranges::for_each(unnest->arrays, visit);
  } else if (auto* aggregate = relation.as<Aggregate>()) {
    for (Definition& key : aggregate->keys) visit(key.value);
    for (Aggregate::Call& call : aggregate->calls) forEachExpr(call.call, visit);
  } else if (auto* half = relation.as<AggregateHalf>()) {
    for (Definition& key : half->keys) visit(key.value);
    for (AggregateHalf::Call& call : half->calls) {
      if (call.states.empty()) std::ranges::for_each(call.call.arguments, visit);
      if (call.call.filter) visit(*call.call.filter);
    }
  } else if (auto* join = relation.as<Join>()) {
    std::ranges::for_each(join->conditions, visit);
    if (join->test) visit(*join->test);
    if (join->asof) {
      visit(join->asof->left);
      visit(join->asof->right);
    }
  } else if (auto* window = relation.as<Window>()) {
    for (Window::Call& call : window->calls) {
      std::ranges::for_each(call.call.arguments, visit);
      if (call.call.aggregate) forEachExpr(*call.call.aggregate, visit);
    }
  }
}

void forEachExpr(const Relation& relation, absl::FunctionRef<void(const Expr&)> visit) {
  forEachExpr(forVisiting(relation), [&](Expr& expr) { visit(expr); });
}

void forEachBareRead(Relation& relation, absl::FunctionRef<void(Variable&)> visit) {
  if (auto* all = relation.as<Union>()) {
    for (std::vector<Variable>& sources : all->sources) std::ranges::for_each(sources, visit);
  } else if (auto* half = relation.as<AggregateHalf>()) {
    for (AggregateHalf::Call& call : half->calls) std::ranges::for_each(call.states, visit);
  } else if (auto* window = relation.as<Window>()) {
    std::ranges::for_each(window->partition, visit);
    for (OrderKey& key : window->order) visit(key.variable);
  } else if (auto* sort = relation.as<Sort>()) {
    for (OrderKey& key : sort->keys) visit(key.variable);
  } else if (auto* gapfill = relation.as<Gapfill>()) {
    std::ranges::for_each(gapfill->columns, visit);
  }
}

void forEachRead(const Relation& relation, absl::FunctionRef<void(Variable)> visit) {
  forEachExpr(relation, [&](const Expr& expr) {
    forEachColumn(expr, [&](const Expr& column) { visit(variableOf(column)); });
  });
  forEachBareRead(forVisiting(relation), [&](Variable& variable) { visit(variable); });
}

void forEachDefined(const Relation& relation, absl::FunctionRef<void(Variable)> visit) {
  forEachDefinition(forVisiting(relation), [&](Variable& variable) { visit(variable); });
}

Variable renamed(Variable variable, const Renaming& renaming) {
  const auto found = renaming.find(variable.id);
  return found == renaming.end() ? variable : found->second;
}

void rename(Expr& expr, const Renaming& renaming) {
  forEachColumn(expr, [&](Expr& column) { column = renamed(variableOf(column), renaming).read(); });
}

void substitute(Expr& expr, const Substitution& substitution) {
  if (!isVariable(expr)) {
    for (Expr& argument : argumentsOverInput(expr)) substitute(argument, substitution);
  } else if (const auto found = substitution.find(expr.index); found != substitution.end()) {
    expr = found->second;
  }
}

void renameTopReads(Relation& relation, const Renaming& renaming) {
  if (renaming.empty()) return;
  forEachExpr(relation, [&](Expr& expr) { rename(expr, renaming); });
  forEachBareRead(relation, [&](Variable& variable) { variable = renamed(variable, renaming); });
}

void renameReads(Relation& relation, const Renaming& renaming) {
  forEachRelation(relation, [&](Relation& part) { renameTopReads(part, renaming); });
}

Relation copyWithFreshVariables(const Relation& relation, ExprBuilder& builder,
                                Renaming& renaming) {
  Relation copy = relation;
  forEachRelation(copy, [&](Relation& part) {
    forEachDefinition(part, [&](Variable& variable) {
      const Variable fresh = newVariable(builder, variable.type);
      renaming[variable.id] = fresh;
      variable = fresh;
    });
  });
  renameReads(copy, renaming);
  return copy;
}

void replaceWithInput(Relation& relation, size_t input) {
  Relation kept = std::move(relation.inputs[input]);
  relation = std::move(kept);
}

Relation makeJoin(Join join, Relation left, Relation right) {
  Relation joined{.operation = std::move(join)};
  joined.inputs.reserve(2);
  joined.inputs.push_back(std::move(left));
  joined.inputs.push_back(std::move(right));
  return joined;
}

}  // namespace gamay::logical
