// Plans tasks and submits them to the queue: when asked to, and on the ticks of their schedules.
//
// Ticks are not stored. A plan is made from what the table now needs, so one that a change of
// leader skips is made up for by the next, and one that comes twice finds nothing to do.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "cluster/background_loop.h"
#include "controller/controller_context.h"
#include "tasks/cron.h"
#include "tasks/task_type.h"

namespace gamay {

struct TaskRequest {
  TableId table{};
  const TaskType* type = nullptr;
  // For an ad hoc task: all of its settings. It may run beside others of its type.
  std::optional<std::string> settings_json;
  std::string label;  // Ends the task's name. If empty, one is made up.
  // Is given the warnings of a plan with nothing to do, since no task keeps those.
  std::function<void(const std::string&)> warn;
  // With `settings_json`, for a task that its caller has planned.
  std::optional<TaskPlan> plan;
};

// Safe to call from any thread.
class TaskScheduler {
 public:
  // What this controller knows of one type of task on one table.
  struct Timetable {
    std::string settings_json;
    std::optional<Cron> schedule;
    std::optional<WallTime> next_tick;
    std::optional<WallTime> last_tick;
    std::string last_error;  // Why the last tick planned nothing, if it failed.
  };

  // `context` must outlive it.
  explicit TaskScheduler(ControllerContext& context);

  // Returns the task's name, or nothing if there is nothing to do now. Throws a Failure.
  std::optional<std::string> submit(const TaskRequest& request);
  // Empty unless it leads, and the table has such a task.
  std::optional<Timetable> timetableOf(TableId table, const std::string& type) const;

  void requestStop() { loop_.requestStop(); }
  // Also waits for the plan in hand. For the owner's thread.
  void stop() { loop_.stop(); }

 private:
  using Key = std::pair<TableId, std::string>;

  std::optional<std::string> enqueue(TaskRecord task, std::vector<SubtaskPlan> subtasks);
  std::vector<Key> takeDueTicks(const ClusterState& state);
  void runPass();

  ControllerContext& context_;
  std::mutex enqueue_mutex_;
  mutable std::mutex mutex_;
  std::map<Key, Timetable> timetables_;
  BackgroundLoop loop_;
};

}  // namespace gamay
