#include "cluster/task_record.h"

#include "cluster/metadata_paths.h"
#include "cluster/wire/record_codec.h"
#include "cluster/wire/task_mappings.h"

namespace gamay {
namespace {

// Padded, so that names sort as their numbers do.
std::string nodeNameOf(uint32_t number) { return fmt::format("{:05}", number); }

uint32_t& countOf(TaskState& task, const SubtaskRecord& subtask) {
  return task.counts.at(static_cast<size_t>(subtask.phase));
}

Status updateSubtask(std::string_view name, const std::optional<MetadataNode>& node,
                     TaskState& task) {
  if (const auto old = task.subtasks.find(name)) --countOf(task, old->record);
  task.subtasks.erase(name);
  if (!node) return {};
  GAMAY_ASSIGN_OR_RETURN(auto record, decodeRecord<SubtaskRecord>(node->value));
  ++countOf(task, record);
  task.subtasks.put(std::string(name),
                    std::make_shared<const SubtaskState>(std::move(record), node->version));
  return {};
}

}  // namespace

GAMAY_RECORD_CODEC(TaskRecord);
GAMAY_RECORD_CODEC(SubtaskRecord);

bool TaskState::isFinished() const {
  return count(SubtaskPhase::kWaiting) + count(SubtaskPhase::kLeased) +
             count(SubtaskPhase::kStaged) ==
         0;
}

const SubtaskState* TaskState::findSubtask(uint32_t number) const {
  return subtasks.find(nodeNameOf(number)).get();
}

std::string taskPath(std::string_view task) { return paths::child(paths::kTasks, task); }

std::string subtaskPath(std::string_view task, uint32_t number) {
  return paths::child(taskPath(task), nodeNameOf(number));
}

// Changes come in the order of their paths, so a task's own comes before those of its subtasks.
Status updateTasks(std::span<const std::string_view> parts, const std::optional<MetadataNode>& node,
                   SharedMap<TaskState>& tasks) {
  const std::string_view name = parts[1];
  const std::shared_ptr<const TaskState> known = tasks.find(name);
  TaskState task = known != nullptr ? *known : TaskState();
  if (parts.size() > 2) {
    if (known == nullptr) return {};
    GAMAY_RETURN_IF_ERROR(updateSubtask(parts[2], node, task));
  } else if (node) {
    GAMAY_ASSIGN_OR_RETURN(task.record, decodeRecord<TaskRecord>(node->value));
    task.version = node->version;
  } else {
    tasks.erase(name);
    return {};
  }
  tasks.put(std::string(name), std::make_shared<const TaskState>(std::move(task)));
  return {};
}

}  // namespace gamay
