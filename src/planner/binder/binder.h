// The binder gives a syntax tree its meaning. It is the only code that knows the dialects.
#pragma once

#include "planner/bound_select.h"
#include "planner/catalog.h"
#include "planner/query_options.h"
#include "sql/syntax.h"

namespace gamay {

// Throws a Failure that gives the position.
BoundSelect bindSelect(const sql::Query& query, const QueryOptions& options,
                       const Catalog& catalog);

}  // namespace gamay
