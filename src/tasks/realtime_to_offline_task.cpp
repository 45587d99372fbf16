// RealtimeToOfflineSegmentsTask: moves the rows of past buckets to the table's offline half.
//
// It keeps no watermark. Whatever is sealed and old enough moves, so a late event is read from the
// real-time half until a later run takes it.
#include "tasks/merge.h"
#include "tasks/merge_plan.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

MergeSettings readSettings(const ConfigNode& settings, const TableConfig& config,
                           const Schema& schema) {
  return readMergeSettings(settings, "", {std::chrono::days(1), std::chrono::days(2)}, config,
                           schema);
}

const TableDefinition& offlineHalfOf(const ClusterState& state, const TableDefinition& realtime) {
  const std::string name = nameWithType(realtime.config.name, TableType::kOffline);
  const TableState* table = state.findTable(name);
  if (table == nullptr) fail(ErrorCode::kConflict, "there is no {} to move rows to: add it", name);
  const TableDefinition& offline = *table->definition;
  if (offline.config.schema_name != realtime.config.schema_name ||
      offline.schema.find(offline.config.time_column) !=
          realtime.schema.find(realtime.config.time_column)) {
    fail(ErrorCode::kConflict, "{} needs the schemaName and timeColumnName of {}", name,
         realtime.name);
  }
  if (offline.config.is_refresh) {
    fail(ErrorCode::kConflict, "the next load of {} would replace the moved rows: make it APPEND",
         name);
  }
  return offline;
}

class RealtimeToOfflineTask final : public TaskType {
 public:
  std::string_view name() const override { return "RealtimeToOfflineSegmentsTask"; }

  void check(const ConfigNode& settings, const TableConfig& config,
             const Schema& schema) const override {
    if (config.type != TableType::kRealtime) {
      settings.reject("it belongs in the config of the REALTIME table; move it there");
    }
    refuseKeyedTable(settings, config);
    readSettings(settings, config, schema);
    ignoreUnusedAggregations(settings);
  }

  TaskPlan plan(const TaskPlanning& planning) const override {
    const TableDefinition& table = *planning.table.definition;
    offlineHalfOf(planning.state, table);
    const MergeSettings settings = readSettings(planning.settings, table.config, table.schema);
    const int64_t first_open = settings.firstOpenBucket(planning.now);
    TaskPlan plan;
    for (const SegmentList& inputs : groupByBuckets(planning.free_segments, settings, first_open)) {
      plan.subtasks.push_back(planMerge(inputs, first_open));
    }
    return plan;
  }

  SubtaskOutcome run(TaskAttempt& attempt) const override {
    const TableDefinition& table = *attempt.table().definition;
    return mergeInputs(attempt, readSettings(attempt.settings(), table.config, table.schema),
                       {offlineHalfOf(attempt.state(), table), "moved", /*is_moved=*/true},
                       {table, "kept"});
  }
};

}  // namespace

const TaskType& realtimeToOfflineTask() {
  static const RealtimeToOfflineTask kType;
  return kType;
}

}  // namespace gamay
