#include "planner/binder/stored_tables.h"

#include <algorithm>

#include "common/database_name.h"
#include "common/suggest.h"
#include "common/value_text.h"
#include "planner/binder/suggestion.h"
#include "planner/logical/variables.h"
#include "planner/logical/walk.h"
#include "planner/virtual_columns.h"

namespace gamay {

void rejectTable(const Catalog& catalog, std::string_view name, sql::Position position,
                 std::vector<std::string> other_names) {
  std::ranges::copy(catalog.tableNames(), std::back_inserter(other_names));
  sql::failAt(position, ErrorCode::kUnknownTable, "unknown table {}{}", quoteForMessage(name),
              didYouMean(closestName(withoutDefaultDatabase(name), other_names)));
}

BoundTables bindScan(ExprBuilder& builder, std::shared_ptr<const CatalogTable> table,
                     std::string_view qualifier) {
  const bool is_standard = builder.dialect() == Dialect::kStandard;
  const size_t count = table->columns.size() + virtualColumns().size();
  logical::Scan scan;
  std::vector<NamedColumn> columns;
  columns.reserve(count);
  for (uint32_t position = 0; position < count; ++position) {
    const CatalogColumn& column = columnAt(*table, position);
    const auto read = [&](bool reads_nulls) {
      scan.columns.push_back({logical::newVariable(builder, column.type), position, reads_nulls});
      return scan.columns.back().variable;
    };
    const bool reads_nulls = is_standard || (column.exposes_nulls && builder.nullHandling());
    columns.push_back({.name = column.name,
                       .variable = read(reads_nulls),
                       .origin = &column,
                       .is_never_null = !reads_nulls,
                       .is_hidden = column.is_hidden || position >= table->columns.size()});
    if (column.exposes_nulls && !reads_nulls) columns.back().with_nulls = read(true);
  }
  Scope scope({.qualifier = std::string(qualifier),
               .title = table->name,
               .is_stored = true,
               .sorts_star = !is_standard},
              columns);
  scan.table = std::move(table);
  return {{.operation = std::move(scan)}, std::move(scope)};
}

void dropUnreadColumns(logical::Query& query) {
  std::vector<bool> is_read;
  const auto mark = [&](logical::Variable variable) {
    if (variable.id >= is_read.size()) is_read.resize((size_t{variable.id} * 2) + 1);
    is_read[variable.id] = true;
  };
  const auto is_unread = [&](const auto& column) {
    return column.variable.id >= is_read.size() || !is_read[column.variable.id];
  };
  const auto narrow = [&](logical::Relation& tree) {
    forEachRelation(std::as_const(tree), [&](const logical::Relation& r) { forEachRead(r, mark); });
    forEachRelation(tree, [&](logical::Relation& relation) {
      if (auto* scan = relation.as<logical::Scan>()) std::erase_if(scan->columns, is_unread);
      if (auto* rows = relation.as<logical::SharedRows>()) {
        std::erase_if(rows->columns, is_unread);
        for (const logical::SharedRows::Column& column : rows->columns) mark(column.source);
      }
    });
  };
  std::ranges::for_each(query.outputs, mark);
  narrow(query.root);
  std::for_each(query.shared.rbegin(), query.shared.rend(), narrow);
}

}  // namespace gamay
