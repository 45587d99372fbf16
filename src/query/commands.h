// The statements that are not queries. The leading controller carries out CREATE and DROP, and the
// broker answers SHOW and DESCRIBE from its own copy of the metadata.
#pragma once

#include "planner/catalog.h"
#include "query/coordinator.h"

namespace gamay {

// `stored` is not limited to the request's user.
QueryResult runCommand(const QueryRequest& request, const Catalog& stored, ClusterMember& member,
                       MemoryBudget& memory);

}  // namespace gamay
