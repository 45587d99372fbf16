// A plan as a tree of words and figures.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/planner.h"
#include "query/coordinator.h"

namespace gamay {

struct OperatorTree {
  std::string text;  // "LIMIT(limit:10)"
  std::vector<OperatorTree> inputs;
  std::optional<OperatorProfile> work;   // Only for EXPLAIN ANALYZE.
  std::optional<double> estimated_rows;  // Also for any EXPLAIN of a plan that has workers.
  bool is_heading = false;               // It tells which segments the filter below it is for.
};

// `result` is that of running `query`, which is an EXPLAIN.
OperatorTree describeOperators(const PlannedQuery& query, const QueryResult& result);

}  // namespace gamay
