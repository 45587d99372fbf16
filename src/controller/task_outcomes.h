// What a subtask's outcome does to tables. Its swap has a record in the task's table and, if it
// adds segments to the other half, one there too. Both are written in the same commits, so no state
// shows a row in both halves, or in neither.
#pragma once

#include <string>

#include "cluster/task_service.h"
#include "common/clock.h"
#include "controller/cluster_editor.h"

namespace gamay {

std::string swapIdOf(LeaseId lease);

// Records the new files, and opens the swap, noting in `subtask` where. Returns whether servers
// have anything to load. Fails with kConflict if an input has changed, and with kUnavailable if no
// server can take an output.
bool stageOutcome(const ClusterState& state, Transaction& transaction, const TaskRecord& task,
                  SubtaskRecord& subtask, const SubtaskOutcome& outcome, WallTime now);

// kUnavailable while servers are loading it. Any other error means that it never will be.
Status checkOutcomeIsServed(const ClusterState& state, const TaskRecord& task,
                            const SubtaskRecord& subtask);

// Flips the swap of one that is served.
void completeOutcome(const ClusterState& state, Transaction& transaction,
                     const SubtaskRecord& subtask, WallTime now);

}  // namespace gamay
