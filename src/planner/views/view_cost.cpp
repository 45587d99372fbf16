#include "planner/views/view_cost.h"

#include <algorithm>

#include "expr/aggregate.h"
#include "planner/logical/conditions.h"
#include "planner/virtual_columns.h"

namespace gamay::logical {
namespace {

constexpr double kPerJoin = 3;
constexpr double kPerOperation = 0.5;
// Of a table's rows, when a sorted or indexed column is looked up.
constexpr double kLookupShare = 0.001;
// A lookup is too quick to pay for a plan of two tables, which is made anew for each query.
constexpr double kPlanningRows = 50'000;

double operationsIn(std::span<const Expr> exprs) {
  double count = 0;
  for (const Expr& expr : exprs) count += (expr.args.empty() ? 0 : 1) + operationsIn(expr.args);
  return count;
}

double operationsIn(const AggregateCall& call) {
  return operationsIn(call.arguments) + (call.filter ? operationsIn({&*call.filter, 1}) : 0);
}

// `id_of` gives nothing for a variable of another table.
bool looksUp(std::span<const Expr> conditions, std::span<const ColumnId> indexed,
             const auto& id_of) {
  return std::ranges::any_of(conditions, [&](const Expr& condition) {
    if (!isCallOf(condition, "equals") && !isCallOf(condition, "in")) return false;
    if (!isVariable(condition.args[0]) || !ExprBuilder::isConstant(condition.args[1])) return false;
    const std::optional<ColumnId> id = id_of(variableOf(condition.args[0]));
    return id && std::ranges::count(indexed, *id) > 0;
  });
}

bool isAnsweredByMetadata(const BlockDemand& demand) {
  const auto is_summary = [](const AggregateCall& call) {
    const std::string_view name = call.function->name;
    return (name == "count" || name == "min" || name == "max") && operationsIn(call) == 0 &&
           !call.filter;
  };
  return demand.is_aggregated && demand.keys.empty() && demand.block.sources.size() == 1 &&
         demand.block.conditions.empty() && std::ranges::all_of(demand.calls, is_summary);
}

double rowCost(size_t joins, double operations) {
  return 1 + (kPerJoin * static_cast<double>(joins)) + (kPerOperation * operations);
}

}  // namespace

double savingOf(const BlockDemand& demand, size_t fact, const TableViews::View& view,
                const ViewMatch& match, const ViewCoverage& coverage) {
  if (isAnsweredByMetadata(demand)) return 0;
  const JoinBlock& block = demand.block;
  const Scan& scan = *block.sources[fact].scan;
  const auto id_in_table = [&](Variable variable) {
    const auto found = std::ranges::find(scan.columns, variable, &Scan::Column::variable);
    return found == scan.columns.end() ? std::nullopt
                                       : std::optional(columnAt(*scan.table, found->position).id);
  };
  const auto id_in_view = [&](Variable variable) {
    const auto found = std::ranges::find(match.stored, std::optional(variable));
    return found == match.stored.end()
               ? std::nullopt
               : std::optional(coverage.stored->columns[found - match.stored.begin()].id);
  };

  double operations = operationsIn(block.conditions) + operationsIn(demand.keys);
  for (const AggregateCall& call : demand.calls) operations += operationsIn(call);
  double without =
      static_cast<double>(coverage.covered_rows) * rowCost(block.sources.size() - 1, operations);

  operations = operationsIn(match.conditions) + operationsIn(match.keys);
  for (const ViewMatch::Call& each : match.calls) operations += operationsIn(each.call);
  double with =
      static_cast<double>(coverage.stored_rows) * rowCost(match.other_sources.size(), operations);
  if (looksUp(match.conditions, view.lookup_columns, id_in_view)) with *= kLookupShare;
  if (looksUp(block.conditions, scan.table->views->lookup_columns, id_in_table)) {
    without *= kLookupShare;
    if (coverage.rest && block.sources.size() == 1) with += kPlanningRows;
  }
  return without - with;
}

}  // namespace gamay::logical
