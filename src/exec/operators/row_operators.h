// The operators that hold no rows back. Their arguments must outlive them.
#pragma once

#include <atomic>
#include <memory>

#include "exec/operator.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

std::unique_ptr<Operator> makeFilter(const FilterNode& node, const QueryContext& context,
                                     Operator& next);
std::unique_ptr<Operator> makeProject(const ProjectNode& node, const QueryContext& context,
                                      Operator& next);
// All the copies of one limit share `rows_seen`.
std::unique_ptr<Operator> makeLimit(const LimitNode& node, std::atomic<uint64_t>& rows_seen,
                                    Operator& next);

std::unique_ptr<RowSupply> makeSingleRow();

}  // namespace gamay
