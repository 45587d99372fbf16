#include "planner/optimizer.h"

#include "planner/associated_filters.h"
#include "planner/cost/estimator.h"
#include "planner/cost/join_order.h"
#include "planner/rules/rules.h"
#include "planner/views/view_rewrite.h"

namespace gamay {
namespace {

using logical::Query;
using logical::Relation;
using logical::Rewriting;

// Whether it reads at most one table, once.
bool isPlain(const Query& query) {
  const Relation* relation = &query.root;
  while (relation->inputs.size() == 1) relation = relation->inputs.data();
  return relation->inputs.empty() && query.shared.empty();
}

// Star-trees and indexes match the shape in which such a query is written, so little may change.
void optimizePlain(Query& query, Rewriting& rewriting, const QueryOptions& options) {
  if (options.operator_bytes_max) {
    splitDistinctAggregates(query, rewriting, nullptr);
  } else {
    splitPlainDistinctCounts(query, rewriting);
  }
  pushLimits(query);
  pruneUnused(query);
}

void removeSubqueries(Query& query, Rewriting& rewriting) {
  shareRepeatedAggregates(query, rewriting);
  pruneUnused(query);
  dropUnseenSorts(query);
  factorDisjunctions(query, rewriting);
  simplifyExistenceTests(query);
  liftCorrelatedConditions(query, rewriting);
  compareWithExtremes(query, rewriting);
  // A left side should have its filters before it is shared with the subquery that depends on it.
  pushFilters(query, rewriting);
  turnMarksIntoSemiJoins(query, rewriting);
  inlineCheapShared(query, rewriting);
  joinWithOuterValues(query, rewriting);
  removeAliases(query);
  relaxSingleJoins(query);
}

// Says whether it is plain.
bool normalize(Query& query, Rewriting& rewriting) {
  inlineSharedReadOnce(query);
  const bool is_plain = isPlain(query);
  if (is_plain) {
    removeAliases(query);
  } else {
    removeSubqueries(query, rewriting);
    pushFilters(query, rewriting);
    narrowOuterJoins(query);
  }
  pushFilters(query, rewriting);
  pruneUnused(query);
  return is_plain;
}

void deriveConditions(Query& query, Rewriting& rewriting) {
  turnMarksIntoSemiJoins(query, rewriting);
  deriveTableFilters(query, rewriting);
  pushFilters(query, rewriting);
  carryConstants(query, rewriting);
  narrowOuterJoins(query);
  pushFilters(query, rewriting);
  pushFiltersIntoShared(query, rewriting);
}

void tidy(Query& query) {
  pruneUnused(query);
  inlineSharedReadOnce(query);
  removeAliases(query);
}

}  // namespace

void normalize(Query& query, ExprBuilder& builder) {
  Rewriting rewriting(builder);
  normalize(query, rewriting);
}

Shortcuts optimize(Query& query, ExprBuilder& builder, const Catalog& catalog,
                   const QueryOptions& options, bool explains) {
  Rewriting rewriting(builder);
  Shortcuts shortcuts;
  bool is_plain = normalize(query, rewriting);
  const bool may_use_views = options.accelerate && options.uses_views && !options.skips_upsert;
  if (may_use_views && useViews(query, builder, explains, shortcuts)) {
    is_plain = isPlain(query);
    removeAliases(query);
    pushFilters(query, rewriting);
  }
  if (is_plain) {
    optimizePlain(query, rewriting, options);
    return shortcuts;
  }

  std::optional<AssociatedFilters> associated;
  if (options.accelerate) associated.emplace(query, builder);
  deriveConditions(query, rewriting);
  tidy(query);
  pushLimits(query);

  // An estimator remembers shared relations by their index, which stays as it is from here on.
  Estimator estimator(query, builder, catalog);
  splitDistinctAggregates(query, rewriting, options.operator_bytes_max ? nullptr : &estimator);
  pushAggregatesIntoUnions(query, rewriting, estimator);
  orderJoins(query, builder, estimator);
  if (pushAggregatesBelowJoins(query, rewriting, estimator)) orderJoins(query, builder, estimator);
  computeRepeatsOnce(query, rewriting);
  estimateRows(query, estimator);
  if (associated) std::move(*associated).addTo(query, shortcuts);
  pruneUnused(query);
  return shortcuts;
}

}  // namespace gamay
