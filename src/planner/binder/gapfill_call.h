// GAPFILL(time, format, start, end, bucket [, span], FILL(...), ..., TIMESERIESON(...)).
#pragma once

#include <functional>

#include "planner/binder/expr_builder.h"
#include "planner/operations.h"
#include "sql/syntax.h"

namespace gamay {

// The select item as if it were only its time.
sql::SelectItem timeItemOf(const sql::SelectItem& gapfill);

// `find_item` gives the position of the select item that an argument names, or `types.size()`.
GapfillNode bindGapfill(ExprBuilder& builder, const sql::Node& call, uint32_t time_column,
                        std::span<const Type> types,
                        const std::function<size_t(const sql::Node&)>& find_item);

}  // namespace gamay
