#include "controller/upkeep_task.h"

#include "controller/task_queue.h"
#include "controller/task_scheduler.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

constexpr std::chrono::milliseconds kPauseAfterFailure = std::chrono::seconds(30);

}  // namespace

UpkeepTask::UpkeepTask(ControllerContext& context, const ClusterState& state,
                       const TableState& table, const TaskType& type)
    : context_(context),
      state_(state),
      table_(table),
      type_(type),
      last_(findLastTask(state, table.definition->id, type.name())) {}

std::string_view UpkeepTask::error() const { return last_ != nullptr ? last_->firstError() : ""; }

bool UpkeepTask::isDue() const {
  if (isRunning()) return false;
  if (error().empty()) return true;
  // So that work which keeps failing takes little of the minions' time.
  const int64_t pause_ms =
      std::max(kPauseAfterFailure.count(), 4 * (last_->changed_ms - last_->record.created_ms));
  return context_.clock.nowMillis() >= last_->changed_ms + pause_ms;
}

TaskPlan UpkeepTask::plan(const std::string& settings_json,
                          std::vector<const SegmentState*> segments) const {
  const TaskSettings settings(type_, settings_json);
  settings.check(table_.definition->config, table_.definition->schema);
  return type_.plan({.state = state_,
                     .table = table_,
                     .settings = settings.node(),
                     .now = context_.clock.now(),
                     .free_segments = std::move(segments)});
}

bool UpkeepTask::start(std::string settings_json, TaskPlan plan,
                       const LakeNames& lake_tables) const {
  for (SubtaskPlan& subtask : plan.subtasks) {
    for (const std::string& name : lake_tables) subtask.details[kLakeTablesKey] += name + '\n';
  }
  // Without a minion, a task would only grow stale in the queue.
  if (!plan.subtasks.empty() && state_.instancesOf(Role::kMinion).empty())
    fail(ErrorCode::kUnavailable, "no minion is running");
  if (last_ != nullptr) context_.task_queue->remove(last_->record.name);
  return !plan.subtasks.empty() && context_.task_scheduler
                                       ->submit({.table = table_.definition->id,
                                                 .type = &type_,
                                                 .settings_json = std::move(settings_json),
                                                 .plan = std::move(plan)})
                                       .has_value();
}

}  // namespace gamay
