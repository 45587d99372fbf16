#include "controller/task_queue.h"

#include "cluster/cluster_view.h"
#include "common/log.h"
#include "controller/batched_edits.h"
#include "controller/loader.h"
#include "controller/task_steps.h"

namespace gamay {
namespace {

// A change of state begins a pass at once. This paces timeouts, and the dropping of old tasks.
constexpr std::chrono::seconds kPassPeriod(1);

void logFailureOf(const std::function<void()>& pass) {
  const Status outcome = catchFailure(pass);
  // The loss of the store, or of the lead, is logged by others.
  if (outcome.ok() || outcome.code() == ErrorCode::kUnavailable) return;
  logWarning("the task queue cannot go on yet: {}", outcome.message());
}

}  // namespace

TaskQueue::TaskQueue(ControllerContext& context) : context_(context) {
  steps_.start(kPassPeriod, [this] { logFailureOf([&] { advance(); }); });
  loads_.start(kPassPeriod, [this] { logFailureOf([&] { commitLoads(); }); });
}

Result<LeaseReply> TaskQueue::leaseSubtask(const LeaseRequest& request) {
  return catchFailure([&] {
    LeaseReply reply;
    context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
      reply.lease = onLeaseRequest(state, transaction, request, randomId(), context_.clock.now());
    });
    return reply;
  });
}

Status TaskQueue::reportSubtask(const SubtaskReport& report) {
  const auto record = [&](const SubtaskReport& recorded) {
    return catchFailure([&] {
      context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
        onReport(state, transaction, recorded, context_.clock.now());
      });
    });
  };
  Status outcome = record(report);
  if (outcome.ok() || outcome.code() == ErrorCode::kUnavailable || !report.outcome) return outcome;
  // The same work would be refused again.
  GAMAY_RETURN_IF_ERROR(
      record({report.task, report.subtask, report.lease, std::nullopt, outcome.message()}));
  return outcome;
}

void TaskQueue::remove(const std::string& task) {
  editUntilDone(context_.editor, [&](const ClusterState& state, Transaction& transaction) {
    if (const auto found = state.tasks.find(task)) removeTask(transaction, *found);
  });
  steps_.wake();
}

void TaskQueue::noteChange(const ClusterState& state) {
  if (std::ranges::all_of(state.tasks,
                          [](const auto& task) { return task.second->isFinished(); })) {
    return;
  }
  steps_.wake();
  loads_.wake();
}

void TaskQueue::requestStop() {
  steps_.requestStop();
  loads_.requestStop();
}

void TaskQueue::stop() {
  steps_.stop();
  loads_.stop();
}

void TaskQueue::advance() {
  const auto decide = [&](const ClusterState& state, Transaction& transaction) {
    advanceTasks(state, transaction, context_.clock.now());
  };
  // An edit asks the store for its changes and holds up other edits, so it looks first.
  const std::shared_ptr<const ClusterState> known = context_.member.view().state();
  if (!context_.editor.leads(*known)) return;
  Transaction trial(context_.member.store());
  decide(*known, trial);
  if (!trial.ops().empty()) editUntilDone(context_.editor, decide);
}

void TaskQueue::commitLoads() {
  const std::shared_ptr<const ClusterState> state = context_.member.view().state();
  if (!context_.editor.leads(*state)) return;
  for (const auto& [name, task] : state->tasks) {
    if (const auto due = dueLoad(*task); !due.empty()) commitLoad(*task, due);
  }
}

void TaskQueue::commitLoad(const TaskState& task,
                           const std::vector<const SubtaskState*>& subtasks) {
  const SubtaskRecord& first = subtasks.front()->record;
  const auto require_staged = [&](const ClusterState& state) {
    auto current = state.tasks.find(task.record.name);
    const SubtaskState* subtask =
        current != nullptr && current->isWhole() ? current->findSubtask(first.number) : nullptr;
    if (subtask == nullptr || subtask->record.lease != first.lease ||
        subtask->record.phase != SubtaskPhase::kStaged) {
      fail(ErrorCode::kUnavailable, "{} has changed meanwhile", task.record.name);
    }
    return current;
  };
  std::vector<SegmentRecord> segments;
  for (const SubtaskState* subtask : subtasks) {
    std::ranges::copy(subtask->record.loaded, std::back_inserter(segments));
  }
  LoadReport report;
  const Status outcome = catchFailure([&] {
    require_staged(*context_.editor.read());
    report = context_.loader->commit(
        task.record.table, std::move(segments),
        [&](const ClusterState& state, Transaction&) { require_staged(state); });
  });
  context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    const auto current = require_staged(state);
    endLoad(transaction, *current, *current->findSubtask(first.number), outcome,
            context_.clock.now(), report.warnings);
  });
  context_.editor.read();  // The next pass goes by the view, so that must have this edit.
}

}  // namespace gamay
