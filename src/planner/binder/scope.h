// The names that a FROM clause brings into view. Names ignore case, even in quotes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/logical/relation.h"
#include "sql/syntax.h"

namespace gamay {

struct NamedColumn {
  std::string_view name;  // Held by its table, or by the BindContext.
  logical::Variable variable;
  // The same column with its nulls, if `variable` has default values in their place.
  std::optional<logical::Variable> with_nulls;
  std::optional<logical::Variable> span;  // For GAPFILL's time: what an aggregation sees instead.
  const CatalogColumn* origin = nullptr;  // If it is a table's column, unchanged.
  bool is_never_null = false;
  bool is_hidden = false;  // * leaves it out.
};

// Errors are thrown as Failures that give the position.
class Scope {
 public:
  struct Table {
    std::string qualifier;    // Empty for a subquery that has no alias.
    std::string title;        // For messages.
    bool is_stored = false;   // Then it has the virtual columns.
    bool sorts_star = false;  // Whether * lists its columns by name.
  };

  Scope() = default;
  Scope(Table table, const std::vector<NamedColumn>& columns);

  // Adds the tables of a join's right side.
  void append(const Scope& right, sql::Position position);
  // For USING: these come first, and the others of their names need a qualifier from now on.
  void putFirst(const std::vector<NamedColumn>& merged);
  // For the side of an outer join that may have no match.
  void allowNulls();
  // From now on, GAPFILL's time means the start of its span.
  void readSpans();

  const std::vector<Table>& tables() const { return tables_; }
  bool hasTable(std::string_view qualifier) const;

  // For a kName node. nullptr if it is not here; an error if it could be either of two.
  const NamedColumn* find(const sql::Node& name) const;
  const NamedColumn& require(const sql::Node& name) const;

  // What * stands for.
  std::vector<NamedColumn> visibleColumns() const;
  // An item for each column of a kStar node. find() knows them even where their names repeat.
  std::vector<const sql::SelectItem*> expand(const sql::Node& star);

 private:
  static constexpr uint32_t kNoTable = UINT32_MAX;

  struct Entry {
    NamedColumn column;
    uint32_t table = kNoTable;
    bool needs_qualifier = false;
  };

  const NamedColumn* findAs(const sql::Node& name, std::string_view qualifier,
                            std::string_view column) const;
  bool isReachedBy(const Entry& entry, std::string_view qualifier) const;
  std::vector<size_t> starPositions(std::string_view qualifier) const;
  void requireTable(const sql::Node& qualified) const;
  [[noreturn]] void rejectAmbiguous(const sql::Node& name, const Entry& a, const Entry& b) const;

  std::vector<Table> tables_;
  std::vector<Entry> entries_;
  std::vector<std::shared_ptr<sql::SelectItem>> star_items_;
  std::map<const sql::Node*, size_t> star_positions_;
};

}  // namespace gamay
