// What a view would save. It goes by recorded row counts and the query's shape, never by a literal
// or by statistics, so that a query which does better without the view keeps its cached plan.
#pragma once

#include "planner/views/table_views.h"
#include "planner/views/view_match.h"

namespace gamay::logical {

// In rows that are read and summed. Not positive if the fact table costs no more.
double savingOf(const BlockDemand& demand, size_t fact, const TableViews::View& view,
                const ViewMatch& match, const ViewCoverage& coverage);

}  // namespace gamay::logical
