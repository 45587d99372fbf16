#include "planner/binder/table_scope.h"

#include <absl/strings/match.h>

#include "common/suggest.h"
#include "common/value_text.h"
#include "planner/binder/suggestion.h"

namespace gamay {
namespace {

std::string_view withoutDefaultDatabase(std::string_view name) {
  constexpr std::string_view kPrefix = "default.";
  return absl::StartsWithIgnoreCase(name, kPrefix) ? name.substr(kPrefix.size()) : name;
}

std::vector<std::string> columnNames(const CatalogTable& table) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const CatalogColumn& column : table.columns) {
    if (!column.is_hidden) names.push_back(column.name);
  }
  return names;
}

std::shared_ptr<const CatalogTable> resultOf(const BoundSelect& subquery, const TableName& from) {
  auto table = std::make_shared<CatalogTable>(CatalogTable{from.alias.value_or("(subquery)")});
  for (size_t i = 0; i < subquery.names.size(); ++i) {
    const std::string& name = subquery.names[i];
    for (const CatalogColumn& earlier : table->columns) {
      if (!absl::EqualsIgnoreCase(earlier.name, name)) continue;
      sql::failAt(from.position, ErrorCode::kSqlValidation,
                  "the subquery has two columns named {}; give one an alias",
                  quoteForMessage(name));
    }
    table->columns.push_back(
        {.id = ColumnId{i}, .name = name, .type = subquery.outputs[i].type, .exposes_nulls = true});
  }
  return table;
}

}  // namespace

TableScope::TableScope(const std::optional<TableName>& from, const BoundSelect* subquery,
                       const Catalog& catalog)
    : catalog_(catalog) {
  if (!from) return;
  if (subquery != nullptr) {
    table_ = resultOf(*subquery, *from);
    qualifier_ = table_->name;
    column_count_ = table_->columns.size();
    return;
  }
  const std::string_view name = withoutDefaultDatabase(from->name);
  table_ = catalog.findTable(name);
  if (table_ == nullptr) {
    sql::failAt(from->position, ErrorCode::kUnknownTable, "unknown table {}{}",
                quoteForMessage(from->name), didYouMean(closestName(name, catalog.tableNames())));
  }
  qualifier_ = from->alias ? *from->alias : name;
  column_count_ = table_->columns.size() + virtualColumns().size();
}

std::optional<uint32_t> TableScope::find(const sql::Node& name) const {
  if (table_ == nullptr) return std::nullopt;
  checkQualifier(name);
  for (uint32_t i = 0; i < column_count_; ++i) {
    const std::string& candidate = column(i).name;
    if (candidate.size() == name.text.size() && absl::EqualsIgnoreCase(candidate, name.text)) {
      return i;
    }
  }
  return std::nullopt;
}

uint32_t TableScope::require(const sql::Node& name) const {
  if (const std::optional<uint32_t> position = find(name)) return *position;
  if (table_ == nullptr) {
    sql::failAt(name.position, ErrorCode::kUnknownColumn,
                "unknown column {}: the query has no FROM clause", quoteForMessage(name.text));
  }
  sql::failAt(name.position, ErrorCode::kUnknownColumn, "unknown column {} in table '{}'{}",
              quoteForMessage(name.text), table_->name,
              didYouMean(closestName(name.text, columnNames(*table_))));
}

std::vector<std::string> TableScope::expand(const sql::Node& star) const {
  if (table_ == nullptr) {
    sql::failAt(star.position, ErrorCode::kSqlValidation, "* needs a FROM clause");
  }
  checkQualifier(star);
  return columnNames(*table_);
}

void TableScope::checkQualifier(const sql::Node& node) const {
  if (node.qualifier.empty()) return;
  if (absl::EqualsIgnoreCase(withoutDefaultDatabase(node.qualifier), qualifier_)) return;
  sql::failAt(node.position, ErrorCode::kUnknownColumn,
              "{} is not the table, which this query calls '{}'; a column with a dot in its name "
              "needs double quotes",
              quoteForMessage(node.qualifier), qualifier_);
}

}  // namespace gamay
