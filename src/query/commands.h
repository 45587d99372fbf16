// The statements that are not queries. The leading controller carries out CREATE, DROP and
// REFRESH, and the broker answers SHOW and DESCRIBE from its own copy of the metadata.
#pragma once

#include <functional>

#include "query/coordinator.h"

namespace gamay {

class RoutingSnapshot;

// An error once the statement is no longer wanted.
using QueryCheck = std::function<Status()>;

QueryResult runCommand(const QueryRequest& request, const RoutingSnapshot& routing,
                       ClusterMember& member, MemoryBudget& memory, const QueryCheck& check);

}  // namespace gamay
