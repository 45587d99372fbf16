#include "planner/fragment_planner.h"

#include <algorithm>
#include <utility>

#include "expr/aggregate.h"
#include "expr/expr_columns.h"
#include "planner/virtual_columns.h"

namespace gamay {
namespace {

Expr columnOf(const PlanNode& node, size_t position) {
  return {.kind = ExprKind::kColumn,
          .type = node.output_types[position],
          .index = static_cast<uint32_t>(position)};
}

std::vector<Expr> firstColumns(const PlanNode& node, size_t count) {
  std::vector<Expr> columns;
  columns.reserve(count);
  for (size_t i = 0; i < count; ++i) columns.push_back(columnOf(node, i));
  return columns;
}

std::vector<Type> typesOf(const std::vector<Expr>& exprs) {
  std::vector<Type> types(exprs.size());
  std::ranges::transform(exprs, types.begin(), &Expr::type);
  return types;
}

// Each of the functions below puts an operator on top of `top`.

template <typename Operation>
void stack(PlanNode& top, Operation operation, std::vector<Type> output_types) {
  PlanNode node;
  node.operation = std::move(operation);
  node.output_types = std::move(output_types);
  node.inputs.push_back(std::move(top));
  top = std::move(node);
}

template <typename Operation>
void stack(PlanNode& top, Operation operation) {
  stack(top, std::move(operation), top.output_types);
}

void project(PlanNode& top, std::vector<Expr> columns) {
  if (columns == firstColumns(top, top.output_types.size())) return;
  std::vector<Type> types = typesOf(columns);
  stack(top, ProjectNode{std::move(columns)}, std::move(types));
}

void aggregatePartially(PlanNode& top, Grouping grouping) {
  for (Expr& key : grouping.keys) {
    if (!key.type.is_array) continue;
    std::vector<Type> types = top.output_types;
    types.push_back(key.type.element());
    stack(top, UnnestNode{{std::move(key)}, {.keeps_null = true}}, std::move(types));
    key = columnOf(top, top.output_types.size() - 1);
  }
  std::vector<Type> types = typesOf(grouping.keys);
  for (const AggregateCall& call : grouping.calls) {
    std::ranges::copy(resolveAggregate(call).state_types, std::back_inserter(types));
  }
  stack(top,
        AggregateNode{AggregateStep::kPartial, std::move(grouping.keys), std::move(grouping.calls)},
        std::move(types));
}

void aggregateFinally(PlanNode& top, size_t key_count, std::vector<AggregateCall> calls) {
  std::vector<Expr> keys = firstColumns(top, key_count);
  std::vector<Type> types = typesOf(keys);
  for (const AggregateCall& call : calls) types.push_back(call.result_type);
  stack(top, AggregateNode{AggregateStep::kFinal, std::move(keys), std::move(calls)},
        std::move(types));
}

// Lists the columns that expressions over the table read, and renumbers them to match.
class ScanPlanner {
 public:
  explicit ScanPlanner(const CatalogTable& table) : table_(table) { scan_.table = table.name; }

  void supply(Expr& expr) {
    if (expr.kind == ExprKind::kColumn) {
      expr.index = positionOf(expr.index);
    } else if (mayUseStandIns(expr)) {
      // The call gets the column to itself.
      const uint32_t position = addColumn(std::exchange(expr.args[0].index, 0));
      scan_.columns[position].sole_use = expr;
      read_indexes_[position] = kUnshared;
      expr.args[0].index = position;
    } else {
      for (Expr& argument : argumentsOverInput(expr)) supply(argument);
    }
  }

  // What has been supplied so far is the output; the filter's other columns come after it.
  PlanNode finish(std::optional<Expr> filter) && {
    std::vector<Type> types;
    for (const ScanColumn& column : scan_.columns) {
      scan_.outputs.push_back(static_cast<uint32_t>(types.size()));
      types.push_back(column.type);
    }
    if (filter) supply(*filter);
    scan_.filter = std::move(filter);
    return {.operation = std::move(scan_), .output_types = std::move(types)};
  }

 private:
  static constexpr uint32_t kUnshared = UINT32_MAX;

  static bool mayUseStandIns(const Expr& expr) {
    return expr.kind == ExprKind::kCall && expr.function->name == "jsonextractindex" &&
           expr.args[0].kind == ExprKind::kColumn && !expr.type.is_array;
  }

  uint32_t positionOf(uint32_t read_index) {
    const auto found = std::ranges::find(read_indexes_, read_index);
    if (found == read_indexes_.end()) return addColumn(read_index);
    return static_cast<uint32_t>(found - read_indexes_.begin());
  }

  uint32_t addColumn(uint32_t read_index) {
    const ColumnRead read = ColumnRead::fromIndex(read_index);
    const CatalogColumn& column = columnAt(table_, read.column);
    read_indexes_.push_back(read_index);
    scan_.columns.push_back({.id = column.id,
                             .name = column.name,
                             .type = column.type,
                             .reads_nulls = read.reads_nulls,
                             .default_value = column.default_value});
    return static_cast<uint32_t>(scan_.columns.size() - 1);
  }

  const CatalogTable& table_;
  std::vector<uint32_t> read_indexes_;
  ScanNode scan_;
};

PlanNode planSelect(BoundSelect& select, Plan& plan);

// Does to a subquery's result what `scan` would do to a table.
PlanNode planScanOfSubquery(ScanNode scan, const BoundSelect& select, Plan& plan) {
  const std::optional<GapfillNode> gapfill = select.subquery->gapfill;
  PlanNode top = planSelect(*select.subquery, plan);
  const auto position_of = [&](uint32_t column) {
    return static_cast<uint32_t>(scan.columns[column].id);
  };
  if (scan.filter) {
    forEachColumn(*scan.filter, [&](Expr& column) { column.index = position_of(column.index); });
    stack(top, FilterNode{*std::move(scan.filter)});
  }
  std::vector<Expr> columns;
  columns.reserve(scan.outputs.size());
  for (const uint32_t output : scan.outputs) {
    // An aggregation sees each filled row under the time of its span.
    const bool reads_span =
        select.grouping && gapfill && position_of(output) == gapfill->time_column;
    columns.push_back(
        columnOf(top, reads_span ? top.output_types.size() - 1 : position_of(output)));
  }
  project(top, std::move(columns));
  return top;
}

// The rows that pass the filter. Leaves the expressions of `select` reading its output.
PlanNode planSource(BoundSelect& select, Plan& plan) {
  if (select.table == nullptr) {
    PlanNode top{.operation = SingleRowNode()};
    if (select.filter) stack(top, FilterNode{*std::move(select.filter)});
    return top;
  }
  ScanPlanner scan(*select.table);
  for (Expr& expr : select.grouping ? select.grouping->keys : select.outputs) scan.supply(expr);
  if (select.grouping) {
    for (AggregateCall& call : select.grouping->calls) {
      for (Expr& argument : call.arguments) scan.supply(argument);
      if (call.filter) scan.supply(*call.filter);
    }
  }
  PlanNode top = std::move(scan).finish(std::move(select.filter));
  if (!select.subquery) return top;
  return planScanOfSubquery(std::get<ScanNode>(std::move(top.operation)), select, plan);
}

// How many rows, in order, are enough to answer.
std::optional<uint64_t> rowsNeeded(const BoundSelect& select) {
  if (!select.limit || select.gapfill) return std::nullopt;
  return select.offset + *select.limit;
}

bool runsOnServers(const BoundSelect& select) { return select.table && !select.subquery; }

PlanNode planBeforeExchange(BoundSelect& select, Plan& plan) {
  PlanNode top = planSource(select, plan);
  if (select.grouping) {
    aggregatePartially(top, *select.grouping);
    return top;
  }
  project(top, std::move(select.outputs));
  if (!runsOnServers(select) || !rowsNeeded(select)) return top;
  if (select.order.empty()) {
    stack(top, LimitNode{.count = rowsNeeded(select)});
  } else {
    stack(top, SortNode{select.order, rowsNeeded(select)});
  }
  return top;
}

void planAfterExchange(PlanNode& top, BoundSelect& select) {
  if (select.grouping) {
    aggregateFinally(top, select.grouping->keys.size(), std::move(select.grouping->calls));
    if (select.having) stack(top, FilterNode{*std::move(select.having)});
    project(top, std::move(select.outputs));
  }
  if (select.drops_repeated_outputs) {
    aggregatePartially(top, {.keys = firstColumns(top, select.names.size())});
    aggregateFinally(top, select.names.size(), {});
  }
  if (!select.order.empty()) stack(top, SortNode{select.order, rowsNeeded(select)});
  if (select.gapfill) {
    project(top, firstColumns(top, select.names.size()));
    std::vector<Type> types = top.output_types;
    types.push_back(types[select.gapfill->time_column]);
    stack(top, *select.gapfill, std::move(types));
  }
  if (select.limit || select.offset > 0) stack(top, LimitNode{select.offset, select.limit});
}

// The coordinator's part, whose first columns are the named ones. Adds the servers' to `plan`.
PlanNode planSelect(BoundSelect& select, Plan& plan) {
  PlanNode top = planBeforeExchange(select, plan);
  if (runsOnServers(select)) {
    PlanNode receive{.operation = ReceiveNode{.fragment = 1}, .output_types = top.output_types};
    plan.fragments.push_back({Placement::kTableServers, std::exchange(top, std::move(receive))});
  }
  planAfterExchange(top, select);
  return top;
}

}  // namespace

Plan planFragments(BoundSelect select) {
  Plan plan{.fragments = std::vector<Fragment>(1)};
  PlanNode top = planSelect(select, plan);
  project(top, firstColumns(top, select.names.size()));
  plan.fragments[0].root = std::move(top);
  plan.column_names = std::move(select.names);
  return plan;
}

}  // namespace gamay
