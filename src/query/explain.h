// The result of an EXPLAIN: the plan, with what running it, or getting ready to, has shown.
#pragma once

#include <string_view>

#include "planner/planner.h"
#include "query/coordinator.h"

namespace gamay {

// Gives `result` the columns that explainInto() fills.
void describeExplanation(const PlannedQuery& query, QueryResult& result);

// `result` is that of running `query`, and is given the explanation's columns and rows, in the
// shape that the dialect's clients expect.
Status explainInto(QueryResult& result, const PlannedQuery& query, std::string_view sql);

}  // namespace gamay
