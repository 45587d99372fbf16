// GROUP BY, DISTINCT and plain aggregates, in either step.
#pragma once

#include <memory>
#include <span>

#include "exec/operator.h"
#include "exec/operators/integer_form.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

// A partial step also takes rows that are aggregated already. A batch of those has each call's
// state columns after the `input_width` usual ones, and selects a prefix. Of the usual columns,
// only those that the keys and FILTERs read need be filled.
//
// All arguments but `input_bounds` must outlive the operator.
std::unique_ptr<Operator> makeAggregation(const AggregateNode& node, size_t input_width,
                                          std::span<const Type> output_types,
                                          ColumnBounds input_bounds, const QueryContext& context,
                                          Operator& next);

}  // namespace gamay
