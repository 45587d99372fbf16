// Window functions. Rows are sorted by partition and order, and then stream past each call.
#pragma once

#include <memory>
#include <span>

#include "exec/operator.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

// The sort spills, as do rows that wait for their partition's end. The values within a frame that
// slides do not: past the memory budget, the query fails. The arguments must outlive the breaker.
std::unique_ptr<Breaker> makeWindow(const WindowNode& node, std::span<const Type> input_types,
                                    const QueryContext& context);

}  // namespace gamay
