// The names that a query's FROM clause brings into view. Names ignore case, even in quotes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/bound_select.h"
#include "planner/catalog.h"
#include "planner/virtual_columns.h"
#include "sql/syntax.h"

namespace gamay {

struct TableName {
  sql::Position position;
  std::string name;
  std::optional<std::string> alias;
};

// Errors are thrown as Failures: kUnknownTable or kUnknownColumn, with a suggestion.
class TableScope {
 public:
  // `subquery` is the bound form of that in `from`, if it has one.
  TableScope(const std::optional<TableName>& from, const BoundSelect* subquery,
             const Catalog& catalog);

  // Null without a FROM clause.
  const std::shared_ptr<const CatalogTable>& table() const { return table_; }
  const Catalog& catalog() const { return catalog_; }
  const CatalogColumn& column(uint32_t position) const { return columnAt(*table_, position); }

  // These take a kName node, and give a column's position.
  std::optional<uint32_t> find(const sql::Node& name) const;
  uint32_t require(const sql::Node& name) const;

  // The columns that a kStar node stands for, in the schema's order.
  std::vector<std::string> expand(const sql::Node& star) const;

 private:
  void checkQualifier(const sql::Node& node) const;

  const Catalog& catalog_;
  std::shared_ptr<const CatalogTable> table_;
  std::string qualifier_;
  size_t column_count_ = 0;  // With the virtual ones.
};

}  // namespace gamay
