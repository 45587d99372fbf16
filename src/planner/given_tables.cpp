#include "planner/given_tables.h"

#include "common/check.h"
#include "common/value_text.h"
#include "planner/logical/variables.h"
#include "planner/logical/walk.h"
#include "planner/virtual_columns.h"

namespace gamay {
namespace {

// Virtual columns, and rows past the last, are null.
Value valueAt(const CatalogTable& table, const logical::Scan::Column& read, size_t row) {
  const Batch& rows = *table.rows;
  if (row < rows.row_count && read.position < rows.columns.size() &&
      !rows.columns[read.position].isNull(row)) {
    return rows.columns[read.position].valueAt(row);
  }
  const CatalogColumn& column = columnAt(table, read.position);
  return read.reads_nulls ? Value::null(column.type) : column.default_value;
}

logical::Relation valuesOf(const logical::Scan& scan, ExprBuilder& builder) {
  const size_t row_count = scan.table->rows->row_count;
  logical::Expand values;
  values.lists.resize(std::max<size_t>(row_count, 1));
  for (const logical::Scan::Column& column : scan.columns) {
    values.variables.push_back(column.variable);
    for (size_t row = 0; row < values.lists.size(); ++row) {
      values.lists[row].push_back(builder.constant(valueAt(*scan.table, column, row)));
    }
  }
  logical::Relation relation;
  relation.stack(std::move(values));
  if (row_count == 0) relation.stack(logical::Limit{.count = 0});
  return relation;
}

}  // namespace

GivenTable::GivenTable(const Columns& columns) {
  for (const auto& [name, type] : columns) {
    table_.columns.push_back(
        {.id = columnIdFor(name),
         .name = std::string(name),
         .type = type,
         .default_value =
             withPhysicalType(type.physical(), [&]<typename T>() { return Value::of(type, T()); }),
         .exposes_nulls = true});
    rows_.columns.emplace_back(type);
  }
}

void GivenTable::add(std::initializer_list<Cell> row) {
  GAMAY_CHECK(row.size() == rows_.columns.size());
  Vector* column = rows_.columns.data();
  for (const Cell& cell : row) {
    if (std::holds_alternative<std::monostate>(cell.value)) {
      column->pushNull();
    } else if (const auto* text = std::get_if<std::string_view>(&cell.value);
               text != nullptr && !isValidUtf8(*text)) {
      column->push(std::string_view(escapeControls(*text)));
    } else {
      withPhysicalType(column->type().physical(),
                       [&]<typename T>() { column->push(std::get<T>(cell.value)); });
    }
    ++column;
  }
  ++rows_.row_count;
}

std::shared_ptr<const CatalogTable> GivenTable::finish(std::string_view name) && {
  table_.name = name;
  table_.rows = std::make_shared<const Batch>(std::move(rows_));
  return std::make_shared<const CatalogTable>(std::move(table_));
}

void expandGivenTables(logical::Query& query, ExprBuilder& builder) {
  logical::forEachTree(query, [&](logical::Relation& tree) {
    logical::forEachRelation(tree, [&](logical::Relation& relation) {
      const auto* scan = relation.as<logical::Scan>();
      if (scan != nullptr && scan->table->rows) relation = valuesOf(*scan, builder);
    });
  });
}

}  // namespace gamay
