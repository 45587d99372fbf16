// Which queries are beyond Pinot's single-stage dialect.
#pragma once

#include "planner/catalog.h"
#include "planner/query_options.h"
#include "sql/syntax.h"

namespace gamay {

// `wanted`, unless that is the single-stage dialect and the query needs the multi-stage one.
Dialect dialectFor(const sql::Query& query, Dialect wanted, const Catalog& catalog,
                   std::string_view database);

// Whether it, or a subquery that is all of its FROM clause, has a GAPFILL.
bool fillsGaps(const sql::Select& select);

}  // namespace gamay
