#include "controller/controller_metrics.h"

#include <absl/strings/ascii.h>

#include "cluster/cluster_view.h"
#include "cluster/task_record.h"
#include "query/relations.h"

namespace gamay {
namespace {

void writeTable(const TableState& table, MetricsWriter& out) {
  const TableTotals totals = totalsOf(table);
  const MetricLabels labels = {{"table", table.definition->name}};
  out.add("gamay_table_segments", "Segments that queries read.", totals.segment_count, labels);
  out.add("gamay_table_unserved_segments", "Segments that no server has.", table.unserved.size(),
          labels);
  out.add("gamay_table_sealed_rows", "Rows in sealed segments.", totals.sealed_row_count, labels);
  out.add("gamay_table_size_bytes", "Of one copy of the sealed segments.", totals.size_bytes,
          labels);
  out.add("gamay_table_paused", "1 while the stream is not to be read.",
          table.definition->pause.is_paused ? 1 : 0, labels);
}

}  // namespace

void writeControllerMetrics(const ClusterMember& member, MetricsWriter& out) {
  const std::shared_ptr<const ClusterState> state = member.view().state();
  const bool leads = state->leader == member.id();
  out.add("gamay_controller_leader", "1 on the leading controller.", leads ? 1 : 0);
  if (!leads) return;
  for (const auto& [id, node] : state->nodes) {
    out.add("gamay_node_live", "0 for a node that has joined, and is not running.",
            state->instances.contains(id) ? 1 : 0,
            {{"node", id}, {"role", absl::AsciiStrToLower(roleName(node->record.role))}});
  }
  for (const auto& [name, table] : state->tables) writeTable(*table, out);
  std::map<std::pair<std::string, std::string>, size_t> task_counts;
  for (const auto& [name, task] : state->tasks) {
    ++task_counts[{task->record.type, std::string(stateNameOf(*task))}];
  }
  for (const auto& [key, count] : task_counts) {
    out.add("gamay_tasks", "The tasks that are still kept.", count,
            {{"task_type", key.first}, {"state", key.second}});
  }
}

}  // namespace gamay
