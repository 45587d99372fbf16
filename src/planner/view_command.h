// From the text of CREATE VIEW or DROP VIEW to the change that it asks for.
#pragma once

#include <string_view>

#include "common/status.h"
#include "planner/catalog.h"

namespace gamay {

struct ViewChange {
  CatalogView view;  // To drop it, only the name.
  bool drops = false;
  bool replaces = false;     // OR REPLACE
  bool is_optional = false;  // IF NOT EXISTS, IF EXISTS
};

// `sql` is one for which sql::isViewCommand() holds. A new view must be one that a query could read
// now. The arguments and the errors are those of planQuery().
Result<ViewChange> planViewChange(std::string_view sql, std::string_view request_options,
                                  Dialect default_dialect, const Catalog& catalog);

}  // namespace gamay
