// One kind of work that the controller has minions do on one table by itself, a task at a time.
//
// All that it goes by is in the queue, so a new leader goes on as the last would have: a task that
// has succeeded is removed, and one that has failed stays, to show why, until it is tried again.
#pragma once

#include <string>

#include "cluster/lake_names.h"
#include "controller/controller_context.h"
#include "tasks/task_type.h"

namespace gamay {

// Of one state, which must outlive it. Its functions throw a Failure.
class UpkeepTask {
 public:
  UpkeepTask(ControllerContext& context, const ClusterState& state, const TableState& table,
             const TaskType& type);

  std::pair<TableId, std::string_view> subject() const {
    return {table_.definition->id, type_.name()};
  }
  bool isRunning() const { return last_ != nullptr && !last_->isFinished(); }
  // Empty unless the last has failed.
  std::string_view error() const;
  // Whether none is running, or has failed just now.
  bool isDue() const;

  // What the type would do with these segments.
  TaskPlan plan(const std::string& settings_json, std::vector<const SegmentState*> segments) const;
  // In place of the last. False if the plan has nothing to do. Minions read `lake_tables` first.
  bool start(std::string settings_json, TaskPlan plan, const LakeNames& lake_tables = {}) const;

 private:
  ControllerContext& context_;
  const ClusterState& state_;
  const TableState& table_;
  const TaskType& type_;
  const TaskState* const last_;
};

}  // namespace gamay
