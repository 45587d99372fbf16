// One entry of a table's taskTypeConfigsMap. Everything here throws a Failure that names the key.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/config_document.h"
#include "table/table_config.h"
#include "tasks/cron.h"

namespace gamay {

class TaskType;

// The keys that all types share.
struct QueueSettings {
  std::optional<Cron> schedule;
  size_t subtasks_max = 1000;
  uint32_t attempts_max = 5;
  std::chrono::milliseconds timeout = std::chrono::hours(1);
  std::string minion_tag;
};

class TaskSettings {
 public:
  // `json` is an object. `type` must outlive it.
  TaskSettings(const TaskType& type, std::string_view json);

  ConfigNode node() const { return node_; }
  QueueSettings readQueueSettings() const;
  // Reads all of them, and returns those that have no effect.
  std::vector<IgnoredKey> check(const TableConfig& config, const Schema& schema) const;

 private:
  const TaskType& type_;
  ConfigDocument document_;
  ConfigNode node_;
};

// For a config that is about to be stored. Adds to its ignored keys.
void checkTasks(TableConfig& config, const Schema& schema);

// For the types' own keys.

// "1d", "12h" or "1h30m". Without a fallback, the key is required.
std::chrono::milliseconds readPeriod(const ConfigNode& node,
                                     std::optional<std::chrono::milliseconds> fallback = {});
// Refuses a table whose servers keep its rows' keys, which would be wrong once rows moved or went.
void refuseKeyedTable(const ConfigNode& settings, const TableConfig& config);

}  // namespace gamay
