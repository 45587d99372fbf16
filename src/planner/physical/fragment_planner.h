// Decides where each part of a query runs, and cuts it into fragments there.
#pragma once

#include <vector>

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"
#include "planner/plan.h"
#include "planner/query_options.h"

namespace gamay {

// `query` has no dependent join. Its constants are added to `parameters`.
Plan planFragments(logical::Query query, ExprBuilder& builder, const Catalog& catalog,
                   const QueryOptions& options, std::vector<Value>& parameters);

}  // namespace gamay
