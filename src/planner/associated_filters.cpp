#include "planner/associated_filters.h"

#include <algorithm>

#include "planner/logical/conditions.h"
#include "planner/views/join_block.h"
#include "planner/virtual_columns.h"

namespace gamay {
namespace {

using logical::JoinBlock;
using logical::Relation;
using logical::Scan;
using logical::Variable;

bool reads(const Scan& scan, const Expr& expr, ColumnId id) {
  return logical::isVariable(expr) &&
         std::ranges::any_of(scan.columns, [&](const Scan::Column& read) {
           return read.variable.id == expr.index && columnAt(*scan.table, read.position).id == id;
         });
}

// One of the fact's keys, if the block joins the two by all of them.
std::optional<Variable> keyOfJoin(const JoinBlock& block, const Scan& fact, const Scan& dimension,
                                  const AssociatedColumn& column) {
  std::optional<Variable> key;
  for (const auto& [own, other] : column.keys) {
    key.reset();
    for (const Expr& condition : block.conditions) {
      for (size_t side = 0; side < 2 && logical::isCallOf(condition, "equals"); ++side) {
        if (reads(fact, condition.args[side], own) &&
            reads(dimension, condition.args[1 - side], other)) {
          key = logical::variableOf(condition.args[side]);
        }
      }
    }
    if (!key) break;
  }
  return key;
}

// Those that read nothing but that column of the scan, made to read `stored`.
std::vector<Expr> conditionsOn(const JoinBlock& block, const Scan& scan, ColumnId id,
                               Variable stored, const ExprBuilder& builder) {
  std::vector<Expr> conditions;
  for (const Expr& condition : block.conditions) {
    const logical::VariableSet read = logical::variablesOf(condition);
    if (read.size() != 1 || !reads(scan, read.begin()->read(), id) ||
        logical::canFail(condition, &builder))
      continue;
    logical::rename(conditions.emplace_back(condition), {{read.begin()->id, stored}});
  }
  return conditions;
}

bool hasAssociatedColumns(const Relation& relation) {
  const auto* scan = relation.as<Scan>();
  return (scan != nullptr && scan->table->associated_columns) ||
         std::ranges::any_of(relation.inputs, hasAssociatedColumns);
}

void addColumn(Scan& scan, const CatalogColumn& column, Variable variable) {
  const auto position = static_cast<uint32_t>(scan.table->columns.size());
  auto table = std::make_shared<CatalogTable>(*scan.table);
  table->columns.push_back(column);
  scan.table = std::move(table);
  // The virtual columns follow the table's own.
  for (Scan::Column& read : scan.columns) read.position += read.position >= position ? 1 : 0;
  scan.columns.push_back({variable, position, /*reads_nulls=*/true});
}

}  // namespace

AssociatedFilters::AssociatedFilters(const logical::Query& query, ExprBuilder& builder)
    : builder_(builder) {
  for (const Relation& tree : query.shared) search(tree);
  search(query.root);
}

void AssociatedFilters::search(const Relation& relation) {
  if (!hasAssociatedColumns(relation)) return;
  const std::optional<JoinBlock> block = JoinBlock::of(relation, builder_);
  if (!block) {
    for (const Relation& input : relation.inputs) search(input);
    return;
  }
  for (const JoinBlock::Source& fact : block->sources) {
    if (fact.is_optional || !fact.scan->table->associated_columns) continue;
    for (const AssociatedColumn& column : *fact.scan->table->associated_columns) {
      for (const JoinBlock::Source& dimension : block->sources) {
        if (dimension.is_optional || dimension.scan->table->name != column.dimension_table)
          continue;
        const std::optional<Variable> key = keyOfJoin(*block, *fact.scan, *dimension.scan, column);
        const Variable stored = logical::newVariable(builder_, column.stored.type);
        std::vector<Expr> tests =
            conditionsOn(*block, *dimension.scan, column.dimension_column, stored, builder_);
        if (!key || tests.empty()) continue;
        Expr is_unknown = builder_.make(ExprKind::kIsNull, TypeId::kBoolean, listOf(stored.read()));
        found_.push_back(
            {*key, column, stored,
             logical::anyOf(builder_, listOf(std::move(is_unknown),
                                             logical::allOf(builder_, std::move(tests))))});
      }
    }
  }
}

void AssociatedFilters::addTo(logical::Query& query, Shortcuts& shortcuts) && {
  for (Found& found : found_) {
    logical::forEachTree(query, [&](Relation& tree) {
      logical::forEachRelation(tree, [&](Relation& relation) {
        relation.observation_key = 0;  // Its rows would not be those that the key names.
        auto* scan = relation.as<Scan>();
        if (scan == nullptr ||
            std::ranges::count(scan->columns, found.key, &Scan::Column::variable) == 0)
          return;
        addColumn(*scan, found.column.stored, found.stored);
        relation.stack(logical::Filter{listOf(std::move(found.condition))});
        relation.estimated_rows = relation.inputs[0].estimated_rows;
        shortcuts.pinned_tables.push_back(found.column.dimension_table);
      });
    });
  }
}

}  // namespace gamay
