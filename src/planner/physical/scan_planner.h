// Plans the scans of a query, with the filters that stand directly above them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "planner/physical/plan_draft.h"

namespace gamay::physical {

// Whether it is a Scan under any number of Filters.
bool isFilteredScan(const logical::Relation& relation);

class ScanPlanner {
 public:
  // Gives a column of its own to each call in `query` that an index may answer without the values.
  ScanPlanner(logical::Query& query, const Catalog& catalog, PlanDraft& draft);

  // Where a scan runs unless it is asked to be whole. The coordinator if the query has none.
  Placement placement() const { return placement_; }
  uint32_t workerCount() const { return layout_.worker_count; }
  bool isOnEveryWorker(const logical::Scan& scan) const {
    return layoutOf(scan).is_on_every_worker;
  }

  // `relation` is a filtered scan.
  Stream plan(logical::Relation& relation, const VariableSet& needed, bool is_whole);

 private:
  void isolateSoleUses(logical::Relation& relation);
  void isolateSoleUses(Expr& expr, logical::Scan& scan);
  TableLayout::Table layoutOf(const logical::Scan& scan) const;
  ScanColumn describe(const logical::Scan& scan, const logical::Scan::Column& read) const;
  void noteOrigins(const logical::Scan& scan, Stream& stream) const;

  PlanDraft& draft_;
  std::vector<std::string> tables_;
  TableLayout layout_;
  Placement placement_ = Placement::kCoordinator;
  std::map<uint32_t, Expr> sole_uses_;  // By variable.
};

}  // namespace gamay::physical
