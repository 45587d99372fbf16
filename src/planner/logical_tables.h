// A logical table is the union of its physical tables, whose columns it finds by name.
#pragma once

#include <memory>
#include <vector>

#include "planner/catalog.h"

namespace gamay {

class ExprBuilder;
namespace logical {
struct Query;
}

struct LogicalTableParts {
  // At least one. Each name is routed to that table's side of any time boundary.
  std::vector<std::shared_ptr<const CatalogTable>> tables;
};

// Leaves no scan of a logical table. Throws kSqlValidation if a column cannot take its type.
void expandLogicalTables(logical::Query& query, ExprBuilder& builder);

}  // namespace gamay
