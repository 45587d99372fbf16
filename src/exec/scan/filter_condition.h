// What a scan's filter implies, for those who rule rows out without reading them.
#pragma once

#include "exec/scan/filter_term.h"
#include "segment/row_condition.h"

namespace gamay {

// `filter` is of `scan`. The result refers to none of its arguments.
RowCondition conditionOf(const FilterTerm& filter, const ScanNode& scan,
                         std::span<const Value> parameters);

// Passes the values of `column` that lie in `ranges`, and its nulls if `nulls_pass`.
RowCondition rangeCondition(ColumnId column, std::vector<ValueRange> ranges, bool nulls_pass);

}  // namespace gamay
