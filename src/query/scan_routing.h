// From a table's route to one query's: the halves that it reads, less the segments that it prunes.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "planner/planner.h"
#include "query/routing.h"

namespace gamay {

// The rows that a query reads of one table, or of one half of a hybrid table.
class TableScan {
 public:
  // `table` and `choice` must outlive it. With `prunes`, it leaves out what the fragment's filter
  // rules out.
  TableScan(const TableRoute& table, const std::shared_ptr<const Plan>& plan, size_t fragment,
            std::span<const Value> parameters, bool prunes, Origin origin = Origin::kAny,
            const SegmentChoice* choice = nullptr);
  // The same for `node`, which is one of the plan's scans.
  TableScan(const TableRoute& table, std::shared_ptr<const Plan> plan, const ScanNode& node,
            std::span<const Value> parameters, bool prunes, Origin origin,
            const SegmentChoice* choice = nullptr);
  // All of the table, with no plan.
  explicit TableScan(const TableRoute& table) : table_(&table) {}

  const TableRoute& table() const { return *table_; }
  // The query's own or, for a hybrid table, that of one half.
  const std::shared_ptr<const Plan>& plan() const { return plan_; }
  const ScanNode& node() const { return *node_; }
  uint64_t prunedCount() const { return pruned_count_; }

  // By lot, in rows.
  const std::vector<uint64_t>& work() const { return pruned_ ? kept_work_ : table_->work(); }
  Demand demandOf(LotId lot) const { return {lot, work()[lot], table_->replicasOf(lot)}; }
  // For each lot in which it has something to read.
  std::vector<Demand> demands() const;

  // Whether it has something to read, and one server alone has any of that.
  bool hasSoleServer() const;
  // `plan` has the same scan as the present one.
  void replacePlan(std::shared_ptr<const Plan> plan, size_t fragment);

  // What to ask the server of each share for.
  std::vector<std::shared_ptr<const ScanRoute>> routesOf(std::span<const Share> shares) const;
  // No server knows a lake table's segments by name, so a route must say what they are.
  void describeLakeFiles(ScanRoute& route) const;
  std::vector<const SegmentState*> segmentsOf(std::span<const LotId> lots) const;
  std::vector<RoutedSegment> sealedSegments() const;

 private:
  template <typename Visit>
  void forEachSealed(Visit visit) const;
  void addTail(const TailRoute& tail, ScanRoute& route) const;

  const TableRoute* table_;
  std::shared_ptr<const Plan> plan_;
  const ScanNode* node_ = nullptr;
  const SegmentChoice* choice_ = nullptr;
  bool pruned_ = false;  // If not, the next two are empty, and the table's own stand for them.
  std::vector<RoutedSegment> kept_;
  std::vector<uint64_t> kept_work_;
  uint64_t pruned_count_ = 0;  // Of the segments of its origin.
};

struct FragmentRoute {
  std::vector<TableScan> scans;            // They point into the snapshot.
  const TimeBoundary* boundary = nullptr;  // So does this, if one applied.
};

// The scan of a fragment that runs on a table's servers.
const ScanNode& scanOf(const Fragment& fragment);

// `named` must have no error. May add to the query's parameters. With `hidden_half`, a hybrid table
// gives only the rows of that half which its boundary hides.
FragmentRoute routeFragment(const NamedRoute& named, PlannedQuery& query, size_t fragment,
                            std::optional<TableType> hidden_half = std::nullopt);

// The same for each of the plan's fragments. Where workers scan a hybrid table, it changes the
// query's plan to have a union of a scan for each half; and where one server has all that a
// scattered scan reads, to have that server do the rest too.
std::vector<FragmentRoute> routePlan(const RoutingSnapshot& routing, PlannedQuery& query,
                                     std::optional<TableType> hidden_half = std::nullopt);

}  // namespace gamay
