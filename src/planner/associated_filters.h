// Filters a fact table by the columns of its dimensions that its segments store beside their own.
//
// A stored value is that of the one row which the fact row can join. Where that is not known, it is
// null, as is the whole column in a segment that lacks it. So the filter only spares the join rows
// that it would drop.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"
#include "planner/shortcuts.h"

namespace gamay {

struct AssociatedColumn {
  std::string dimension_table;  // As CatalogTable::name.
  ColumnId dimension_column{};
  std::vector<std::pair<ColumnId, ColumnId>> keys;  // The fact table's, and the dimension's.
  CatalogColumn stored;                             // Its name changes with the dimension's rows.
};

// In two steps, so that estimates do not count a condition twice.
class AssociatedFilters {
 public:
  // Once conditions have been pushed down.
  AssociatedFilters(const logical::Query& query, ExprBuilder& builder);
  // Once joins are in order.
  void addTo(logical::Query& query, Shortcuts& shortcuts) &&;

 private:
  struct Found {
    logical::Variable key;  // It tells which scan.
    AssociatedColumn column;
    logical::Variable stored;
    Expr condition;
  };

  void search(const logical::Relation& relation);

  ExprBuilder& builder_;
  std::vector<Found> found_;
};

}  // namespace gamay
