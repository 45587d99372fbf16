// From the text of CREATE, DROP or REFRESH of a view to the change that it asks for.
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
  // If not 0, it changes no definition. Each call that asks after one REFRESH has the same.
  uint64_t refresh_id = 0;
};

// `statement` has a view command. A new view must be one that a query could read now. Throws as
// planQuery() fails. It leaves ids, and a materialized view's fact table and settings, to the
// caller.
ViewChange planViewChange(const sql::Statement& statement, const QueryOptions& options,
                          const Catalog& catalog);

// What the catalog will be once it has the view. Its arguments must outlive it.
class CatalogWithView final : public Catalog {
 public:
  CatalogWithView(const Catalog& catalog, const CatalogView& view)
      : catalog_(catalog), view_(view) {}

  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    return catalog_.findTable(name);
  }
  std::vector<std::string> tableNames() const override { return catalog_.tableNames(); }
  std::optional<CatalogView> findView(std::string_view name) const override;

 private:
  const Catalog& catalog_;
  const CatalogView& view_;
};

}  // namespace gamay
