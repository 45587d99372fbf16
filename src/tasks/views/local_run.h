// Runs a plan of planner/views/build_plans.h on a minion.
#pragma once

#include <functional>
#include <vector>

#include "common/batch.h"
#include "planner/views/build_plans.h"
#include "tasks/task_type.h"

namespace gamay {

using SourceSegments = std::vector<std::vector<PinnedSegment>>;  // By source.

// It takes one thread, of the priority of a large query. `take` may be called there. Throws a
// Failure.
void runLocally(const TaskAttempt& attempt, const LocalPlan& local, const SourceSegments& sources,
                const std::function<void(const Batch&)>& take);

}  // namespace gamay
