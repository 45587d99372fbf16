#include "tasks/task_settings.h"

#include <fmt/ranges.h>

#include "common/value_text.h"
#include "table/period.h"
#include "tasks/task_type.h"

namespace gamay {
namespace {

constexpr std::string_view kSettingsPath = "/task/taskTypeConfigsMap";
constexpr int64_t kAttemptsMax = 100;
constexpr std::chrono::milliseconds kTimeoutMax = std::chrono::days(7);

IgnoredKey unknownType(const std::string& type, const std::string& json) {
  std::vector<std::string_view> known;
  for (const TaskType* each : taskTypes()) known.push_back(each->name());
  return {"/" + type, ConfigDocument(json).textWithoutSecrets(),
          fmt::format("it is not run; the types of task are {}", fmt::join(known, ", "))};
}

}  // namespace

TaskSettings::TaskSettings(const TaskType& type, std::string_view json)
    : type_(type),
      document_(fmt::format(R"({{"{}": {}}})", type.name(), json)),
      node_(document_.root()[type.name()]) {}

QueueSettings TaskSettings::readQueueSettings() const {
  QueueSettings settings;
  if (const ConfigNode schedule = node_["schedule"]; schedule.isSet()) {
    settings.schedule = schedule.require(Cron::parse(schedule.text()));
  }
  const auto subtasks_max = static_cast<size_t>(
      node_["tableMaxNumTasks"].integer(1, INT64_MAX, static_cast<int64_t>(settings.subtasks_max)));
  settings.subtasks_max = std::min(subtasks_max, TaskPlan::kSubtasksMax);
  settings.attempts_max = static_cast<uint32_t>(
      node_["maxAttemptsPerTask"].integer(1, kAttemptsMax, settings.attempts_max));
  settings.timeout = std::chrono::milliseconds(
      node_["taskTimeoutMs"].integer(1, kTimeoutMax.count(), settings.timeout.count()));
  settings.minion_tag = node_["minionInstanceTag"].text("");
  return settings;
}

std::vector<IgnoredKey> TaskSettings::check(const TableConfig& config, const Schema& schema) const {
  readQueueSettings();
  type_.check(node_, config, schema);
  return document_.ignoredKeys();
}

void checkTasks(TableConfig& config, const Schema& schema) {
  if (config.task_settings.empty()) return;
  failIfError(checkTableAgainstSchema(config, schema));
  for (const auto& [name, json] : config.task_settings) {
    const TaskType* type = findTaskType(name);
    for (IgnoredKey& key : type != nullptr ? TaskSettings(*type, json).check(config, schema)
                                           : std::vector{unknownType(name, json)}) {
      key.path.insert(0, kSettingsPath);
      config.ignored.push_back(std::move(key));
    }
    if (type == nullptr) continue;
    std::ranges::move(type->ignoredTableKeys(config), std::back_inserter(config.ignored));
  }
}

std::chrono::milliseconds readPeriod(const ConfigNode& node,
                                     std::optional<std::chrono::milliseconds> fallback) {
  if (!node && fallback) return *fallback;
  const std::optional<std::chrono::milliseconds> period = parsePeriod(node.text());
  if (!period) {
    node.reject(fmt::format("{} is not a period; write it as 1d, 12h, 1h30m or 0s",
                            quoteForMessage(node.text())));
  }
  return *period;
}

void refuseKeyedTable(const ConfigNode& settings, const TableConfig& config) {
  if (config.upsert != nullptr) {
    settings.refuse("it cannot run on a table with upserts or deduplication; remove it");
  }
}

}  // namespace gamay
