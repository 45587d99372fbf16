#include "planner/view_command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <set>

#include "common/database_name.h"
#include "planner/planner.h"
#include "planner/row_expression.h"
#include "sql/parser.h"

namespace gamay {
namespace {

// What the catalog will be, so that a view which comes to read itself is found out.
class CatalogWithView final : public Catalog {
 public:
  CatalogWithView(const Catalog& catalog, const CatalogView& view)
      : catalog_(catalog), view_(view) {}

  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    return catalog_.findTable(name);
  }
  std::vector<std::string> tableNames() const override { return catalog_.tableNames(); }
  std::optional<CatalogView> findView(std::string_view name) const override {
    return absl::EqualsIgnoreCase(name, view_.name) ? view_ : catalog_.findView(name);
  }

 private:
  const Catalog& catalog_;
  const CatalogView& view_;
};

void checkReadable(const CatalogView& view, const Catalog& catalog) {
  const PlannedQuery query =
      valueOrFail(planQuery("SELECT * FROM " + quoteIdentifier(view.name), "", Dialect::kStandard,
                            CatalogWithView(catalog, view)));
  std::set<std::string> names;
  for (const std::string& name : query.plan->column_names) {
    if (names.insert(absl::AsciiStrToLower(name)).second) continue;
    fail(ErrorCode::kSqlValidation, "the view has two columns named '{}'; give one an alias", name);
  }
}

}  // namespace

ViewChange planViewChange(const sql::Statement& statement, const QueryOptions& options,
                          const Catalog& catalog) {
  using Kind = sql::ViewCommand::Kind;
  const sql::ViewCommand& command = statement.view_command.value();
  ViewChange change{
      .view = {.name = nameInDatabase(command.name, options.database),
               .sql = std::string(statement.query.source),
               .dialect = options.dialect,
               .column_names = command.column_names},
      .drops = command.kind == Kind::kDrop || command.kind == Kind::kDropIfPresent,
      .replaces = command.kind == Kind::kCreateOrReplace,
      .is_optional = command.kind == Kind::kCreateIfAbsent || command.kind == Kind::kDropIfPresent};
  // The controller has the last word on names. A table's would hide the view from this check.
  if (!change.drops && catalog.findTable(change.view.name) == nullptr) {
    checkReadable(change.view, catalog);
  }
  return change;
}

}  // namespace gamay
