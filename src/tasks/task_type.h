// A type of task: how it is configured, planned on the controller, and run on a minion. Each lives
// in one file of this folder, and is listed in task_types.cpp.
//
// Everything here reports errors by throwing a Failure.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/task_service.h"
#include "common/clock.h"
#include "common/memory_budget.h"
#include "segment/sealed_segment.h"
#include "storage/file_system.h"
#include "storage/read_permissions.h"
#include "table/config_document.h"

namespace gamay {

class ClusterMember;
struct FetchRequest;

// In SubtaskPlan::details: the lake tables that the attempt's state is to have, a name on each
// line.
inline constexpr const char* kLakeTablesKey = "lakeTables";

struct TaskPlanning {
  const ClusterState& state;
  const TableState& table;
  ConfigNode settings;
  WallTime now;
  // tableMaxNumTasks. Further subtasks are dropped, unless the plan is atomic.
  size_t subtasks_max = 0;
  // The table's sealed segments that queries read, and that no swap or unfinished subtask holds.
  std::vector<const SegmentState*> free_segments;
  ClusterMember* member = nullptr;  // For asking servers. Tests may have none.
  ReadPermissions read_permissions;
};

struct TaskPlan {
  static constexpr size_t kSubtasksMax = 10'000;

  std::vector<SubtaskPlan> subtasks;  // None if there is nothing to do.
  bool is_atomic = false;             // See TaskRecord.
  std::vector<std::string> warnings;
};

// The segment must have a file.
TaskInput inputOf(const SegmentState& segment);

// One attempt at a subtask, for one thread at a time.
class TaskAttempt {
 public:
  // Appends a segment to an empty file.
  using WriteSegment = std::function<Result<SegmentInfo>(WritableFile& output)>;

  virtual ~TaskAttempt() = default;

  virtual const Lease& lease() const = 0;
  virtual ConfigNode settings() const = 0;
  // As of the attempt's start, when each input still had its planned file.
  virtual const ClusterState& state() const = 0;
  virtual const TableState& table() const = 0;

  virtual ClusterMember& member() const = 0;
  virtual const Clock& clock() const = 0;
  virtual MemoryBudget& memory() const = 0;
  // For users' files.
  virtual ReadPermissions readPermissions() const { return {}; }

  // Fails with kCancelled once the lease is lost or the minion stops. Call it for each batch,
  // on any thread.
  virtual void checkLease() const = 0;

  // Fetches the file of a segment of state() to the minion's disk, verifies it and maps it.
  virtual std::shared_ptr<const SealedSegment> openOf(const TableState& table,
                                                      const TaskInput& input) = 0;
  std::shared_ptr<const SealedSegment> open(const TaskInput& input) {
    return openOf(table(), input);
  }
  // The same for a segment of a lake table, whose rows stay remote, and how to ask for those.
  virtual PinnedSegment openLake(const TableState& table, const SegmentState& segment) = 0;
  virtual FetchRequest requestFor(std::vector<ColumnId> columns) const = 0;
  // Puts a segment of `table` in the deep store. If no record comes to name it, it is swept away.
  virtual SegmentFile store(const TableDefinition& table, const WriteSegment& write) = 0;
};

// It has no state, so any thread may call it.
class TaskType {
 public:
  virtual ~TaskType() = default;

  // As in taskTypeConfigsMap.
  virtual std::string_view name() const = 0;

  // Reads each key that it honours, and fails for a bad one or a table that it does not suit. Keys
  // that it leaves unread are reported as ignored. Those that all types share are read elsewhere.
  virtual void check(const ConfigNode& settings, const TableConfig& config,
                     const Schema& schema) const = 0;

  // Those of the table's other keys that it would read, but that have no effect.
  virtual std::vector<IgnoredKey> ignoredTableKeys(const TableConfig& /*config*/) const {
    return {};
  }

  // On the leading controller, after check(). It may wait for I/O. Scheduled plans are made only
  // while the table has no unfinished task of this type.
  virtual TaskPlan plan(const TaskPlanning& planning) const = 0;

  // On a minion. A failure of a disk, a peer or the memory budget is retried; a user's mistake is
  // not.
  virtual SubtaskOutcome run(TaskAttempt& attempt) const = 0;
};

// Those that a table config or a request may ask for.
std::span<const TaskType* const> taskTypes();
// Those that only the controller starts, and plans by its own means.
const TaskType& materializedViewTask();
const TaskType& segmentLayoutTask();
const TaskType& sideFileTask();
const TaskType& clusteringTask();

// nullptr if there is none. The second looks among both kinds.
const TaskType* findTaskType(std::string_view name);
const TaskType* findAnyTaskType(std::string_view name);

}  // namespace gamay
