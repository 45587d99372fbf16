// A join of two sources: its conditions, and the names that it leaves in view.
#pragma once

#include "planner/binder/bind_context.h"
#include "sql/syntax.h"

namespace gamay {

// `ref` is a sql::Join. `right` may read the variables of `left`.
BoundTables bindJoin(BindContext& context, const Environment& environment, const sql::TableRef& ref,
                     BoundTables left, BoundTables right);

}  // namespace gamay
