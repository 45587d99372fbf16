// The last step of GROUP BY, DISTINCT and plain aggregates: states are merged into results.
#pragma once

#include <memory>
#include <span>

#include "exec/operator.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

// Groups spill past the limit. One group's state cannot, and must fit in the memory budget. The
// arguments must outlive the breaker.
std::unique_ptr<Breaker> makeFinalAggregation(const AggregateNode& node,
                                              std::span<const Type> output_types,
                                              const QueryContext& context);

}  // namespace gamay
