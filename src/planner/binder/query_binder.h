// A query of any form, wherever it stands.
#pragma once

#include "planner/binder/bind_context.h"
#include "sql/syntax.h"

namespace gamay {

// Only the outermost query has a default limit: on a subquery it would drop rows unseen.
BoundRows bindRows(BindContext& context, Environment environment, const sql::Query& query,
                   uint64_t default_limit = sql::kLimitAll);

}  // namespace gamay
