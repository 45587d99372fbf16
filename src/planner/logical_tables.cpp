#include "planner/logical_tables.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "expr/cast.h"
#include "planner/logical/variables.h"
#include "planner/logical/walk.h"
#include "planner/virtual_columns.h"

namespace gamay {
namespace {

std::optional<uint32_t> positionIn(const CatalogTable& part, std::string_view column) {
  for (uint32_t position = 0; position < part.columns.size() + virtualColumns().size();
       ++position) {
    if (absl::EqualsIgnoreCase(columnAt(part, position).name, column)) return position;
  }
  return std::nullopt;
}

// One column of the logical table, from the part that `scan` reads. A column that the part lacks is
// null in all its rows.
Expr readFrom(logical::Scan& scan, const CatalogColumn& wanted, bool reads_nulls,
              ExprBuilder& builder) {
  const std::optional<uint32_t> position = positionIn(*scan.table, wanted.name);
  if (!position && !wanted.type.is_array) {
    return builder.constant(reads_nulls ? Value::null(wanted.type) : wanted.default_value);
  }
  const Type stored = position ? columnAt(*scan.table, *position).type : Type();
  if (!position || !canCast(stored, wanted.type)) {
    fail(ErrorCode::kSqlValidation, "the column '{}' is {} in the logical table, but {} in {}",
         wanted.name, wanted.type.name(), position ? stored.name() : "missing", scan.table->name);
  }
  scan.columns.push_back({logical::newVariable(builder, stored), *position, reads_nulls});
  return builder.cast(scan.columns.back().variable.read(), wanted.type);
}

// Yields `variables`, one for each column of `whole`.
logical::Relation readPart(const logical::Scan& whole, std::shared_ptr<const CatalogTable> part,
                           const std::vector<logical::Variable>& variables, ExprBuilder& builder) {
  logical::Scan scan{.table = std::move(part)};
  logical::Compute compute;
  for (size_t i = 0; i < variables.size(); ++i) {
    const logical::Scan::Column& column = whole.columns[i];
    Expr value =
        readFrom(scan, columnAt(*whole.table, column.position), column.reads_nulls, builder);
    if (logical::isVariable(value)) {
      scan.columns.back().variable = variables[i];
    } else {
      compute.definitions.push_back({variables[i], std::move(value)});
    }
  }
  logical::Relation relation{.operation = std::move(scan)};
  if (!compute.definitions.empty()) relation.stack(std::move(compute));
  return relation;
}

logical::Relation unionOfParts(const logical::Scan& whole, ExprBuilder& builder) {
  const auto& parts = whole.table->parts->tables;
  logical::Union all;
  for (const logical::Scan::Column& column : whole.columns)
    all.variables.push_back(column.variable);
  if (parts.size() == 1) return readPart(whole, parts[0], all.variables, builder);
  std::vector<logical::Relation> inputs;
  for (const auto& part : parts) {
    std::vector<logical::Variable>& sources = all.sources.emplace_back();
    for (const logical::Variable& variable : all.variables) {
      sources.push_back(logical::newVariable(builder, variable.type));
    }
    inputs.push_back(readPart(whole, part, sources, builder));
  }
  return {.operation = std::move(all), .inputs = std::move(inputs)};
}

}  // namespace

void expandLogicalTables(logical::Query& query, ExprBuilder& builder) {
  logical::forEachTree(query, [&](logical::Relation& tree) {
    logical::forEachRelation(tree, [&](logical::Relation& relation) {
      const auto* scan = relation.as<logical::Scan>();
      if (scan != nullptr && scan->table->parts) relation = unionOfParts(*scan, builder);
    });
  });
}

}  // namespace gamay
