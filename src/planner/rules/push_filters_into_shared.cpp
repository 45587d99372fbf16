// A shared relation drops the rows that every one of its readers would drop.
#include <algorithm>

#include "planner/rules/rules.h"
#include "planner/rules/shared_relations.h"

namespace gamay::logical {
namespace {

// For each shared relation: what each reader that filters it wants, over its own variables.
using Conditions = std::vector<Expr>;
using Wishes = std::vector<std::vector<Conditions>>;

void noteWishes(const Relation& tree, Rewriting& rewriting, Wishes& wishes) {
  forEachRelation(tree, [&](const Relation& relation) {
    const auto* filter = relation.as<Filter>();
    const auto* rows = filter ? relation.inputs[0].as<SharedRows>() : nullptr;
    if (!rows) return;
    Renaming sources;
    for (const auto& [variable, source] : rows->columns) sources[variable.id] = source;
    const VariableSet own = yieldedSet(relation);
    Conditions wanted;
    for (const Expr& condition : filter->conditions) {
      if (!own.covers(condition) || rewriting.canFail(condition)) continue;
      if (rewriting.mayCopy(condition)) rename(wanted.emplace_back(condition), sources);
    }
    if (!wanted.empty()) wishes[rows->index].push_back(std::move(wanted));
  });
}

// The different things that the readers want of this variable alone. None unless all want some.
Conditions choicesFor(Variable variable, const std::vector<Conditions>& readers,
                      Rewriting& rewriting) {
  const VariableSet only({variable});
  Conditions choices;
  for (const Conditions& wanted : readers) {
    Conditions parts;
    for (const Expr& condition : wanted) {
      if (only.covers(condition) && rewriting.mayCopy(condition)) parts.push_back(condition);
    }
    if (parts.empty()) return {};
    Expr choice = allOf(rewriting.builder, std::move(parts));
    const auto is_same = [&](const Expr& x) { return rewriting.builder.same(x, choice); };
    if (std::ranges::none_of(choices, is_same)) choices.push_back(std::move(choice));
  }
  return choices;
}

// Filters `body` by what some reader wants, and by what that implies for each variable. The whole
// may be stuck above an aggregation or a join that a condition on one variable can pass.
void filterFor(const std::vector<Conditions>& readers, Relation& body, Rewriting& rewriting) {
  ExprBuilder& builder = rewriting.builder;
  Conditions wholes;
  for (const Conditions& wanted : readers) wholes.push_back(allOf(builder, wanted));
  // As a query of its own, so that what all the readers want becomes plain conditions.
  Query alone{.root = std::move(body)};
  addFilter(alone.root, listOf(anyOf(builder, std::move(wholes))));
  factorDisjunctions(alone, rewriting);

  Conditions& conditions = alone.root.as<Filter>()->conditions;
  for (const Variable variable : variablesOf(readers[0])) {
    Conditions choices = choicesFor(variable, readers, rewriting);
    if (choices.size() < 2) continue;
    Expr implied = anyOf(builder, std::move(choices));
    const auto is_same = [&](const Expr& x) { return builder.same(x, implied); };
    if (std::ranges::none_of(conditions, is_same)) conditions.push_back(std::move(implied));
  }
  pushFilters(alone, rewriting);
  body = std::move(alone.root);
}

}  // namespace

void pushFiltersIntoShared(Query& query, Rewriting& rewriting) {
  if (query.shared.empty()) return;
  const std::vector<size_t> readers = countReaders(query);
  Wishes wishes(query.shared.size());
  noteWishes(query.root, rewriting, wishes);
  for (size_t i = query.shared.size(); i-- > 0;) {
    if (readers[i] == 0) continue;
    if (wishes[i].size() == readers[i]) filterFor(wishes[i], query.shared[i], rewriting);
    noteWishes(query.shared[i], rewriting, wishes);
  }
}

}  // namespace gamay::logical
