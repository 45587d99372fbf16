// The first step of GROUP BY, DISTINCT and plain aggregates: one thread turns rows into states.
#pragma once

#include <memory>

#include "exec/aggregation/integer_form.h"
#include "exec/operator.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

// It never spills: short of memory, it passes on what it has.
//
// It also takes rows that are aggregated already. A batch of those has each call's state columns
// after the `input_width` usual ones, and selects a prefix. Of the usual columns, only those that
// the keys and FILTERs read need be filled.
//
// All arguments but `input_bounds` must outlive the operator.
std::unique_ptr<Operator> makePartialAggregation(const AggregateNode& node, size_t input_width,
                                                 ColumnBounds input_bounds,
                                                 const QueryContext& context, Operator& next);

// Whether an input column may come as ids of a compressed dictionary, which must outlive the
// operator. Rows are then grouped by id until the dictionary changes, and each text decoded once.
bool takesCompressedIds(const AggregateNode& node, size_t column);

}  // namespace gamay
