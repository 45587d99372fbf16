// The operators that make several rows of one. Their arguments must outlive them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "exec/operator.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

// The input's arrays for which `is_unused` holds come out empty: to repeat one for each of its own
// elements would take the square of its length.
std::unique_ptr<Operator> makeUnnest(const UnnestNode& node, std::vector<bool> is_unused,
                                     const QueryContext& context, Operator& next);
std::unique_ptr<Operator> makeExpand(const ExpandNode& node, const QueryContext& context,
                                     Operator& next);
// An ExpandNode over a single row, where the lists may be thousands.
std::unique_ptr<Operator> makeValues(const ExpandNode& node, std::span<const Type> types,
                                     const QueryContext& context, Operator& next);

}  // namespace gamay
