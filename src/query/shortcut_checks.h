// What a broker does so that a plan which takes shortcuts stays exact, as the cluster changes.
#pragma once

#include "planner/planner.h"
#include "query/routing.h"
#include "query/worker_choice.h"

namespace gamay {

class ClusterMember;

// Has the workers refuse, with kConflict, unless they read the recorded files of the pinned tables.
void pinFiles(const Shortcuts& shortcuts, const RoutingSnapshot& routing, WorkerChoice& choice);

// After such a refusal: finds the parts of the plan's views that upserts have outdated, and keeps
// later plans from them. False if there are none.
bool doubtOutdatedParts(const Shortcuts& shortcuts, const RoutingSnapshot& routing,
                        const ClusterMember& member);

}  // namespace gamay
