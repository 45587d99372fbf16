#include "controller/task_scheduler.h"

#include "cluster/cluster_view.h"
#include "common/log.h"
#include "controller/batched_edits.h"
#include "controller/task_steps.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

constexpr std::chrono::milliseconds kPassPeriod(500);
constexpr size_t kWarningsMax = 100;
constexpr size_t kWarningBytesMax = 1000;
constexpr size_t kPlanBytesMax = size_t{32} << 20;

const std::string& settingsOf(const TableDefinition& table, const TaskType& type) {
  const auto found = table.config.task_settings.find(std::string(type.name()));
  if (found == table.config.task_settings.end()) {
    fail(ErrorCode::kInvalidArgument, "{} has no {} in task.taskTypeConfigsMap: add it there",
         table.name, type.name());
  }
  return found->second;
}

size_t sizeOf(const SubtaskPlan& subtask) {
  size_t bytes = 0;
  for (const auto& [key, value] : subtask.details) bytes += key.size() + value.size();
  if (bytes > SubtaskPlan::kDetailsBytesMax || subtask.inputs.size() > SubtaskPlan::kInputsMax) {
    fail(ErrorCode::kInternal, "a subtask was planned that is too large to store");
  }
  for (const TaskInput& input : subtask.inputs) {
    bytes += input.segment.size() + input.file_name.size();
  }
  return bytes;
}

void applyBounds(TaskPlan& plan, size_t subtasks_max) {
  const size_t count_max =
      std::min(plan.subtasks.size(), plan.is_atomic ? TaskPlan::kSubtasksMax : subtasks_max);
  size_t count = 0;
  for (size_t bytes = 0; count < count_max && bytes < kPlanBytesMax; ++count) {
    bytes += sizeOf(plan.subtasks[count]);
  }
  plan.warnings.resize(std::min(plan.warnings.size(), kWarningsMax));
  for (std::string& warning : plan.warnings) warning = warning.substr(0, kWarningBytesMax);
  if (count == plan.subtasks.size()) return;
  if (plan.is_atomic) {
    fail(ErrorCode::kInvalidArgument, "the task has {} parts, and at most {} fit: divide it",
         plan.subtasks.size(), count);
  }
  plan.warnings.push_back(
      fmt::format("{} further subtasks are left for the next run; see "
                  "tableMaxNumTasks",
                  plan.subtasks.size() - count));
  plan.subtasks.resize(count);
}

TaskScheduler::Timetable newTimetable(const TaskType& type, const std::string& settings_json,
                                      WallTime now) {
  TaskScheduler::Timetable timetable{settings_json};
  // An earlier version stored these settings unread.
  timetable.last_error = catchFailure([&] {
                           timetable.schedule =
                               TaskSettings(type, settings_json).readQueueSettings().schedule;
                         }).message();
  if (!timetable.last_error.empty())
    logWarning("a task is not scheduled: {}", timetable.last_error);
  if (timetable.schedule) timetable.next_tick = timetable.schedule->nextAfter(now);
  return timetable;
}

}  // namespace

TaskScheduler::TaskScheduler(ControllerContext& context) : context_(context) {
  loop_.start(kPassPeriod, [this] { runPass(); });
}

std::optional<std::string> TaskScheduler::submit(const TaskRequest& request) {
  const TaskType& type = *request.type;
  const std::shared_ptr<const ClusterState> state = context_.editor.read();
  const TableState& table = requireTable(*state, request.table);
  const TableDefinition& definition = *table.definition;
  const bool is_ad_hoc = request.settings_json.has_value();
  if (!is_ad_hoc && findUnfinishedTask(*state, request.table, type.name()) != nullptr) return {};

  const std::string& json = is_ad_hoc ? *request.settings_json : settingsOf(definition, type);
  const TaskSettings settings(type, json);
  const std::vector<IgnoredKey> ignored = settings.check(definition.config, definition.schema);
  const QueueSettings queue = settings.readQueueSettings();
  TaskPlan plan = request.plan ? *request.plan
                               : type.plan({.state = *state,
                                            .table = table,
                                            .settings = settings.node(),
                                            .now = context_.clock.now(),
                                            .subtasks_max = queue.subtasks_max,
                                            .free_segments = freeSegments(*state, table),
                                            .member = &context_.member,
                                            .read_permissions = context_.read_permissions});
  if (is_ad_hoc && !request.plan) {
    for (const IgnoredKey& key : ignored) {
      plan.warnings.push_back(fmt::format("{} is ignored: {}", key.path.substr(1), key.reason));
    }
  }
  applyBounds(plan, queue.subtasks_max);
  if (plan.subtasks.empty() && request.warn) std::ranges::for_each(plan.warnings, request.warn);

  const int64_t now_ms = context_.clock.nowMillis();
  const std::string label =
      request.label.empty() ? fmt::format("{}_{}", idText(randomId()), now_ms) : request.label;
  return enqueue({.name = fmt::format("Task_{}_{}", type.name(), label),
                  .type = std::string(type.name()),
                  .table = request.table,
                  .table_name = definition.name,
                  .settings_json = json,
                  .is_atomic = plan.is_atomic,
                  .is_ad_hoc = is_ad_hoc,
                  .minion_tag = context_.is_standalone ? "" : queue.minion_tag,
                  .attempts_max = queue.attempts_max,
                  .timeout_ms = queue.timeout.count(),
                  .created_ms = now_ms,
                  .warnings = std::move(plan.warnings)},
                 std::move(plan.subtasks));
}

// Plans are made side by side, so another may have taken the same work meanwhile.
std::optional<std::string> TaskScheduler::enqueue(TaskRecord task,
                                                  std::vector<SubtaskPlan> subtasks) {
  if (subtasks.empty()) return {};
  const std::scoped_lock lock(enqueue_mutex_);
  const std::shared_ptr<const ClusterState> state = context_.editor.read();
  if (!task.is_ad_hoc && findUnfinishedTask(*state, task.table, task.type) != nullptr) return {};
  const std::set<std::string_view> held = heldSegments(*state, task.table);
  const size_t taken_count = std::erase_if(subtasks, [&](const SubtaskPlan& subtask) {
    return std::ranges::any_of(
        subtask.inputs, [&](const TaskInput& input) { return held.contains(input.segment); });
  });
  if (taken_count > 0 && (task.is_atomic || task.is_ad_hoc)) {
    fail(ErrorCode::kConflict, "another task has just taken some of the segments: try again");
  }
  if (subtasks.empty()) return {};

  task.subtask_count = static_cast<uint32_t>(subtasks.size());
  context_.editor.edit([&](const ClusterState& current, Transaction& transaction) {
    openTask(current, transaction, task);
  });
  editEach(context_.editor, subtasks.size(),
           [&](const ClusterState& /*state*/, Transaction& transaction, size_t i) {
             addSubtask(transaction, task, static_cast<uint32_t>(i), subtasks[i]);
           });
  logInfo("{} has {} subtasks for {}", task.name, task.subtask_count, task.table_name);
  return task.name;
}

std::optional<TaskScheduler::Timetable> TaskScheduler::timetableOf(TableId table,
                                                                   const std::string& type) const {
  const std::scoped_lock lock(mutex_);
  const auto found = timetables_.find({table, type});
  return found == timetables_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<TaskScheduler::Key> TaskScheduler::takeDueTicks(const ClusterState& state) {
  const WallTime now = context_.clock.now();
  const std::scoped_lock lock(mutex_);
  std::map<Key, Timetable> earlier = std::exchange(timetables_, {});
  std::vector<Key> due;
  if (!context_.editor.leads(state)) return due;
  for (const auto& [name, table] : state.tables) {
    for (const auto& [type_name, json] : table->definition->config.task_settings) {
      const TaskType* type = findTaskType(type_name);
      if (type == nullptr) continue;
      const Key key(table->definition->id, type_name);
      Timetable& timetable = timetables_[key] = std::move(earlier[key]);
      if (timetable.settings_json != json) timetable = newTimetable(*type, json, now);
      if (!timetable.next_tick || *timetable.next_tick > now) continue;
      timetable.last_tick = std::exchange(timetable.next_tick, timetable.schedule->nextAfter(now));
      due.push_back(key);
    }
  }
  return due;
}

void TaskScheduler::runPass() {
  const std::shared_ptr<const ClusterState> state = context_.member.view().state();
  for (const Key& key : takeDueTicks(*state)) {
    const Status outcome = catchFailure([&] { submit({key.first, findTaskType(key.second)}); });
    const std::scoped_lock lock(mutex_);
    std::string& last_error = timetables_.at(key).last_error;
    if (!outcome.ok() && outcome.message() != last_error) {
      logWarning("cannot plan {} for {}: {}", key.second,
                 state->findTable(key.first)->definition->name, outcome.message());
    }
    last_error = outcome.message();
  }
}

}  // namespace gamay
