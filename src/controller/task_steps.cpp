#include "controller/task_steps.h"

#include <algorithm>

#include "cluster/deleted_data.h"
#include "controller/batched_edits.h"
#include "controller/controller_context.h"
#include "controller/segment_swap.h"
#include "controller/task_outcomes.h"

namespace gamay {
namespace {

using std::chrono::milliseconds;
using Phase = SubtaskPhase;

constexpr milliseconds kFirstRetryDelay = std::chrono::seconds(1);
constexpr milliseconds kRetryDelayMax = std::chrono::minutes(5);
constexpr milliseconds kServingWaitMax = std::chrono::minutes(10);
constexpr size_t kTextBytesMax = 2000;

// Every node holds the queue in memory, so all of it has a bound, and its history a lower one.
constexpr size_t kTasksMax = 2000;
constexpr size_t kQueueBytesMax = size_t{64} << 20;
constexpr size_t kFinishedTasksMax = 200;
constexpr size_t kFinishedBytesMax = size_t{16} << 20;
constexpr milliseconds kFinishedKeptMax = std::chrono::days(7);
// For whoever follows a task to see its end. No submission takes this long.
constexpr milliseconds kKeptMin = std::chrono::minutes(2);

void write(Transaction& transaction, const TaskState& task, const SubtaskState& current,
           SubtaskRecord next, WallTime now) {
  next.changed_ms = millisOf(now);
  if (next.phase != Phase::kStaged) next.loaded.clear();
  transaction.set(subtaskPath(task.record.name, next.number), encodeRecord(next), current.version);
}

void moveTo(Phase phase, Transaction& transaction, const TaskState& task,
            const SubtaskState& subtask, WallTime now) {
  SubtaskRecord next = subtask.record;
  next.phase = phase;
  write(transaction, task, subtask, std::move(next), now);
}

milliseconds retryDelay(uint32_t attempt_count) {
  return std::min(kFirstRetryDelay * (1 << (2 * std::min(attempt_count - 1, 5U))), kRetryDelayMax);
}

void failAttempt(Transaction& transaction, const TaskState& task, const SubtaskState& subtask,
                 const Status& cause, bool may_retry, WallTime now) {
  SubtaskRecord next = subtask.record;
  const bool is_retried = may_retry && next.attempt_count < task.record.attempts_max;
  next.phase = is_retried ? Phase::kWaiting : Phase::kFailed;
  next.not_before_ms = millisOf(now + retryDelay(next.attempt_count));
  next.error = cause.message().substr(0, kTextBytesMax);
  next.has_timed_out = cause.code() == ErrorCode::kTimeout;
  next.summary.clear();
  write(transaction, task, subtask, std::move(next), now);
}

bool isLoad(const TaskState& task, const SubtaskRecord& subtask) {
  return task.record.is_atomic || !subtask.loaded.empty();
}

bool isDoomed(const TaskState& task) {
  return task.record.is_atomic && task.count(Phase::kFailed) > 0;
}

void advanceLeased(const ClusterState& state, Transaction& transaction, const TaskState& task,
                   const SubtaskState& subtask, WallTime now) {
  const SubtaskRecord& record = subtask.record;
  Status cause;
  if (!state.instances.contains(record.minion)) {
    cause = makeError(ErrorCode::kUnavailable, "{} has left the cluster", record.minion);
  } else if (millisOf(now) - record.started_ms > task.record.timeout_ms) {
    cause = makeError(ErrorCode::kTimeout, "it took longer than taskTimeoutMs, which is {}",
                      task.record.timeout_ms);
  }
  if (!cause.ok()) failAttempt(transaction, task, subtask, cause, /*may_retry=*/true, now);
}

void advanceStaged(const ClusterState& state, Transaction& transaction, const TaskState& task,
                   const SubtaskState& subtask, WallTime now) {
  const Status served = checkOutcomeIsServed(state, task.record, subtask.record);
  if (served.ok()) {
    completeOutcome(state, transaction, subtask.record, now);
    moveTo(Phase::kCompleted, transaction, task, subtask, now);
  } else if (served.code() != ErrorCode::kUnavailable ||
             subtask.record.changed_ms < millisOf(now - kServingWaitMax)) {
    failAttempt(transaction, task, subtask, served, /*may_retry=*/true, now);
  }
}

void advanceTask(const ClusterState& state, Transaction& transaction, const TaskState& task,
                 WallTime now) {
  const bool is_committed = task.record.is_atomic && task.count(Phase::kCompleted) > 0;
  for (const auto& [number, subtask] : task.subtasks) {
    const SubtaskRecord& record = subtask->record;
    if (record.isFinished()) continue;
    if (isFull(transaction)) return;
    if (is_committed || isDoomed(task)) {
      moveTo(is_committed ? Phase::kCompleted : Phase::kCancelled, transaction, task, *subtask,
             now);
    } else if (record.phase == Phase::kLeased) {
      advanceLeased(state, transaction, task, *subtask, now);
    } else if (record.phase == Phase::kStaged && !isLoad(task, record)) {
      advanceStaged(state, transaction, task, *subtask, now);
    }
  }
}

// An attempt may have failed, its task been deleted, or the metadata been restored without it.
void revertAbandonedSwaps(const ClusterState& state, Transaction& transaction, WallTime now) {
  std::optional<std::set<std::string>> live_ids;
  for (const auto& [name, table] : state.tables) {
    for (const auto& [id, swap] : table->swaps) {
      if (swap->record.task.empty() || swap->record.state != SwapState::kInProgress) continue;
      if (!live_ids) {
        live_ids.emplace();
        for (const LeaseId lease : liveLeases(state)) live_ids->insert(swapIdOf(lease));
      }
      if (isFull(transaction)) return;
      if (!live_ids->contains(id)) revertSwap(transaction, *table, id, /*is_forced=*/true, now);
    }
  }
}

const TaskState* findTaskToDrop(const ClusterState& state, WallTime now) {
  const TaskState* oldest = nullptr;
  size_t finished_count = 0;
  size_t finished_bytes = 0;
  for (const auto& [name, task] : state.tasks) {
    if (state.findTable(task->record.table) == nullptr) return task.get();
    if (!task->isWhole()) {
      if (task->record.created_ms < millisOf(now - kKeptMin)) return task.get();
    } else if (task->isFinished()) {
      ++finished_count;
      finished_bytes += task->size_bytes;
      if (oldest == nullptr || task->changed_ms < oldest->changed_ms) oldest = task.get();
    }
  }
  const bool is_crowded = finished_count > kFinishedTasksMax || finished_bytes > kFinishedBytesMax;
  const WallTime kept_from = now - (is_crowded ? kKeptMin : kFinishedKeptMax);
  return oldest != nullptr && oldest->changed_ms < millisOf(kept_from) ? oldest : nullptr;
}

void revokeForgottenLeases(const ClusterState& state, Transaction& transaction,
                           const LeaseRequest& request, WallTime now) {
  for (const auto& [name, task] : state.tasks) {
    if (task->count(Phase::kLeased) == 0) continue;
    for (const auto& [number, subtask] : task->subtasks) {
      const SubtaskRecord& record = subtask->record;
      if (record.phase != Phase::kLeased || record.minion != request.minion ||
          std::ranges::count(request.held, record.lease) > 0 || isFull(transaction)) {
        continue;
      }
      const Status cause = makeError(
          ErrorCode::kUnavailable, "{} has restarted, or never heard of its lease", record.minion);
      failAttempt(transaction, *task, *subtask, cause, /*may_retry=*/true, now);
    }
  }
}

}  // namespace

std::set<std::string_view> heldSegments(const ClusterState& state, TableId table) {
  std::set<std::string_view> held;
  for (const auto& [name, task] : state.tasks) {
    if (task->record.table != table || task->isFinished()) continue;
    for (const auto& [number, subtask] : task->subtasks) {
      if (subtask->record.isFinished()) continue;
      for (const TaskInput& input : subtask->record.plan.inputs) held.insert(input.segment);
    }
  }
  return held;
}

std::vector<const SegmentState*> freeSegments(const ClusterState& state, const TableState& table) {
  const std::set<std::string_view> held = heldSegments(state, table.definition->id);
  std::vector<const SegmentState*> segments;
  for (const auto& [name, segment] : table.segments) {
    const SegmentRecord& record = segment->record;
    if (record.file && table.isVisible(record) && !held.contains(name) &&
        checkNoSwapHolds(table, record).ok()) {
      segments.push_back(segment.get());
    }
  }
  return segments;
}

const TaskState* findUnfinishedTask(const ClusterState& state, TableId table,
                                    std::string_view type) {
  for (const auto& [name, task] : state.tasks) {
    if (task->record.table == table && task->record.type == type && task->isWhole() &&
        !task->isFinished()) {
      return task.get();
    }
  }
  return nullptr;
}

void openTask(const ClusterState& state, Transaction& transaction, const TaskRecord& task) {
  requireTable(state, task.table);
  if (state.tasks.find(task.name) != nullptr) {
    fail(ErrorCode::kAlreadyExists, "task {} already exists: delete it, or choose another taskName",
         task.name);
  }
  size_t bytes = 0;
  for (const auto& [name, other] : state.tasks) bytes += other->size_bytes;
  if (state.tasks.size() >= kTasksMax || bytes >= kQueueBytesMax) {
    fail(ErrorCode::kResourceLimit,
         "the queue is full, with {} tasks of {} MiB: start a minion, or delete some",
         state.tasks.size(), bytes >> 20);
  }
  transaction.create(taskPath(task.name), encodeRecord(task));
}

void addSubtask(Transaction& transaction, const TaskRecord& task, uint32_t number,
                const SubtaskPlan& plan) {
  const SubtaskRecord subtask{.number = number, .plan = plan, .changed_ms = task.created_ms};
  transaction.create(subtaskPath(task.name, number), encodeRecord(subtask));
}

void removeTask(Transaction& transaction, const TaskState& task) {
  for (const auto& [number, subtask] : task.subtasks) {
    transaction.remove(subtaskPath(task.record.name, subtask->record.number), subtask->version);
    if (isFull(transaction)) return;
  }
  transaction.remove(taskPath(task.record.name), task.version);
}

std::optional<Lease> onLeaseRequest(const ClusterState& state, Transaction& transaction,
                                    const LeaseRequest& request, LeaseId id, WallTime now) {
  revokeForgottenLeases(state, transaction, request, now);
  if (!request.wants_work || isFull(transaction)) return std::nullopt;

  // Tasks take turns, so that a large one does not hold up the rest.
  const auto place_in_line = [](const TaskState& task) {
    return std::pair(task.count(Phase::kLeased), task.changed_ms);
  };
  const TaskState* chosen_task = nullptr;
  const SubtaskState* chosen = nullptr;
  for (const auto& [name, task] : state.tasks) {
    if (task->count(Phase::kWaiting) == 0 || !task->isWhole() || isDoomed(*task)) continue;
    if (chosen != nullptr && place_in_line(*chosen_task) <= place_in_line(*task)) continue;
    for (const auto& [number, subtask] : task->subtasks) {
      if (!mayLease(state, request.minion, task->record, subtask->record, millisOf(now))) continue;
      chosen_task = task.get();
      chosen = subtask.get();
      break;
    }
  }
  if (chosen == nullptr) return std::nullopt;

  SubtaskRecord leased = chosen->record;
  leased.phase = Phase::kLeased;
  ++leased.attempt_count;
  leased.minion = request.minion;
  leased.lease = id;
  leased.started_ms = millisOf(now);
  write(transaction, *chosen_task, *chosen, leased, now);
  return Lease{chosen_task->record, std::move(leased)};
}

void onReport(const ClusterState& state, Transaction& transaction, const SubtaskReport& report,
              WallTime now) {
  const std::shared_ptr<const TaskState> task = state.tasks.find(report.task);
  const SubtaskState* subtask =
      task != nullptr && task->isWhole() ? task->findSubtask(report.subtask) : nullptr;
  const Phase phase = subtask != nullptr && subtask->record.lease == report.lease
                          ? subtask->record.phase
                          : Phase::kCancelled;
  if (phase == Phase::kStaged || phase == Phase::kCompleted) return;
  if (phase != Phase::kLeased) {
    fail(ErrorCode::kConflict, "the lease on subtask {} of {} has ended", report.subtask,
         report.task);
  }
  if (!report.outcome) {
    failAttempt(transaction, *task, *subtask, {ErrorCode::kInternal, report.error},
                report.may_retry, now);
    return;
  }

  SubtaskRecord next = subtask->record;
  next.summary = report.outcome->summary.substr(0, kTextBytesMax);
  next.loaded = report.outcome->loaded;
  const bool awaits_servers =
      stageOutcome(state, transaction, task->record, next, *report.outcome, now);
  next.phase = awaits_servers || isLoad(*task, next) ? Phase::kStaged : Phase::kCompleted;
  write(transaction, *task, *subtask, std::move(next), now);
}

void advanceTasks(const ClusterState& state, Transaction& transaction, WallTime now) {
  revertAbandonedSwaps(state, transaction, now);
  if (!transaction.ops().empty()) return;
  if (const TaskState* dropped = findTaskToDrop(state, now)) {
    removeTask(transaction, *dropped);
    return;
  }
  for (const auto& [name, task] : state.tasks) {
    if (task->isWhole() && !task->isFinished()) advanceTask(state, transaction, *task, now);
  }
}

std::vector<const SubtaskState*> dueLoad(const TaskState& task) {
  const uint32_t staged_count = task.count(Phase::kStaged);
  if (staged_count == 0 || !task.isWhole() ||
      (task.record.is_atomic && staged_count < task.record.subtask_count)) {
    return {};
  }
  std::vector<const SubtaskState*> due;
  for (const auto& [number, subtask] : task.subtasks) {
    if (subtask->record.phase != Phase::kStaged || !isLoad(task, subtask->record)) continue;
    due.push_back(subtask.get());
    if (!task.record.is_atomic) break;
  }
  return due;
}

void endLoad(Transaction& transaction, const TaskState& task, const SubtaskState& subtask,
             const Status& outcome, WallTime now, std::span<const std::string> warnings) {
  if (outcome.ok()) {
    SubtaskRecord next = subtask.record;
    next.phase = Phase::kCompleted;
    for (const std::string& warning : warnings) next.summary += "; " + warning;
    next.summary.resize(std::min(next.summary.size(), kTextBytesMax));
    write(transaction, task, subtask, std::move(next), now);
  } else {
    failAttempt(transaction, task, subtask, outcome, outcome.code() == ErrorCode::kUnavailable,
                now);
  }
}

}  // namespace gamay
