// Makes the relation that reads a view's parts, and the rest of the fact table beside them.
#pragma once

#include "planner/views/table_views.h"
#include "planner/views/view_match.h"

namespace gamay::logical {

// What can stand for `original`: an Aggregate over a block that scans `fact`, or such a block, of
// which only `yielded` are read.
Relation readFromView(const Relation& original, const std::vector<Variable>& yielded,
                      const Scan& fact, ViewMatch match, const ViewCoverage& coverage,
                      ExprBuilder& builder);

}  // namespace gamay::logical
