#include "planner/timestamp_rewrite.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "expr/expr_columns.h"
#include "expr/scalar_function.h"
#include "planner/logical/variables.h"
#include "planner/logical/walk.h"
#include "planner/rules/rules.h"
#include "planner/virtual_columns.h"
#include "table/timestamp_index.h"

namespace gamay {
namespace {

struct Rewriter {
  logical::Scan& scan;
  ExprBuilder& builder;

  std::string constantText(const Expr& expr) const {
    const bool is_text = ExprBuilder::isConstant(expr) && expr.type == TypeId::kString &&
                         !builder.isNullConstant(expr);
    return is_text ? std::string(builder.exactValue(expr).as<std::string_view>()) : "";
  }

  // The unit of dateTrunc(unit, column), whose other arguments may only repeat their defaults.
  std::optional<CalendarUnit> unitOf(const Expr& expr) const {
    static constexpr std::array<std::string_view, 3> kDefaults = {"MILLISECONDS", "UTC",
                                                                  "MILLISECONDS"};
    if (expr.kind != ExprKind::kCall || expr.function->name != "datetrunc" ||
        expr.args[1].kind != ExprKind::kColumn) {
      return std::nullopt;
    }
    for (size_t i = 2; i < expr.args.size(); ++i) {
      if (!absl::EqualsIgnoreCase(constantText(expr.args[i]), kDefaults.at(i - 2))) return {};
    }
    return findCalendarUnit(constantText(expr.args[0]));
  }

  void operator()(Expr& expr) const {
    for (Expr& argument : argumentsOverInput(expr)) (*this)(argument);
    const std::optional<CalendarUnit> unit = unitOf(expr);
    if (!unit) return;
    const auto read = std::ranges::find(scan.columns, logical::variableOf(expr.args[1]),
                                        &logical::Scan::Column::variable);
    if (read == scan.columns.end()) return;
    const CatalogTable& table = *scan.table;
    const ColumnId id =
        columnIdFor(TruncatedTime{columnAt(table, read->position).name, *unit}.name());
    const auto named = std::ranges::find(table.columns, id, &CatalogColumn::id);
    if (named == table.columns.end()) return;
    const auto hidden = std::find_if(named + 1, table.columns.end(), [&](const auto& column) {
      return column.id == id && column.type == expr.type;
    });
    if (hidden == table.columns.end()) return;
    expr = variableFor(static_cast<uint32_t>(hidden - table.columns.begin()), read->reads_nulls)
               .read();
  }

  logical::Variable variableFor(uint32_t position, bool reads_nulls) const {
    for (const logical::Scan::Column& column : scan.columns) {
      if (column.position == position && column.reads_nulls == reads_nulls) return column.variable;
    }
    const Type type = scan.table->columns[position].type;
    scan.columns.push_back({logical::newVariable(builder, type), position, reads_nulls});
    return scan.columns.back().variable;
  }
};

}  // namespace

// Whatever can read one variable of a scan can read any other.
void useTimestampIndexes(logical::Query& query, ExprBuilder& builder) {
  bool has_index = false;
  forEachTree(query, [&](logical::Relation& tree) {
    forEachRelation(tree, [&](logical::Relation& leaf) {
      auto* scan = leaf.as<logical::Scan>();
      if (scan == nullptr || !scan->table->columns.back().is_hidden) return;
      has_index = true;
      const Rewriter rewrite{*scan, builder};
      forEachRelation(tree, [&](logical::Relation& reader) { forEachExpr(reader, rewrite); });
    });
  });
  if (has_index) pruneUnused(query);
}

}  // namespace gamay
