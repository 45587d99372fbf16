// FROM: tables, views, subqueries and UNNEST, and the order in which their names come into view.
#pragma once

#include "planner/binder/bind_context.h"
#include "sql/syntax.h"

namespace gamay {

// `select` must have a FROM clause.
BoundTables bindFrom(BindContext& context, const Environment& environment,
                     const sql::Select& select);

}  // namespace gamay
