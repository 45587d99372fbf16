// A table of the catalog, as a source of rows and names.
#pragma once

#include <string>
#include <string_view>

#include "planner/binder/bind_context.h"

namespace gamay {

// Throws a kUnknownTable Failure with a suggestion, which may be among `other_names`.
[[noreturn]] void rejectTable(const Catalog& catalog, std::string_view name, sql::Position position,
                              std::vector<std::string> other_names = {});

// The Scan lists every column in each way that the dialect may read it, until dropUnreadColumns().
BoundTables bindScan(ExprBuilder& builder, std::shared_ptr<const CatalogTable> table,
                     std::string_view qualifier);

void dropUnreadColumns(logical::Query& query);

}  // namespace gamay
