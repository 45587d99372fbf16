// /tasks: starting tasks, following them, and deleting them. States have the names of Helix's.
#include <absl/strings/str_join.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "common/value_text.h"
#include "controller/leader_forwarding.h"
#include "controller/rest.h"
#include "controller/task_queue.h"
#include "controller/task_scheduler.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

using Phase = SubtaskPhase;

std::vector<std::string_view> typeNames() {
  std::vector<std::string_view> names;
  for (const TaskType* type : taskTypes()) names.push_back(type->name());
  return names;
}

const TaskType& requireType(std::string_view name) {
  const TaskType* type = findTaskType(name);
  if (type == nullptr) {
    fail(ErrorCode::kNotFound, "there is no task type {}; there are: {}", quoteForMessage(name),
         fmt::to_string(fmt::join(typeNames(), ", ")));
  }
  return *type;
}

// Loading files only adds rows, while the other types rewrite or remove them.
Action actionToRun(std::string_view type) {
  return type == "SegmentGenerationAndPushTask" ? Action::kWrite : Action::kManage;
}

// Starting.

HttpResponse scheduleTasks(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const std::string_view type_name = request.queryParameter("taskType").value_or("");
  const std::string_view table_name = request.queryParameter("tableName").value_or("");
  const TaskType* only_type = type_name.empty() ? nullptr : &requireType(type_name);
  std::vector<const TableState*> tables;
  if (table_name.empty()) {
    for (const auto& [name, table] : state->tables) {
      if (request.user->may(Action::kManage, name)) tables.push_back(table.get());
    }
  } else {
    tables = selectTables(*state, table_name, std::nullopt);
  }

  std::map<std::string_view, std::vector<std::string>> names;
  std::vector<std::string> errors;
  for (const TableState* table : tables) {
    const TableDefinition& definition = *table->definition;
    for (const auto& [name, json] : definition.config.task_settings) {
      const TaskType* type = findTaskType(name);
      if (type == nullptr || (only_type != nullptr && type != only_type)) continue;
      std::vector<std::string>& submitted = names[type->name()];
      const Status outcome = catchFailure([&] {
        if (auto task = context.task_scheduler->submit({definition.id, type})) {
          submitted.push_back(*std::move(task));
        }
      });
      if (!outcome.ok()) errors.push_back(outcome.withContext(definition.name).message());
    }
  }
  if (only_type != nullptr && names.try_emplace(only_type->name()).second && !table_name.empty()) {
    errors.push_back(fmt::format("{} has no {} in task.taskTypeConfigsMap", table_name, type_name));
  }
  Json reply = Json::object();
  for (const auto& [type, submitted] : names) reply[type] = absl::StrJoin(submitted, ",");
  reply["generationErrors"] = absl::StrJoin(errors, ",");
  reply["schedulingErrors"] = "";
  return jsonReply(reply);
}

// The table's own settings, with those of the request over them.
std::string adHocSettings(const TableConfig& config, const TaskType& type,
                          const std::map<std::string, std::string>& given) {
  const auto own = config.task_settings.find(std::string(type.name()));
  Json settings =
      own == config.task_settings.end() ? Json::object() : parseJson(own->second, "the settings");
  for (const auto& [key, value] : given) settings[key] = value;
  return settings.dump();
}

// Of a hybrid table's bare name, the halves that are configured for the type, or else both.
std::vector<const TableState*> adHocTables(const ClusterState& state, std::string_view name,
                                           const TaskType& type) {
  const std::vector<const TableState*> halves = selectTables(state, name, std::nullopt);
  std::vector<const TableState*> configured = halves;
  std::erase_if(configured, [&](const TableState* table) {
    return !table->definition->config.task_settings.contains(std::string(type.name()));
  });
  return configured.empty() ? halves : configured;
}

HttpResponse executeTask(ControllerContext& context, const HttpRequest& request) {
  ConfigDocument document(request.body);
  const ConfigNode body = document.root();
  const TaskType& type = requireType(body["taskType"].text());
  const std::string table_name = fullNameIn(request, body["tableName"].text());
  request.user->require(actionToRun(type.name()), table_name);
  const std::string label = body["taskName"].text("");
  if (!label.empty()) failIfError(checkObjectName(label).withContext("taskName"));
  const std::map<std::string, std::string> given = body["taskConfigs"].textMap();
  // A misspelt taskConfigs would run the task with other settings than were meant.
  for (const IgnoredKey& key : document.ignoredKeys()) {
    fail(ErrorCode::kInvalidArgument, "{}: {}", key.path.substr(1), key.reason);
  }

  const auto state = context.editor.read();
  const std::vector<const TableState*> tables = adHocTables(*state, table_name, type);
  // So that a bad request starts nothing on either half.
  for (const TableState* table : tables) {
    const TableDefinition& definition = *table->definition;
    TaskSettings(type, adHocSettings(definition.config, type, given))
        .check(definition.config, definition.schema);
  }
  Json reply = Json::object();
  std::vector<std::string> warnings;
  for (const TableState* table : tables) {
    const TableDefinition& definition = *table->definition;
    const auto warn = [&](const std::string& warning) {
      warnings.push_back(fmt::format("{}: {}", definition.name, warning));
    };
    const bool is_second = table != tables.front() && !label.empty();
    const std::optional<std::string> task = context.task_scheduler->submit(
        {definition.id, &type, adHocSettings(definition.config, type, given),
         is_second ? nameWithType(label, definition.config.type) : label, warn});
    if (task) reply[definition.name] = *task;
  }
  if (reply.empty()) {
    fail(ErrorCode::kInvalidArgument, "{} has nothing to do for table {}{}{}", type.name(),
         table_name, warnings.empty() ? "" : "; ", absl::StrJoin(warnings, "; "));
  }
  if (!warnings.empty()) reply["warnings"] = absl::StrJoin(warnings, "; ");
  return jsonReply(reply);
}

// Following.

std::string_view stateOf(const SubtaskRecord& subtask) {
  constexpr std::array<std::string_view, 6> kNames = {"INIT",      "RUNNING",    "RUNNING",
                                                      "COMPLETED", "TASK_ERROR", "TASK_ABORTED"};
  if (subtask.phase == Phase::kFailed && subtask.has_timed_out) return "TIMED_OUT";
  return kNames.at(static_cast<size_t>(subtask.phase));
}

std::string nameOf(const TaskState& task, const SubtaskRecord& subtask) {
  return fmt::format("{}_{}", task.record.name, subtask.number);
}

std::string timeText(int64_t millis) {
  std::string text;
  appendTimestamp(text, millis);
  return text + " UTC";
}

Json countsOf(const TaskState& task) {
  return {{"total", task.record.subtask_count},
          {"completed", task.count(Phase::kCompleted)},
          {"running", task.count(Phase::kLeased) + task.count(Phase::kStaged)},
          {"waiting", task.count(Phase::kWaiting)},
          {"error", task.count(Phase::kFailed)},
          {"aborted", task.count(Phase::kCancelled)},
          {"unknown", 0}};
}

Json configOf(const TaskState& task, const SubtaskRecord& subtask) {
  Json configs =
      parseJson(ConfigDocument(task.record.settings_json).textWithoutSecrets(), "the settings");
  configs["tableName"] = task.record.table_name;
  std::vector<std::string_view> inputs;
  inputs.reserve(subtask.plan.inputs.size());
  for (const TaskInput& input : subtask.plan.inputs) inputs.push_back(input.segment);
  if (!inputs.empty()) configs["segmentName"] = absl::StrJoin(inputs, ",");
  for (const auto& [key, value] : subtask.plan.details) configs[key] = value;
  return {{"taskType", task.record.type}, {"configs", std::move(configs)}};
}

Json describe(const TaskState& task, const SubtaskRecord& subtask) {
  const bool has_succeeded = subtask.phase == Phase::kStaged || subtask.phase == Phase::kCompleted;
  Json info = {{"taskId", nameOf(task, subtask)},
               {"state", stateOf(subtask)},
               {"attempts", subtask.attempt_count},
               {"participant", subtask.minion},
               {"info", has_succeeded ? subtask.summary : subtask.error}};
  if (has_succeeded && !subtask.error.empty()) info["earlierError"] = subtask.error;
  if (subtask.attempt_count > 0) info["startTime"] = timeText(subtask.started_ms);
  if (subtask.isFinished()) info["finishTime"] = timeText(subtask.changed_ms);
  info["taskConfig"] = configOf(task, subtask);
  return info;
}

// What a route tells of one task.
using View = Json (*)(const TaskState&, const HttpRequest&);

Json stateView(const TaskState& task, const HttpRequest& /*request*/) { return stateNameOf(task); }
Json countsView(const TaskState& task, const HttpRequest& /*request*/) { return countsOf(task); }

Json debugView(const TaskState& task, const HttpRequest& request) {
  const bool lists_all = integerParameter(request, "verbosity").value_or(0) > 0;
  Json subtasks = Json::array();
  for (const auto& [number, subtask] : task.subtasks) {
    const SubtaskRecord& record = subtask->record;
    const bool is_notable = record.attempt_count > 0 && record.phase != Phase::kCompleted &&
                            record.phase != Phase::kCancelled;
    if (lists_all || is_notable) subtasks.push_back(describe(task, record));
  }
  Json info = {{"taskState", stateNameOf(task)},
               {"tableName", task.record.table_name},
               {"triggeredBy", task.record.is_ad_hoc ? "ADHOC_TRIGGER" : "CRON_TRIGGER"},
               {"subtaskCount", countsOf(task)},
               {"startTime", timeText(task.record.created_ms)}};
  if (task.isFinished()) info["finishTime"] = timeText(task.changed_ms);
  info["warnings"] = task.record.warnings;
  info["subtaskInfos"] = std::move(subtasks);
  return info;
}

// An object would look for each key among those before it, and there may be thousands.
template <typename Describe>
Json bySubtask(const TaskState& task, Describe describe_one) {
  Json::object_t object;
  for (const auto& [number, subtask] : task.subtasks) {
    object.emplace_back(nameOf(task, subtask->record), describe_one(subtask->record));
  }
  return object;
}

Json subtaskStatesView(const TaskState& task, const HttpRequest& /*request*/) {
  return bySubtask(task, [](const SubtaskRecord& subtask) { return stateOf(subtask); });
}

Json subtaskConfigsView(const TaskState& task, const HttpRequest& /*request*/) {
  return bySubtask(task, [&](const SubtaskRecord& subtask) { return configOf(task, subtask); });
}

Json configsView(const TaskState& task, const HttpRequest& /*request*/) {
  Json configs = Json::array();
  for (const auto& [number, subtask] : task.subtasks) {
    configs.push_back(configOf(task, subtask->record));
  }
  return configs;
}

std::shared_ptr<const TaskState> selectTask(ControllerContext& context,
                                            const HttpRequest& request) {
  const std::string& name = request.pathParameter("task");
  auto task = context.editor.read()->tasks.find(name);
  if (task == nullptr || !task->isWhole()) {
    fail(ErrorCode::kNotFound, "task {} does not exist, or is no longer kept",
         quoteForMessage(name));
  }
  request.user->require(
      request.method == "DELETE" ? actionToRun(task->record.type) : Action::kDescribe,
      task->record.table_name);
  return task;
}

std::vector<std::shared_ptr<const TaskState>> selectTasks(const ClusterState& state,
                                                          const HttpRequest& request) {
  const std::string& type_name = request.pathParameter("type");
  const TaskType* any = findAnyTaskType(type_name);
  const TaskType& type = any != nullptr ? *any : requireType(type_name);
  std::vector<std::shared_ptr<const TaskState>> tasks;
  for (const auto& [name, task] : state.tasks) {
    if (task->record.type == type.name() && task->isWhole()) tasks.push_back(task);
  }
  std::ranges::stable_sort(tasks, {}, [](const auto& task) { return task->record.created_ms; });
  return tasks;
}

template <View kView>
HttpResponse getTask(ControllerContext& context, const HttpRequest& request) {
  return jsonReply(kView(*selectTask(context, request), request));
}

template <View kView>
HttpResponse getTasksOfType(ControllerContext& context, const HttpRequest& request) {
  Json reply = Json::object();
  for (const auto& task : selectTasks(*context.editor.read(), request)) {
    reply[task->record.name] = kView(*task, request);
  }
  return jsonReply(reply);
}

template <View kView>
HttpResponse getTasksOfTable(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json reply = Json::object();
  for (const TableState* table :
       selectTables(*state, request.pathParameter("table"), std::nullopt)) {
    for (const auto& task : selectTasks(*state, request)) {
      if (task->record.table == table->definition->id) {
        reply[task->record.name] = kView(*task, request);
      }
    }
  }
  return jsonReply(reply);
}

HttpResponse listTypes(ControllerContext& /*context*/, const HttpRequest& /*request*/) {
  return jsonReply(typeNames());
}

HttpResponse listTasks(ControllerContext& context, const HttpRequest& request) {
  Json names = Json::array();
  for (const auto& task : selectTasks(*context.editor.read(), request)) {
    names.push_back(task->record.name);
  }
  return jsonReply(names);
}

// Only the leader keeps the ticks.
HttpResponse getTimetable(ControllerContext& context, const HttpRequest& request) {
  const std::string type(requireType(request.pathParameter("type")).name());
  const auto state = context.editor.read();
  Json reply = Json::array();
  for (const TableState* table :
       selectTables(*state, request.pathParameter("table"), std::nullopt)) {
    const auto timetable = context.task_scheduler->timetableOf(table->definition->id, type);
    if (!timetable) continue;
    const auto text_of = [](std::optional<WallTime> time) {
      return time ? Json(timeText(time->time_since_epoch().count())) : Json();
    };
    reply.push_back({{"tableNameWithType", table->definition->name},
                     {"taskType", type},
                     {"previousFireTime", text_of(timetable->last_tick)},
                     {"nextFireTime", text_of(timetable->next_tick)},
                     {"error", timetable->last_error}});
  }
  return jsonReply(reply);
}

// Deleting.

HttpResponse deleteTask(ControllerContext& context, const HttpRequest& request) {
  const std::string name = selectTask(context, request)->record.name;
  context.task_queue->remove(name);
  return statusReply("Successfully deleted task: " + name);
}

template <bool kOnlyFinished>
HttpResponse deleteTasksOfType(ControllerContext& context, const HttpRequest& request) {
  for (const auto& task : selectTasks(*context.editor.read(), request)) {
    if (!kOnlyFinished || task->isFinished()) context.task_queue->remove(task->record.name);
  }
  return statusReply(fmt::format("Successfully {} tasks for task type: {}",
                                 kOnlyFinished ? "cleaned up" : "deleted",
                                 request.pathParameter("type")));
}

}  // namespace

void addTaskRoutes(Routes& routes) {
  routes.add("POST", "/tasks/schedule", Need::kManage, scheduleTasks);
  routes.add("POST", "/tasks/execute", Need::kWrite, executeTask);

  routes.add("GET", "/tasks/tasktypes", Need::kLogin, listTypes);
  routes.add("GET", "/tasks/{type}/tasks", Need::kMonitor, listTasks);
  routes.add("GET", "/tasks/{type}/taskstates", Need::kMonitor, getTasksOfType<stateView>);
  routes.add("GET", "/tasks/{type}/taskcounts", Need::kMonitor, getTasksOfType<countsView>);
  routes.add("GET", "/tasks/{type}/debug", Need::kMonitor, getTasksOfType<debugView>);
  routes.add("GET", "/tasks/{type}/{table}/state", Need::kDescribe, getTasksOfTable<stateView>);
  routes.add("GET", "/tasks/{type}/{table}/debug", Need::kDescribe, getTasksOfTable<debugView>);
  routes.add("GET", "/tasks/task/{task}/state", Need::kDescribe, getTask<stateView>);
  routes.add("GET", "/tasks/task/{task}/debug", Need::kDescribe, getTask<debugView>);
  routes.add("GET", "/tasks/task/{task}/config", Need::kDescribe, getTask<configsView>);
  routes.add("GET", "/tasks/subtask/{task}/state", Need::kDescribe, getTask<subtaskStatesView>);
  routes.add("GET", "/tasks/subtask/{task}/config", Need::kDescribe, getTask<subtaskConfigsView>);
  routes.add("GET", "/tasks/generator/{table}/{type}/debug", Need::kDescribe,
             onLeader<getTimetable>);

  routes.add("DELETE", "/tasks/task/{task}", Need::kWrite, deleteTask);
  routes.add("DELETE", "/tasks/{type}", Need::kAdmin, deleteTasksOfType<false>);
  routes.add("PUT", "/tasks/{type}/cleanup", Need::kAdmin, deleteTasksOfType<true>);
}

}  // namespace gamay
