#include "planner/physical/scan_planner.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "expr/expr_columns.h"
#include "planner/logical/conditions.h"
#include "planner/logical/walk.h"
#include "planner/virtual_columns.h"

namespace gamay::physical {
namespace {

using logical::Relation;

template <typename MaybeConstRelation>
MaybeConstRelation& belowFilters(MaybeConstRelation& relation) {
  MaybeConstRelation* below = &relation;
  while (below->template as<logical::Filter>() != nullptr) below = below->inputs.data();
  return *below;
}

// Whether servers need only scan and reduce, and one coordinator can do the rest.
bool suitsScatterGather(const logical::Query& query) {
  const Relation* relation = &query.root;
  for (; relation->inputs.size() == 1; relation = relation->inputs.data()) {
    if (relation->as<logical::Window>() != nullptr) return false;
  }
  return relation->as<logical::Scan>() != nullptr;
}

bool mayUseStandIns(const Expr& expr) {
  const bool reads_path = expr.kind == ExprKind::kCall && expr.function->reads_json_path;
  return (reads_path || logical::isCallOf(expr, "jsonextractindex") ||
          logical::isCallOf(expr, "jsonmatch")) &&
         logical::isVariable(expr.args[0]) && !expr.type.is_array;
}

// The lowest filter's come first.
void takeConditions(Relation& relation, std::vector<Expr>& conditions) {
  auto* filter = relation.as<logical::Filter>();
  if (filter == nullptr) return;
  takeConditions(relation.inputs[0], conditions);
  std::ranges::move(filter->conditions, std::back_inserter(conditions));
}

const logical::Scan::Column& readOf(const logical::Scan& scan, uint32_t variable) {
  return *std::ranges::find(scan.columns, variable,
                            [](const logical::Scan::Column& read) { return read.variable.id; });
}

}  // namespace

bool isFilteredScan(const Relation& relation) {
  return belowFilters(relation).as<logical::Scan>() != nullptr;
}

ScanPlanner::ScanPlanner(logical::Query& query, const Catalog& catalog, PlanDraft& draft)
    : draft_(draft) {
  logical::forEachTree(query, [&](Relation& tree) {
    logical::forEachRelation(tree, [&](Relation& relation) {
      isolateSoleUses(relation);
      const auto* scan = relation.as<logical::Scan>();
      if (scan != nullptr && std::ranges::count(tables_, scan->table->name) == 0) {
        tables_.push_back(scan->table->name);
      }
    });
  });
  if (suitsScatterGather(query)) {
    placement_ = Placement::kTableServers;
  } else if (!tables_.empty()) {
    layout_ = catalog.layoutOf(tables_);
    placement_ = layout_.worker_count > 1 ? Placement::kWorkers : Placement::kFirstWorker;
  }
}

void ScanPlanner::isolateSoleUses(Relation& relation) {
  if (relation.inputs.size() != 1) return;
  if (auto* scan = belowFilters(relation.inputs[0]).as<logical::Scan>()) {
    logical::forEachExpr(relation, [&](Expr& expr) { isolateSoleUses(expr, *scan); });
  }
}

void ScanPlanner::isolateSoleUses(Expr& expr, logical::Scan& scan) {
  const auto reads_column = [](const Expr& argument) {
    return !logical::variablesOf(argument).empty();
  };
  if (!mayUseStandIns(expr) || std::ranges::count_if(expr.args, reads_column) > 1) {
    for (Expr& argument : argumentsOverInput(expr)) isolateSoleUses(argument, scan);
    return;
  }
  logical::Scan::Column own = readOf(scan, expr.args[0].index);
  own.variable = draft_.newVariable(own.variable.type);
  scan.columns.push_back(own);
  expr.args[0] = own.variable.read();
  sole_uses_.emplace(own.variable.id, expr);
}

TableLayout::Table ScanPlanner::layoutOf(const logical::Scan& scan) const {
  const size_t position = std::ranges::find(tables_, scan.table->name) - tables_.begin();
  return position < layout_.tables.size() ? layout_.tables[position] : TableLayout::Table();
}

Stream ScanPlanner::plan(Relation& relation, const VariableSet& needed, bool is_whole) {
  const logical::Scan& scan = *belowFilters(relation).as<logical::Scan>();
  std::vector<Expr> conditions;
  takeConditions(relation, conditions);

  Stream stream{.placement = is_whole ? Placement::kFirstWorker : placement_};
  ScanNode node{.table = scan.table->name, .id = draft_.newScanId()};
  if (stream.placement == Placement::kFirstWorker) node.spread = Spread::kWhole;
  for (const logical::Scan::Column& read : scan.columns) {
    if (!needed.contains(read.variable)) continue;
    node.outputs.push_back(static_cast<uint32_t>(stream.columns.size()));
    stream.columns.push_back(read.variable);
  }
  // Those that only the filter reads come after the outputs.
  std::vector<Variable> columns = stream.columns;
  std::ranges::copy(logical::variablesOf(conditions).without(needed), std::back_inserter(columns));
  for (const Variable column : columns)
    node.columns.push_back(describe(scan, readOf(scan, column.id)));
  if (!conditions.empty()) {
    node.filter = draft_.lower(logical::allOf(draft_.builder(), std::move(conditions)), columns);
  }
  stream.node = {.operation = std::move(node),
                 .output_types = typesOf(stream.columns),
                 .estimated_rows = relation.estimated_rows};
  if (placement_ != Placement::kTableServers) noteOrigins(scan, stream);
  return stream;
}

ScanColumn ScanPlanner::describe(const logical::Scan& scan,
                                 const logical::Scan::Column& read) const {
  const CatalogColumn& column = columnAt(*scan.table, read.position);
  ScanColumn described{.id = column.id,
                       .name = column.name,
                       .type = column.type,
                       .reads_nulls = read.reads_nulls,
                       .default_value = column.default_value};
  if (const auto use = sole_uses_.find(read.variable.id); use != sole_uses_.end()) {
    described.sole_use = draft_.lower(use->second, std::span(&read.variable, 1));
  }
  return described;
}

void ScanPlanner::noteOrigins(const logical::Scan& scan, Stream& stream) const {
  const ScanNode& node = std::get<ScanNode>(stream.node.operation);
  const TableLayout::Table layout = layoutOf(scan);
  VariableSet partition_key;
  for (const uint32_t position : node.outputs) {
    const ScanColumn& column = node.columns[position];
    if (column.sole_use || column.type.is_array) continue;
    const Variable variable = stream.columns[position];
    stream.origins[variable.id].push_back({node.id, position, stream.node.estimated_rows});
    if (absl::EqualsIgnoreCase(column.name, layout.partition_column))
      partition_key.insert(variable);
  }
  if (stream.placement == Placement::kWorkers && !partition_key.empty()) {
    stream.division = {layout.partitioning, {std::move(partition_key)}, {node.id}};
  }
}

}  // namespace gamay::physical
