// From the text of CREATE VIEW or DROP VIEW to the change that it asks for.
#pragma once

#include <string_view>

#include "common/status.h"
#include "planner/catalog.h"

namespace gamay {

namespace sql {
struct Statement;
}

struct ViewChange {
  CatalogView view;  // To drop it, only the name.
  bool drops = false;
  bool replaces = false;     // OR REPLACE
  bool is_optional = false;  // IF NOT EXISTS, IF EXISTS
};

// `statement` has a view command. A new view must be one that a query could read now. Throws as
// planQuery() fails.
ViewChange planViewChange(const sql::Statement& statement, const QueryOptions& options,
                          const Catalog& catalog);

}  // namespace gamay
