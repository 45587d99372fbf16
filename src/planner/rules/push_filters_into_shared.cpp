// A shared relation drops the rows that every one of its readers would drop.
#include <algorithm>

#include "planner/rules/rules.h"
#include "planner/rules/shared_relations.h"

namespace gamay::logical {
namespace {

// For each shared relation: what each reader that filters it wants, over its own variables.
using Wishes = std::vector<std::vector<Expr>>;

void noteWishes(const Relation& tree, Rewriting& rewriting, Wishes& wishes) {
  forEachRelation(tree, [&](const Relation& relation) {
    const auto* filter = relation.as<Filter>();
    const auto* rows = filter ? relation.inputs[0].as<SharedRows>() : nullptr;
    if (!rows) return;
    Renaming sources;
    for (const auto& [variable, source] : rows->columns) sources[variable.id] = source;
    const VariableSet own = yieldedSet(relation);
    std::vector<Expr> wanted;
    for (const Expr& condition : filter->conditions) {
      if (!own.covers(condition) || rewriting.canFail(condition)) continue;
      if (rewriting.mayCopy(condition)) rename(wanted.emplace_back(condition), sources);
    }
    if (!wanted.empty()) wishes[rows->index].push_back(allOf(rewriting.builder, std::move(wanted)));
  });
}

}  // namespace

void pushFiltersIntoShared(Query& query, Rewriting& rewriting) {
  if (query.shared.empty()) return;
  const std::vector<size_t> readers = countReaders(query);
  Wishes wishes(query.shared.size());
  noteWishes(query.root, rewriting, wishes);
  for (size_t i = query.shared.size(); i-- > 0;) {
    if (readers[i] == 0) continue;
    if (wishes[i].size() == readers[i]) {
      // As a query of its own, so that what all the readers want becomes plain conditions.
      Query body{.root = std::move(query.shared[i])};
      addFilter(body.root, listOf(anyOf(rewriting.builder, std::move(wishes[i]))));
      factorDisjunctions(body, rewriting);
      pushFilters(body, rewriting);
      query.shared[i] = std::move(body.root);
    }
    noteWishes(query.shared[i], rewriting, wishes);
  }
}

}  // namespace gamay::logical
