// Estimates rows and distinct values from the statistics of tables (docs/optimizer.md).
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "planner/cost/estimate.h"
#include "planner/logical/relation.h"

namespace gamay {

class ExprBuilder;
class Sampler;

// For one query and one thread. It asks for a table's statistics once, on first meeting a scan of
// it, and remembers what samples have shown, so all the rules should share one. The query may
// change between calls. The arguments must outlive it.
class Estimator {
 public:
  Estimator(const logical::Query& query, const ExprBuilder& builder, const Catalog& catalog);
  Estimator(const Estimator&) = delete;
  Estimator& operator=(const Estimator&) = delete;
  ~Estimator();

  // Each of these two walks all of `relation`.
  Estimate estimate(const logical::Relation& relation);
  double rowsOf(const logical::Relation& relation) { return estimate(relation).rows; }
  // One step of that walk, given the estimates of the relation's inputs.
  Estimate derive(const logical::Relation& relation, std::vector<Estimate> inputs);
  // For derive(), in place of what it would work out for Query::shared[index].
  void noteShared(uint32_t index, Estimate estimate);

  // The rows that a relation with this key was seen to give, if its estimate was far off.
  std::optional<double> observed(uint64_t key) const;
  void correct(Estimate& estimate, uint64_t key) const;

  // The number of groups that these keys make.
  double distinctCount(const Estimate& input, std::span<const Expr> keys);
  // The share of rows for which all the conditions are true.
  double selectivity(const Estimate& input, std::span<const Expr> conditions);
  ValueEstimate valuesOf(const Estimate& input, const Expr& expr);

 private:
  class Step;

  Estimate walk(const logical::Relation& relation);
  Sampler& sampler();

  const logical::Query& query_;
  const Catalog& catalog_;
  const ExprBuilder& builder_;
  std::unique_ptr<Sampler> sampler_;  // Made when first needed.
  std::map<std::string, std::shared_ptr<const TableStatistics>> statistics_;
  std::map<uint32_t, Estimate> shared_;
};

// Fills Relation::estimated_rows throughout the query.
void estimateRows(logical::Query& query, Estimator& estimator);

}  // namespace gamay
