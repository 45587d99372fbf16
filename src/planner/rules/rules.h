// The rewrite rules, each in the file of its name. planner/optimizer.cpp gives their order.
//
// A rule changes no answer and adds no error: what canFail() is never computed for a row that the
// query as written drops first. The one exception is a join's key, which is computed for each row
// of its side that passes the conditions on that side alone.
#pragma once

#include <cstddef>

#include "planner/logical/conditions.h"
#include "planner/logical/relation.h"
#include "planner/logical/variables.h"
#include "planner/logical/walk.h"

namespace gamay {
class Estimator;
}

namespace gamay::logical {

// What the rules share while they work on one query.
class Rewriting {
 public:
  explicit Rewriting(ExprBuilder& expr_builder) : builder(expr_builder) {}

  Variable newVariable(Type type) { return logical::newVariable(builder, type); }
  bool canFail(const Expr& expr) const { return logical::canFail(expr, &builder); }
  // Whether any expression of the top operation can.
  bool canFail(const Relation& relation) const;

  // A rule asks before it repeats an expression, and does without if the answer is no. So a query
  // grows by a bounded amount, however it is nested.
  bool mayCopy(const Expr& expr, size_t times = 1);
  bool mayCopy(const Relation& relation);

  // Also computes the parts that become constant. No replacement may be a null constant.
  void substitute(Expr& expr, const Substitution& substitution);

  ExprBuilder& builder;

 private:
  bool spend(size_t nodes);

  size_t spare_nodes_ = 20'000;
};

// Shared relations.
void inlineSharedReadOnce(Query& query);
void inlineCheapShared(Query& query, Rewriting& rewriting);
void shareRepeatedAggregates(Query& query, Rewriting& rewriting);
void pushFiltersIntoShared(Query& query, Rewriting& rewriting);

// Subqueries. No join is dependent after joinWithOuterValues().
void simplifyExistenceTests(Query& query);
void liftCorrelatedConditions(Query& query, Rewriting& rewriting);
void joinWithOuterValues(Query& query, Rewriting& rewriting);
void compareWithExtremes(Query& query, Rewriting& rewriting);
void turnMarksIntoSemiJoins(Query& query, Rewriting& rewriting);
void relaxSingleJoins(Query& query);

// Conditions.
void factorDisjunctions(Query& query, Rewriting& rewriting);
void deriveTableFilters(Query& query, Rewriting& rewriting);
void pushFilters(Query& query, Rewriting& rewriting);
void narrowOuterJoins(Query& query);
void carryConstants(Query& query, Rewriting& rewriting);

// Aggregates. The first says whether it changed anything.
bool pushAggregatesBelowJoins(Query& query, Rewriting& rewriting, Estimator& estimator);
void pushAggregatesIntoUnions(Query& query, Rewriting& rewriting, Estimator& estimator);
// Without an estimator it splits them all, and else only the large ones.
void splitDistinctAggregates(Query& query, Rewriting& rewriting, Estimator* estimator);
// For a query of one table: splits those for which that costs nothing, however few the values.
void splitPlainDistinctCounts(Query& query, Rewriting& rewriting);

// The rest.
void pushLimits(Query& query);
void dropUnseenSorts(Query& query);
void computeRepeatsOnce(Query& query, Rewriting& rewriting);
void removeAliases(Query& query);
void pruneUnused(Query& query);

}  // namespace gamay::logical
