// Supplies the columns that a segment was made without, but that follow from those that it has:
// derived columns, and the hidden ones of timestamp indexes. Each is computed as it is read.
#pragma once

#include <memory>
#include <vector>

#include "cluster/cluster_state.h"
#include "common/clock.h"
#include "ingest/transform_plan.h"
#include "planner/plan.h"
#include "segment/segment.h"

namespace gamay {

class DeriverPool;
struct FetchRequest;

// Of one definition of a table. Safe to call from any thread. What it gives keeps it alive.
class ComputedColumns : public std::enable_shared_from_this<ComputedColumns> {
 public:
  // `clock` must outlive it.
  ComputedColumns(std::shared_ptr<const TableDefinition> table, const Clock& clock);
  ~ComputedColumns();

  const TableDefinition& table() const { return *table_; }

  // Those that the plan scans. kUnavailable if it was made for a newer schema.
  Status addTo(std::span<PinnedSegment> segments, const PlanNode& plan) const;
  // With every column of the schema. One that cannot be computed is all nulls.
  std::shared_ptr<const Segment> complete(const PinnedSegment& segment) const;

 private:
  class ExtendedSegment;

  // Those that computing `columns` may read.
  void addInputs(std::span<const ScanColumn> columns, FetchRequest& request) const;

  const std::shared_ptr<const TableDefinition> table_;
  const TransformPlan plan_;
  // For each column of the schema.
  std::vector<ScanColumn> specs_;
  std::vector<std::unique_ptr<DeriverPool>> derivers_;  // nullptr unless it can be computed.
};

}  // namespace gamay
