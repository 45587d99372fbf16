// One attempt at a subtask, with its files in a folder of the minion's disk.
#pragma once

#include <atomic>

#include "minion/task_runner.h"

namespace gamay {

// Throws a Failure, which is kCancelled soon after `is_cancelled` is set. Leaves no local file.
SubtaskOutcome runAttempt(const TaskRunnerEnvironment& environment, const Lease& lease,
                          const std::atomic<bool>& is_cancelled);

}  // namespace gamay
