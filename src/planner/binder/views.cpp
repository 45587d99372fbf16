#include "planner/binder/views.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/database_name.h"
#include "planner/binder/dialect_choice.h"
#include "planner/binder/query_binder.h"
#include "sql/parser.h"

namespace gamay {
namespace {

constexpr size_t kViewDepthMax = 16;

BoundRows bindText(BindContext& context, const CatalogView& view) {
  const sql::Statement statement = sql::parseStatement(view.sql);
  ExprBuilder& builder = context.builder;
  builder.setDialect(dialectFor(statement.query, view.dialect, context.catalog, context.database),
                     builder.nullHandling() || view.dialect == Dialect::kStandard);
  builder.endGroups();  // Those of a query around it are not the view's.
  BoundRows rows = bindRows(context, {}, statement.query);
  renameColumns(context, rows.columns, view.column_names, view.name);
  return rows;
}

}  // namespace

BoundRows bindView(BindContext& context, const CatalogView& view, sql::Position position) {
  ExprBuilder& builder = context.builder;
  std::vector<std::string>& open = context.open_views;
  builder.moveTo(position);
  if (const auto first = std::ranges::find(open, view.name); first != open.end()) {
    builder.reject("the view '{0}' reads itself: {1} -> {0}", view.name,
                   fmt::join(first, open.end(), " -> "));
  }
  if (open.size() == kViewDepthMax) {
    builder.reject("views nest more than {} deep at '{}'", kViewDepthMax, view.name);
  }

  const Dialect dialect = builder.dialect();
  const bool null_handling = builder.nullHandling();
  const std::string database = std::exchange(context.database, databaseOf(view.name));
  open.push_back(view.name);
  Result<BoundRows> rows = catchFailure([&] { return bindText(context, view); });
  open.pop_back();
  context.database = database;
  builder.setDialect(dialect, null_handling);
  builder.moveTo(position);
  if (!rows.ok()) {
    sql::failAt(position, rows.status().code(), "in the view '{}', {}", view.name,
                rows.status().message());
  }
  return *std::move(rows);
}

}  // namespace gamay
