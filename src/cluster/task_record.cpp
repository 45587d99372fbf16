#include "cluster/task_record.h"

#include <charconv>

#include "cluster/deep_store.h"
#include "cluster/metadata_paths.h"
#include "cluster/wire/record_codec.h"
#include "cluster/wire/task_mappings.h"

namespace gamay {
namespace {

constexpr std::string_view kLeaseMark = ".lease-";

// Padded, so that names sort as their numbers do.
std::string nodeNameOf(uint32_t number) { return fmt::format("{:05}", number); }

uint32_t& countOf(TaskState& task, const SubtaskRecord& subtask) {
  return task.counts.at(static_cast<size_t>(subtask.phase));
}

Status updateSubtask(std::string_view name, const std::optional<MetadataNode>& node,
                     TaskState& task) {
  if (const auto old = task.subtasks.find(name)) {
    --countOf(task, old->record);
    task.size_bytes -= old->size_bytes;
  }
  task.subtasks.erase(name);
  if (!node) return {};
  GAMAY_ASSIGN_OR_RETURN(auto record, decodeRecord<SubtaskRecord>(node->value));
  ++countOf(task, record);
  task.size_bytes += node->value.size();
  task.changed_ms = std::max(task.changed_ms, record.changed_ms);
  task.subtasks.put(std::string(name), std::make_shared<const SubtaskState>(
                                           std::move(record), node->version, node->value.size()));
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

std::string_view TaskState::firstError() const {
  for (const auto& [number, subtask] : subtasks) {
    if (subtask->record.phase == SubtaskPhase::kFailed) return subtask->record.error;
  }
  return {};
}

const TaskState* findLastTask(const ClusterState& state, TableId table, std::string_view type) {
  const TaskState* last = nullptr;
  for (const auto& [name, task] : state.tasks) {
    if (task->record.table != table || task->record.type != type || !task->isWhole()) continue;
    if (last == nullptr || task->record.created_ms > last->record.created_ms) last = task.get();
  }
  return last;
}

std::string_view stateNameOf(const TaskState& task) {
  if (task.isFinished()) {
    return task.count(SubtaskPhase::kCompleted) == task.record.subtask_count ? "COMPLETED"
                                                                             : "FAILED";
  }
  return task.changed_ms == task.record.created_ms &&
                 task.count(SubtaskPhase::kWaiting) == task.record.subtask_count
             ? "NOT_STARTED"
             : "IN_PROGRESS";
}

bool mayLease(const ClusterState& state, const InstanceId& minion, const TaskRecord& task,
              const SubtaskRecord& subtask, int64_t now_ms) {
  if (subtask.phase != SubtaskPhase::kWaiting || subtask.not_before_ms > now_ms) return false;
  const NodeState* node = state.findNode(minion);
  return node != nullptr && state.instances.contains(minion) && node->record.is_enabled &&
         !node->record.is_draining &&
         (task.minion_tag.empty() || node->record.hasTag(task.minion_tag));
}

std::set<LeaseId> liveLeases(const ClusterState& state) {
  std::set<LeaseId> leases;
  for (const auto& [name, task] : state.tasks) {
    if (task->isFinished()) continue;
    for (const auto& [number, subtask] : task->subtasks) {
      const SubtaskRecord& record = subtask->record;
      if (record.phase == SubtaskPhase::kLeased || record.phase == SubtaskPhase::kStaged) {
        leases.insert(record.lease);
      }
    }
  }
  return leases;
}

std::string newLeasedFileName(std::string_view segment, LeaseId lease) {
  constexpr size_t kNameBytesMax = 170;
  return newSegmentFileName(
      fmt::format("{}{}{}", segment.substr(0, kNameBytesMax), kLeaseMark, idText(lease)));
}

std::optional<LeaseId> leaseOfFile(std::string_view file_name) {
  const size_t mark = file_name.rfind(kLeaseMark);
  if (mark == std::string_view::npos) return std::nullopt;
  file_name.remove_prefix(mark + kLeaseMark.size());
  LeaseId lease = 0;
  const std::errc error = std::from_chars(file_name.begin(), file_name.end(), lease, 16).ec;
  return error == std::errc() ? std::optional(lease) : std::nullopt;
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
    if (known == nullptr) task.size_bytes = node->value.size();  // It is never rewritten.
  } else {
    tasks.erase(name);
    return {};
  }
  tasks.put(std::string(name), std::make_shared<const TaskState>(std::move(task)));
  return {};
}

}  // namespace gamay
