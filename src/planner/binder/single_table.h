// Refuses, with kUnsupported, the queries that need more than one table's scan.
#pragma once

#include <optional>

#include "planner/binder/table_scope.h"
#include "sql/syntax.h"

namespace gamay {

const sql::Select& plainSelectOf(const sql::Query& query);
std::optional<TableName> tableNameOf(const sql::Select& select);
const sql::Query* subqueryOf(const sql::Select& select);

// Of the SELECTs in a chain, one has GAPFILL and each other is next to it.
void checkSubqueries(const sql::Query& query);

}  // namespace gamay
