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

// A view that comes to read itself is found out too.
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

std::optional<CatalogView> CatalogWithView::findView(std::string_view name) const {
  return absl::EqualsIgnoreCase(name, view_.name) ? view_ : catalog_.findView(name);
}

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
  if (command.is_materialized) change.view.materialization.emplace();
  if (command.kind == Kind::kRefresh) {
    // Its errors may quote rows.
    if (const auto stored = catalog.findView(change.view.name)) checkReadable(*stored, catalog);
    return change;
  }
  // The controller has the last word on names. A table's would hide the view from this check.
  if (!change.drops && catalog.findTable(change.view.name) == nullptr) {
    checkReadable(change.view, catalog);
  }
  return change;
}

}  // namespace gamay
