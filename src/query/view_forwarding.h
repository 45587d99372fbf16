// Runs CREATE VIEW and DROP VIEW: the broker checks the query, and the leader stores it.
#pragma once

#include "planner/catalog.h"
#include "query/coordinator.h"

namespace gamay {

// The result is one row that says what was done. It is not retried, since it may have taken effect.
QueryResult runViewCommand(const QueryRequest& request, const Catalog& catalog,
                           const ClusterMember& member, MemoryBudget& memory);

}  // namespace gamay
