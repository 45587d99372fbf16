// ORDER BY with a limit, straight over a scan. Only the keys and the rows' addresses are sorted.
// The other columns are then read for the few rows that are left.
#pragma once

#include <memory>
#include <vector>

#include "exec/scan/scan.h"
#include "exec/sort/sort.h"

namespace gamay {

// Makes the parts of two pipelines: scan, keys, sort; and sort, fetch, any projection. It must
// outlive them, and its arguments must outlive it.
class TopScan {
 public:
  // The scan under `sort`, or under a projection under it. nullptr if this way does not suit.
  static const ScanNode* scanUnder(const PlanNode& sort);

  // `scan` must have no source yet.
  TopScan(const PlanNode& sort, Scan& scan, const QueryContext& context);
  TopScan(const TopScan&) = delete;
  TopScan& operator=(const TopScan&) = delete;

  std::unique_ptr<Operator> makeKeys(Operator& next) const;
  std::unique_ptr<Breaker> takeSort() { return std::move(sort_); }
  // Yields the scan's outputs, in the order of the sort.
  std::unique_ptr<Operator> makeFetch(Operator& next) const;

 private:
  Scan& scan_;
  const QueryContext& context_;
  std::span<const Type> output_types_;
  ProjectNode keys_;
  std::vector<Type> key_types_;
  SortNode order_;
  std::unique_ptr<Sorting> sort_;
};

}  // namespace gamay
