// Rewrites a bound query into the cheapest form that it knows (docs/optimizer.md).
#pragma once

#include "planner/binder/expr_builder.h"
#include "planner/catalog.h"
#include "planner/logical/relation.h"
#include "planner/query_options.h"
#include "planner/shortcuts.h"

namespace gamay {

// The first part of optimize(), after which a query and a view that mean the same look most alike.
void normalize(logical::Query& query, ExprBuilder& builder);

// Afterwards no join is dependent, and nothing is defined that nobody reads. A plain query of one
// table costs no statistics, and gets no estimates.
Shortcuts optimize(logical::Query& query, ExprBuilder& builder, const Catalog& catalog,
                   const QueryOptions& options, bool explains = false);

}  // namespace gamay
