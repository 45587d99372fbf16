// Aggregates each input of a UNION ALL by itself, where its scan can use statistics and star-trees,
// if that leaves far fewer rows.
#include <algorithm>

#include "planner/cost/estimator.h"
#include "planner/rules/aggregate_calls.h"
#include "planner/rules/rules.h"

namespace gamay::logical {
namespace {

constexpr double kShrinkingMin = 8;

bool pays(const Relation& relation, Estimator& estimator) {
  const Relation& united = relation.inputs[0];
  const double parts = estimator.rowsOf(relation) * static_cast<double>(united.inputs.size());
  return parts * kShrinkingMin <= estimator.rowsOf(united);
}

void pushIntoUnion(Relation& relation, Rewriting& rewriting, Estimator& estimator) {
  Aggregate* upper = relation.as<Aggregate>();
  Union* all = upper ? relation.inputs[0].as<Union>() : nullptr;
  const auto splits = [](const Aggregate::Call& x) { return isSplittable(x.call); };
  if (!all || !std::ranges::all_of(upper->calls, splits) || !pays(relation, estimator)) return;

  CallSplitter splitter(rewriting);
  Relation model{.operation = Aggregate{.keys = upper->keys}};
  for (const Aggregate::Call& whole : upper->calls) {
    model.as<Aggregate>()->calls.push_back(splitter.partOf(whole.call));
  }
  std::vector<Relation>& inputs = relation.inputs[0].inputs;
  if (!std::ranges::all_of(inputs, [&](const Relation&) { return rewriting.mayCopy(model); })) {
    return;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    Renaming renaming;
    for (size_t k = 0; k < all->variables.size(); ++k) {
      renaming[all->variables[k].id] = all->sources[i][k];
    }
    Relation lower = copyWithFreshVariables(model, rewriting.builder, renaming);
    inputs[i].stack(std::move(*lower.as<Aggregate>()));
    all->sources[i] = yieldedBy(inputs[i]);
  }

  all->variables = all->sources[0];
  for (Variable& variable : all->variables) variable = rewriting.newVariable(variable.type);
  auto next = all->variables.begin();
  for (Definition& key : upper->keys) key.value = (next++)->read();
  for (const Aggregate::Call& whole : std::exchange(upper->calls, {})) {
    splitter.merge(whole, (next++)->read(), *upper);
  }
  splitter.finish(relation);
}

}  // namespace

void pushAggregatesIntoUnions(Query& query, Rewriting& rewriting, Estimator& estimator) {
  forEachTree(query, [&](Relation& tree) {
    forEachRelation(tree, [&](Relation& x) { pushIntoUnion(x, rewriting, estimator); });
  });
}

}  // namespace gamay::logical
