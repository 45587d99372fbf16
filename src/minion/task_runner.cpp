#include "minion/task_runner.h"

#include "cluster/cluster_view.h"
#include "common/log.h"
#include "minion/local_attempt.h"

namespace gamay {
namespace {

// A change of state begins a pass at once. This paces retries.
constexpr std::chrono::milliseconds kPassPeriod(500);
constexpr std::chrono::milliseconds kReportRetryDelay(200);

bool mayPass(const Status& failure) {
  switch (failure.code()) {
    case ErrorCode::kUnavailable:
    case ErrorCode::kIoError:
    case ErrorCode::kTimeout:
    case ErrorCode::kResourceLimit:
    case ErrorCode::kCorrupt:  // Perhaps only the copy is.
    case ErrorCode::kNotFound:
      return true;
    default:
      return false;
  }
}

bool isLeased(const ClusterState& state, const Lease& lease) {
  const std::shared_ptr<const TaskState> task = state.tasks.find(lease.task.name);
  const SubtaskState* subtask =
      task != nullptr && task->isWhole() ? task->findSubtask(lease.subtask.number) : nullptr;
  return subtask != nullptr && subtask->record.phase == SubtaskPhase::kLeased &&
         subtask->record.lease == lease.subtask.lease;
}

TaskService& queueOf(const ClusterMember& member) {
  TaskService* queue = valueOrFail(member.leader())->tasks();
  if (queue == nullptr) fail(ErrorCode::kUnavailable, "the leader keeps no queue of tasks");
  return *queue;
}

}  // namespace

TaskRunner::TaskRunner(TaskRunnerEnvironment environment) : environment_(std::move(environment)) {
  failIfError(environment_.files.remove(environment_.scratch_folder));
  loop_.start(kPassPeriod, [this] {
    // What fails here is the metadata store or the lead, which others log.
    std::ignore = catchFailure([&] { runPass(); });
  });
  environment_.member.view().setObserver([this](const ClusterState& state) {
    if (!state.tasks.empty()) loop_.wake();
  });
}

void TaskRunner::stop() {
  environment_.member.view().setObserver(nullptr);
  loop_.stop();
  for (Slot& slot : slots_) slot.is_cancelled = true;
  for (Slot& slot : slots_) slot.thread.join();
  slots_.clear();
}

void TaskRunner::runPass() {
  slots_.remove_if([](Slot& slot) {
    if (slot.is_done) slot.thread.join();
    return !slot.thread.joinable();
  });
  const std::shared_ptr<const ClusterState> state = environment_.member.view().state();
  for (Slot& slot : slots_) {
    if (!isLeased(*state, slot.lease)) slot.is_cancelled = true;
  }
  if (hasBusinessIn(*state)) askForWork();
}

bool TaskRunner::holds(LeaseId lease) const {
  return std::ranges::any_of(slots_,
                             [&](const Slot& slot) { return slot.lease.subtask.lease == lease; });
}

bool TaskRunner::hasBusinessIn(const ClusterState& state) const {
  const InstanceId& id = environment_.member.id();
  const bool has_room = slots_.size() < environment_.slot_count;
  const int64_t now_ms = environment_.clock.nowMillis();
  for (const auto& [name, task] : state.tasks) {
    if (task->isFinished() || !task->isWhole()) continue;
    for (const auto& [number, subtask] : task->subtasks) {
      const SubtaskRecord& record = subtask->record;
      if (has_room && mayLease(state, id, task->record, record, now_ms)) return true;
      if (record.phase == SubtaskPhase::kLeased && record.minion == id && !holds(record.lease)) {
        return true;
      }
    }
  }
  return false;
}

void TaskRunner::askForWork() {
  LeaseRequest request{.minion = environment_.member.id(),
                       .wants_work = slots_.size() < environment_.slot_count};
  for (const Slot& slot : slots_) request.held.push_back(slot.lease.subtask.lease);
  LeaseReply reply = valueOrFail(queueOf(environment_.member).leaseSubtask(request));
  if (!reply.lease) return;
  // Or else the next pass might not find the lease, and take it to have ended.
  failIfError(environment_.member.view().sync().status());
  Slot& slot = slots_.emplace_back();
  slot.lease = *std::move(reply.lease);
  slot.thread = std::thread([this, &slot] { work(slot); });
  loop_.wake();
}

void TaskRunner::work(Slot& slot) {
  const Lease& lease = slot.lease;
  SubtaskReport report{lease.task.name, lease.subtask.number, lease.subtask.lease};
  logInfo("subtask {} of {} begins", report.subtask, report.task);
  const Status outcome =
      catchFailure([&] { report.outcome = runAttempt(environment_, lease, slot.is_cancelled); });
  report.error = outcome.message();
  report.may_retry = mayPass(outcome);
  if (slot.is_cancelled) {
    logInfo("subtask {} of {} is given up", report.subtask, report.task);
  } else {
    if (!outcome.ok()) {
      logWarning("subtask {} of {} failed: {}", report.subtask, report.task, report.error);
    }
    deliver(report, slot);
  }
  slot.is_done = true;
  loop_.wake();
}

// It tries until the lease ends, as that does at the task's timeout.
void TaskRunner::deliver(const SubtaskReport& report, const Slot& slot) const {
  while (!slot.is_cancelled) {
    const Status delivered =
        catchFailure([&] { failIfError(queueOf(environment_.member).reportSubtask(report)); });
    if (delivered.ok()) return;
    if (delivered.code() != ErrorCode::kUnavailable && delivered.code() != ErrorCode::kTimeout) {
      logWarning("subtask {} of {} is not applied: {}", report.subtask, report.task,
                 delivered.message());
      return;
    }
    std::this_thread::sleep_for(kReportRetryDelay);
  }
}

}  // namespace gamay
