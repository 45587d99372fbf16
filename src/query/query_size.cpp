#include "query/query_size.h"

#include <algorithm>

namespace gamay {
namespace {

// Costs are in rows that are grouped, joined or sent. So many take some tens of milliseconds.
constexpr double kSmallCostMax = 5e6;
// A row that is only tested or summed, as packed codes.
constexpr double kGlanceCost = 1.0 / 16;

// What each row of the table costs a fragment that reads nothing else.
double rowCostOf(const PlanNode& root, const IndexConfig& indexes) {
  double cost = 1;
  bool is_aggregated = false;
  const PlanNode* node = &root;
  for (; !node->inputs.empty(); node = &node->inputs.front()) {
    if (const auto* aggregate = std::get_if<AggregateNode>(&node->operation)) {
      is_aggregated = true;
      cost = aggregate->keys.empty() ? kGlanceCost : 1;
    } else if (const auto* sort = std::get_if<SortNode>(&node->operation)) {
      cost = sort->limit ? kGlanceCost : 1;
    } else if (const auto* limit = std::get_if<LimitNode>(&node->operation)) {
      cost = limit->count && static_cast<double>(*limit->count) < kSmallCostMax ? 0 : 1;
    }
  }
  const auto* scan = std::get_if<ScanNode>(&node->operation);
  if (scan == nullptr || (is_aggregated && indexes.star_trees)) return 0;
  if (!scan->filter) return scan->outputs.empty() ? 0 : cost;
  const bool may_use_index = !indexes.requests.empty() || indexes.sorted_column;
  return may_use_index ? 0 : std::min(cost, kGlanceCost);
}

double joinedRowsOf(const PlanNode& node) {
  const bool is_join = std::holds_alternative<JoinNode>(node.operation);
  double rows = is_join ? std::max(0.0, node.estimated_rows) : 0;
  for (const PlanNode& input : node.inputs) rows += joinedRowsOf(input);
  return rows;
}

double rowsAfterPruning(const TableScan& scan) {
  double rows = 0;
  for (const uint64_t work : scan.work()) rows += static_cast<double>(work);
  return rows;
}

}  // namespace

bool isEstimatedLarge(const PlannedQuery& query, std::span<const std::vector<TableScan>> scans) {
  if (query.explain == sql::ExplainMode::kPlan) return false;
  const std::vector<Fragment>& fragments = query.plan->fragments;
  const bool is_one_scan =
      fragments.size() == 2 && fragments[1].placement == Placement::kTableServers;
  double cost = 0;
  for (const std::vector<TableScan>& halves : scans) {
    for (const TableScan& scan : halves) {
      const IndexConfig& indexes = scan.table().definition().config.indexes;
      cost += rowsAfterPruning(scan) *
              (is_one_scan ? rowCostOf(fragments[1].root, indexes) : kGlanceCost);
    }
  }
  for (const Fragment& fragment : fragments) cost += joinedRowsOf(fragment.root);
  return cost > kSmallCostMax;
}

}  // namespace gamay
