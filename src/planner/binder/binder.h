// The binder gives a syntax tree its meaning. It is the only code that knows the dialects.
#pragma once

#include "planner/binder/expr_builder.h"
#include "planner/catalog.h"
#include "planner/logical/relation.h"
#include "planner/query_options.h"
#include "sql/syntax.h"

namespace gamay {

// `builder` must have the dialect and null handling of `options`. Throws a Failure that gives the
// position.
logical::Query bindQuery(const sql::Query& query, const QueryOptions& options,
                         const Catalog& catalog, ExprBuilder& builder);

}  // namespace gamay
