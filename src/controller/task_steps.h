// The life of a task (cluster/task_record.h), as a state machine with no clock, thread or I/O. Each
// function adds its writes to a transaction, or throws the reason why it may not.
//
// Only the report that bears a subtask's present lease is recorded, and the same write ends the
// lease. So however many minions have done the work, it is applied once. That write also claims
// the inputs, if they still have their planned files, and stages the outputs unseen. Once those are
// served, one small write flips the swap and completes the subtask.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cluster/task_service.h"
#include "common/clock.h"
#include "controller/cluster_editor.h"

namespace gamay {

// The inputs of the table's unfinished subtasks.
std::set<std::string_view> heldSegments(const ClusterState& state, TableId table);
// The sealed segments that queries read, and that no swap or unfinished subtask holds.
std::vector<const SegmentState*> freeSegments(const ClusterState& state, const TableState& table);
// nullptr if the table has none of that type.
const TaskState* findUnfinishedTask(const ClusterState& state, TableId table,
                                    std::string_view type);

// A task is submitted in two parts, and counts once it has all its subtasks.
void openTask(const ClusterState& state, Transaction& transaction, const TaskRecord& task);
void addSubtask(Transaction& transaction, const TaskRecord& task, uint32_t number,
                const SubtaskPlan& plan);
// One batch. Its leases end with the first, and advanceTasks() reverts what it has staged.
void removeTask(Transaction& transaction, const TaskState& task);

// Revokes the minion's leases that it does not hold. Gives it one, named `id`, if there is work.
std::optional<Lease> onLeaseRequest(const ClusterState& state, Transaction& transaction,
                                    const LeaseRequest& request, LeaseId id, WallTime now);

// kConflict if the lease has ended, or an input has changed. Writes nothing for a repeat.
void onReport(const ClusterState& state, Transaction& transaction, const SubtaskReport& report,
              WallTime now);

// One batch of what is due: it ends the leases of dead and late minions, completes what is served,
// reverts the swaps of ended attempts, and drops old tasks. Unless it completes or reverts a swap,
// it takes no pass over a table.
void advanceTasks(const ClusterState& state, Transaction& transaction, WallTime now);

// The staged subtasks whose `loaded` segments are to be committed next, together.
std::vector<const SubtaskState*> dueLoad(const TaskState& task);
// For one of those. An error fails it, and the rest of an atomic task follows the first.
void endLoad(Transaction& transaction, const TaskState& task, const SubtaskState& subtask,
             const Status& outcome, WallTime now, std::span<const std::string> warnings = {});

}  // namespace gamay
