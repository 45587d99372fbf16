// Whether a query is large, as far as can be told before it runs.
#pragma once

#include <span>
#include <vector>

#include "planner/planner.h"
#include "query/scan_routing.h"

namespace gamay {

// It errs towards small. A large query that is taken for small is soon found out by its work, while
// a small one that is taken for large would wait behind those that are.
bool isEstimatedLarge(const PlannedQuery& query, std::span<const std::vector<TableScan>> scans);

}  // namespace gamay
