// Answers the parts of a query that it can from materialized views, where that should cost less.
#pragma once

#include <string>
#include <vector>

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"
#include "planner/shortcuts.h"

namespace gamay::logical {

// `query` is as normalize() leaves it. Says whether it changed. With `explains`, `shortcuts` also
// gets the reason why each other view of its tables was not used.
bool useViews(Query& query, ExprBuilder& builder, bool explains, Shortcuts& shortcuts);

}  // namespace gamay::logical
