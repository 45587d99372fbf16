#include "planner/views/view_reading.h"

#include <algorithm>
#include <numeric>

#include "expr/aggregate.h"
#include "planner/logical/conditions.h"

namespace gamay::logical {
namespace {

// A relation, and what the union takes of it.
struct Branch {
  Relation relation;
  std::vector<Variable> variables;
};

Relation storedRows(ViewMatch& match, const ViewCoverage& coverage) {
  Scan scan{.table = coverage.stored};
  for (uint32_t position = 0; position < match.stored.size(); ++position) {
    if (const auto& variable = match.stored[position])
      scan.columns.push_back({*variable, position, true});
  }
  Relation rows{.operation = std::move(scan)};
  for (JoinBlock::Source& source : match.other_sources) {
    const JoinKind kind = source.is_optional ? JoinKind::kLeft : JoinKind::kInner;
    rows = makeJoin({.kind = kind, .conditions = std::move(source.on)}, std::move(rows),
                    {.operation = *source.scan});
  }
  addFilter(rows, std::move(match.conditions));
  return rows;
}

// `fact` is one of its scans.
Relation withTable(const Relation& relation, const Scan& fact,
                   const std::shared_ptr<const CatalogTable>& table) {
  Relation copy{.operation = relation.operation};
  if (relation.as<Scan>() == &fact) copy.as<Scan>()->table = table;
  for (const Relation& input : relation.inputs)
    copy.inputs.push_back(withTable(input, fact, table));
  return copy;
}

// Each branch gets variables of its own, since they may scan the same tables.
Relation unionOf(const std::vector<Branch>& branches, const std::vector<Variable>& variables,
                 ExprBuilder& builder) {
  Relation all{.operation = Union{.variables = variables}};
  for (const Branch& branch : branches) {
    Renaming renaming;
    all.inputs.push_back(copyWithFreshVariables(branch.relation, builder, renaming));
    std::vector<Variable>& sources = all.as<Union>()->sources.emplace_back();
    for (const Variable variable : branch.variables) sources.push_back(renamed(variable, renaming));
  }
  return all;
}

Relation readRows(const Relation& original, const std::vector<Variable>& yielded, const Scan& fact,
                  ViewMatch match, const ViewCoverage& coverage, ExprBuilder& builder) {
  Branch stored{storedRows(match, coverage)};
  const VariableSet passed_on = yieldedSet(stored.relation);
  Compute compute;
  for (size_t i = 0; i < yielded.size(); ++i) {
    stored.variables.push_back(yielded[i]);
    if (!passed_on.contains(yielded[i]))
      compute.definitions.push_back({yielded[i], std::move(match.keys[i])});
  }
  if (!compute.definitions.empty()) stored.relation.stack(std::move(compute));
  if (!coverage.rest) return std::move(stored.relation);
  return unionOf({std::move(stored), {withTable(original, fact, coverage.rest), yielded}}, yielded,
                 builder);
}

Branch partialStep(Relation rows, std::vector<Expr> keys, std::vector<ViewMatch::Call> calls,
                   ExprBuilder& builder) {
  AggregateHalf half;
  for (Expr& key : keys) half.keys.push_back({newVariable(builder, key.type), std::move(key)});
  for (ViewMatch::Call& each : calls) {
    AggregateHalf::Call& call =
        half.calls.emplace_back(std::move(each.call), std::move(each.states));
    for (const Type type : resolveAggregate(call.call).state_types)
      call.variables.push_back(newVariable(builder, type));
  }
  rows.stack(std::move(half));
  std::vector<Variable> variables = yieldedBy(rows);
  return {std::move(rows), std::move(variables)};
}

Relation readGroups(const Relation& original, const Scan& fact, ViewMatch match,
                    const ViewCoverage& coverage, ExprBuilder& builder) {
  const Aggregate& aggregate = *original.as<Aggregate>();
  std::vector<size_t> order(match.calls.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](size_t i) { return !match.calls[i].states.empty(); });
  std::vector<ViewMatch::Call> stored_calls;
  std::vector<ViewMatch::Call> rest_calls;
  for (const size_t i : order) {
    stored_calls.push_back(std::move(match.calls[i]));
    rest_calls.push_back({aggregate.calls[i].call});
  }

  Relation rows = storedRows(match, coverage);
  Branch states =
      partialStep(std::move(rows), std::move(match.keys), std::move(stored_calls), builder);
  if (coverage.rest) {
    std::vector<Expr> keys(aggregate.keys.size());
    std::ranges::transform(aggregate.keys, keys.begin(), &Definition::value);
    Branch rest = partialStep(withTable(original.inputs[0], fact, coverage.rest), std::move(keys),
                              std::move(rest_calls), builder);
    states.relation = unionOf({states, std::move(rest)}, states.variables, builder);
  }

  AggregateHalf merge{.is_final = true};
  auto next = states.variables.begin();
  for (const Definition& key : aggregate.keys)
    merge.keys.push_back({key.variable, (next++)->read()});
  for (const size_t i : order) {
    AggregateHalf::Call& call = merge.calls.emplace_back(aggregate.calls[i].call);
    call.call.filter.reset();
    for (Expr& argument : call.call.arguments) argument = {.type = argument.type};
    const auto first =
        std::exchange(next, next + std::ssize(resolveAggregate(call.call).state_types));
    call.states.assign(first, next);
    call.variables = {aggregate.calls[i].variable};
  }
  states.relation.stack(std::move(merge));
  return std::move(states.relation);
}

}  // namespace

Relation readFromView(const Relation& original, const std::vector<Variable>& yielded,
                      const Scan& fact, ViewMatch match, const ViewCoverage& coverage,
                      ExprBuilder& builder) {
  return original.as<Aggregate>() != nullptr
             ? readGroups(original, fact, std::move(match), coverage, builder)
             : readRows(original, yielded, fact, std::move(match), coverage, builder);
}

}  // namespace gamay::logical
