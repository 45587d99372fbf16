#include "planner/views/build_plans.h"

#include <algorithm>

#include "expr/aggregate.h"
#include "planner/empty_catalog.h"
#include "planner/physical/fragment_planner.h"
#include "planner/physical/sole_server.h"
#include "planner/plan_walk.h"
#include "planner/rules/aggregate_calls.h"

namespace gamay {
namespace {

using logical::Relation;
using logical::Variable;
using logical::VariableSet;

// Its first variables and constants are the shape's, so the shape's expressions serve as they are.
class Draft {
 public:
  explicit Draft(const ViewShape& shape) : shape_(shape) {
    for (size_t i = 0; i < shape.columns.size(); ++i) builder.newVariableId();
    for (const Value& constant : shape.constants) builder.constant(constant);
  }

  Relation scanOf(size_t source) const {
    auto table = std::make_shared<CatalogTable>(std::to_string(source),
                                                shape_.sources[source].table->columns);
    logical::Scan scan{.table = std::move(table)};
    for (uint32_t i = 0; i < shape_.columns.size(); ++i) {
      const ViewShape::Column& column = shape_.columns[i];
      if (column.source == source)
        scan.columns.push_back({{i, shape_.describe(i).type}, column.position, column.reads_nulls});
    }
    return {.operation = std::move(scan)};
  }

  Variable newVariable(Type type) { return logical::newVariable(builder, type); }
  Expr isNull(Variable variable) {
    return builder.make(ExprKind::kIsNull, TypeId::kBoolean, listOf(variable.read()));
  }

  // The joins stay as they are: the fact rows stream past each dimension in turn.
  LocalPlan finish(Relation root, std::vector<Variable> outputs) {
    logical::Query query{std::move(root), std::move(outputs)};
    query.names.resize(query.outputs.size());
    logical::Rewriting rewriting(builder);
    pushFilters(query, rewriting);
    pruneUnused(query);
    LocalPlan local;
    local.plan = planFragments(std::move(query), builder, EmptyCatalog(), {}, local.parameters);
    if (scatters(local.plan)) local.plan = planForSoleServer(std::move(local.plan));
    return local;
  }

  ExprBuilder builder{Dialect::kStandard, /*null_handling=*/true};

 private:
  const ViewShape& shape_;
};

// Adds how many rows of the source match each of `rows`, or null for none. It may overstate that,
// as it heeds only the conditions that are keys or that read the source alone.
Variable countMatches(Draft& draft, const ViewShape& shape, size_t source, Relation& rows) {
  logical::Renaming renaming;
  Relation counts = copyWithFreshVariables(draft.scanOf(source), draft.builder, renaming);
  const VariableSet own = yieldedSet(counts);
  const Variable count = draft.newVariable(TypeId::kLong);
  logical::Aggregate by_key{.calls = {{count, logical::makeCall("count", {})}}};
  logical::Join join{.kind = JoinKind::kLeft};
  for (Expr condition : shape.sources[source].on) {
    rename(condition, renaming);
    const auto equality = logical::asEquality(condition, yieldedSet(rows), own);
    if (equality && !equality->matches_nulls) {
      const Variable key = draft.newVariable(equality->right->type);
      by_key.keys.push_back({key, *equality->right});
      join.conditions.push_back(logical::makeEquality(draft.builder, *equality->left, key.read()));
    } else if (own.covers(condition)) {
      addFilter(counts, listOf(std::move(condition)));
    }
  }
  counts.stack(std::move(by_key));
  rows = makeJoin(std::move(join), std::move(rows), std::move(counts));
  return count;
}

bool joinsTo(const ViewShape& shape, size_t source, size_t earlier) {
  return std::ranges::any_of(logical::variablesOf(shape.sources[source].on), [&](Variable read) {
    return shape.columns[read.id].source == earlier;
  });
}

}  // namespace

LocalPlan planViewRows(const ViewShape& shape) {
  Draft draft(shape);
  Relation rows = draft.scanOf(0);
  for (size_t i = 1; i < shape.sources.size(); ++i) {
    const JoinKind kind = shape.sources[i].is_optional ? JoinKind::kLeft : JoinKind::kInner;
    rows = makeJoin({.kind = kind, .conditions = shape.sources[i].on}, std::move(rows),
                    draft.scanOf(i));
  }
  addFilter(rows, shape.conditions);

  std::vector<Variable> stored;
  stored.reserve(shape.stored.size());
  std::vector<logical::Definition> keys;
  keys.reserve(shape.keys.size());
  for (const ViewShape::StoredColumn& column : shape.stored)
    stored.push_back(draft.newVariable(column.type));
  for (const Expr& key : shape.keys) keys.push_back({stored[keys.size()], key});
  if (shape.isAggregated()) {
    logical::AggregateHalf half{.keys = std::move(keys)};
    for (const ViewShape::Call& each : shape.calls) {
      const auto states = std::span(stored).subspan(each.first_state, each.state_count);
      half.calls.push_back({.call = each.call, .variables = {states.begin(), states.end()}});
    }
    rows.stack(std::move(half));
  } else {
    rows.stack(logical::Compute{std::move(keys)});
  }
  return draft.finish(std::move(rows), std::move(stored));
}

LocalPlan planJoinCheck(const ViewShape& shape) {
  Draft draft(shape);
  Relation rows = draft.scanOf(0);
  const VariableSet of_facts = yieldedSet(rows);
  for (const Expr& condition : shape.conditions) {
    if (of_facts.covers(condition) && !logical::canFail(condition))
      addFilter(rows, listOf(condition));
  }

  std::vector<Variable> counts(1);
  logical::Aggregate totals;
  for (size_t source = 1; source < shape.sources.size(); ++source) {
    counts.push_back(countMatches(draft, shape, source, rows));
    // A row that an earlier inner join has lost is that join's fault alone.
    std::vector<Expr> is_lost = listOf(draft.isNull(counts.back()));
    bool has_children = false;
    for (size_t other = 1; other < shape.sources.size(); ++other) {
      has_children |= other > source && joinsTo(shape, other, source);
      if (other < source && !shape.sources[other].is_optional && joinsTo(shape, source, other)) {
        is_lost.push_back(draft.builder.negation(draft.isNull(counts[other])));
      }
    }
    if (has_children) {
      rows = makeJoin({.kind = JoinKind::kLeft, .conditions = shape.sources[source].on},
                      std::move(rows), draft.scanOf(source));
    }
    AggregateCall lost = logical::makeCall("count", {});
    lost.filter = logical::allOf(draft.builder, std::move(is_lost));
    totals.calls.push_back(
        {draft.newVariable(TypeId::kLong), logical::makeCall("max", listOf(counts.back().read()))});
    totals.calls.push_back({draft.newVariable(TypeId::kLong), std::move(lost)});
  }
  rows.stack(std::move(totals));
  std::vector<Variable> outputs = yieldedBy(rows);
  return draft.finish(std::move(rows), std::move(outputs));
}

}  // namespace gamay
