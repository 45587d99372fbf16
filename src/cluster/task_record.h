// The queue of tasks, as the metadata store keeps it. A task is one run of one type on one table.
// Its subtasks are what minions take, one at a time:
//
//   waiting --lease--> leased --report--> staged --served--> completed
//      ^                 |                   |
//      `------retry------+-------------------+--> failed, or cancelled
#pragma once

#include <array>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"

namespace gamay {

struct TaskRecord {
  std::string name;
  std::string type;
  TableId table{};
  std::string table_name;
  std::string settings_json;  // With its secrets.
  bool is_atomic = false;     // What all its subtasks load is committed at once, or not at all.
  bool is_ad_hoc = false;     // It was asked for with settings of its own.
  std::string minion_tag;     // If not empty, only a minion with this tag may take it.
  uint32_t subtask_count = 0;
  uint32_t attempts_max = 0;
  int64_t timeout_ms = 0;  // Of one attempt.
  int64_t created_ms = 0;
  std::vector<std::string> warnings;
};

// A segment as it was when a subtask was planned. The work counts only if it still has this file.
struct TaskInput {
  std::string segment;
  std::string file_name;
};

struct SubtaskPlan {
  static constexpr size_t kInputsMax = 500;
  static constexpr size_t kDetailsBytesMax = 250'000;

  std::vector<TaskInput> inputs;  // Of the task's table. No other subtask has them meanwhile.
  // What else the type needs to do the work. Replies show it, so it must hold no secret.
  std::map<std::string, std::string> details;
};

enum class SubtaskPhase : uint8_t {
  kWaiting = 0,
  kLeased = 1,
  kStaged = 2,  // Its files are recorded, and count once servers have them.
  kCompleted = 3,
  kFailed = 4,
  kCancelled = 5,
};

// Names one attempt at a subtask. None is used twice.
using LeaseId = uint64_t;

struct SubtaskRecord {
  uint32_t number = 0;
  SubtaskPlan plan;
  SubtaskPhase phase = SubtaskPhase::kWaiting;
  uint32_t attempt_count = 0;
  // Of the last attempt.
  InstanceId minion;
  LeaseId lease = 0;
  int64_t started_ms = 0;

  int64_t changed_ms = 0;
  int64_t not_before_ms = 0;  // While it waits for a retry.
  std::string error;          // Why the last attempt failed.
  bool has_timed_out = false;
  std::string summary;  // What it did, for people.

  // While it is staged.
  std::vector<TableId> swapped_tables;  // Those that have a record of its swap.
  std::vector<SegmentRecord> loaded;    // See SubtaskOutcome.

  bool isFinished() const { return phase >= SubtaskPhase::kCompleted; }
};

struct SubtaskState {
  SubtaskRecord record;
  NodeVersion version = 0;
  size_t size_bytes = 0;  // As stored.
};

struct TaskState {
  TaskRecord record;
  NodeVersion version = 0;
  SharedMap<SubtaskState> subtasks;  // In the order of their numbers.
  std::array<uint32_t, 6> counts{};  // By phase.
  size_t size_bytes = 0;
  int64_t changed_ms = 0;  // When a subtask last did.

  uint32_t count(SubtaskPhase phase) const { return counts.at(static_cast<size_t>(phase)); }
  // A task takes several commits to submit or to delete. It counts only while it is whole.
  bool isWhole() const { return subtasks.size() == record.subtask_count; }
  bool isFinished() const;
  const SubtaskState* findSubtask(uint32_t number) const;
  // Empty unless a subtask has failed for good.
  std::string_view firstError() const;
};

// The newest that is whole. nullptr if the table has none of that type.
const TaskState* findLastTask(const ClusterState& state, TableId table, std::string_view type);

// Under Helix's names: NOT_STARTED, IN_PROGRESS, COMPLETED or FAILED.
std::string_view stateNameOf(const TaskState& task);

// Whether the minion may take the subtask at that time.
bool mayLease(const ClusterState& state, const InstanceId& minion, const TaskRecord& task,
              const SubtaskRecord& subtask, int64_t now_ms);
// Those of the attempts whose work may yet be applied.
std::set<LeaseId> liveLeases(const ClusterState& state);

// As newSegmentFileName(), for a file that is not to be swept away while the lease is live.
std::string newLeasedFileName(std::string_view segment, LeaseId lease);
std::optional<LeaseId> leaseOfFile(std::string_view file_name);

std::string taskPath(std::string_view task);
std::string subtaskPath(std::string_view task, uint32_t number);

// For StateBuilder. `parts` are those of a path under /tasks, and `node` is what it now holds.
Status updateTasks(std::span<const std::string_view> parts, const std::optional<MetadataNode>& node,
                   SharedMap<TaskState>& tasks);

}  // namespace gamay
