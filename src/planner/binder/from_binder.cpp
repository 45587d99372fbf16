#include "planner/binder/from_binder.h"

#include "common/database_name.h"
#include "common/value_text.h"
#include "planner/binder/common_tables.h"
#include "planner/binder/dialect_choice.h"
#include "planner/binder/expression_binder.h"
#include "planner/binder/joins.h"
#include "planner/binder/query_binder.h"
#include "planner/binder/stored_tables.h"
#include "planner/binder/views.h"
#include "planner/logical/variables.h"

namespace gamay {
namespace {

// Whether every row of one side pairs with every row of the other.
bool isUnconditional(const sql::Join& join) {
  if (join.is_natural || join.match_condition || !join.using_columns.empty()) return false;
  return !join.on || (join.on->kind == sql::NodeKind::kBoolean && join.on->text == "true");
}

struct FromBinder {
  BindContext& context;
  const Environment& environment;
  bool sorts_subquery_star = false;

  // `lateral` also has the tables to the left, for those who may read them.
  BoundTables bind(const sql::TableRef& ref, const Environment& lateral) const {
    const BindContext::Nesting nesting(context, 1);
    context.builder.moveTo(ref.position);
    if (const auto* table = std::get_if<sql::NamedTable>(&ref.source)) {
      return bindNamed(ref, *table);
    }
    if (const auto* derived = std::get_if<sql::DerivedTable>(&ref.source)) {
      const Environment& seen = derived->is_lateral ? lateral : environment;
      return tableOf(bindRows(context, seen, *derived->query), ref, "");
    }
    if (std::holds_alternative<sql::Unnest>(ref.source)) {
      return bindUnnest(ref, BoundTables(), lateral, /*keeps_rows=*/false);
    }
    BoundTables joined = bindJoinOf(ref, lateral);
    if (!ref.alias) return joined;
    return tableOf({std::move(joined.relation), joined.scope.visibleColumns()}, ref, "");
  }

  BoundTables tableOf(BoundRows rows, const sql::TableRef& ref, std::string_view name) const {
    Scope::Table table{.qualifier = ref.alias.value_or(std::string(name)),
                       .sorts_star = sorts_subquery_star};
    table.title = table.qualifier.empty() ? "(subquery)" : table.qualifier;
    context.builder.moveTo(ref.position);
    renameColumns(context, rows.columns, ref.column_aliases, table.title);
    return {std::move(rows.relation), Scope(std::move(table), rows.columns)};
  }

  BoundTables bindNamed(const sql::TableRef& ref, const sql::NamedTable& named) const {
    const std::string_view written = named.name;
    const std::string name = nameInDatabase(written, context.database);
    if (!named.as_of.empty() && !context.catalog.findTable(name + named.as_of))
      context.builder.reject("AS OF is for Iceberg and Delta tables, and {} is none",
                             quoteForMessage(name));
    if (std::optional<BoundRows> rows =
            readCommonTable(context, environment, named.name + named.as_of)) {
      return tableOf(*std::move(rows), ref, written);
    }
    if (std::shared_ptr<const CatalogTable> table = context.catalog.findTable(name + named.as_of)) {
      BoundTables scan = bindScan(context.builder, std::move(table), ref.alias ? *ref.alias : name);
      if (ref.column_aliases.empty()) return scan;
      return tableOf({std::move(scan.relation), scan.scope.visibleColumns()}, ref, name);
    }
    if (const std::optional<CatalogView> view = context.catalog.findView(name)) {
      return tableOf(bindView(context, *view, ref.position), ref, withoutDatabase(name));
    }
    rejectTable(context.catalog, name.size() > written.size() ? name : written, ref.position,
                commonTableNames(environment));
  }

  // Repeats the rows of `left`.
  BoundTables bindUnnest(const sql::TableRef& ref, BoundTables left, const Environment& lateral,
                         bool keeps_rows) const {
    ExprBuilder& builder = context.builder;
    const auto& written = std::get<sql::Unnest>(ref.source);
    logical::Unnest unnest{.rules = {.adds_position = written.with_ordinality,
                                     .keeps_null = keeps_rows,
                                     .keeps_empty = keeps_rows}};
    std::vector<NamedColumn> columns;
    const auto add_column = [&](std::string name, Type type) {
      unnest.variables.push_back(logical::newVariable(builder, type));
      columns.push_back({context.keep(std::move(name)), unnest.variables.back()});
    };
    ExpressionBinder expressions(context, lateral, left.scope);
    for (const sql::Node& node : written.arrays) {
      Expr array = expressions.bind(node, {.name = "UNNEST"});
      if (!array.type.is_array) {
        builder.reject("UNNEST needs an array or a multi-value column, not {}", array.type.name());
      }
      const bool takes_alias = ref.alias && written.arrays.size() == 1;
      add_column(takes_alias ? *ref.alias : fmt::format("EXPR${}", columns.size()),
                 array.type.element());
      unnest.arrays.push_back(std::move(array));
    }
    if (written.with_ordinality) add_column("ordinality", TypeId::kInt);
    stackSteps(expressions.takeSteps(StepLevel::kRows), left.relation);
    left.relation.stack(std::move(unnest));
    left.scope.append(tableOf({.columns = std::move(columns)}, ref, "").scope, ref.position);
    return left;
  }

  BoundTables bindJoinOf(const sql::TableRef& ref, const Environment& lateral) const {
    using Kind = sql::Join::Kind;
    const auto& join = std::get<sql::Join>(ref.source);
    BoundTables left = bind(join.sides[0], lateral);
    context.countJoin();
    // These need no join.
    if (std::holds_alternative<sql::Unnest>(join.sides[1].source)) {
      const bool is_inner = join.kind == Kind::kCross || join.kind == Kind::kInner;
      if ((is_inner || join.kind == Kind::kLeft) && isUnconditional(join)) {
        return bindUnnest(join.sides[1], std::move(left), lateral, !is_inner);
      }
      if (is_inner && join.on && !join.match_condition) {
        BoundTables both =
            bindUnnest(join.sides[1], std::move(left), lateral, /*keeps_rows=*/false);
        ExpressionBinder(context, environment, both.scope).filter(both.relation, *join.on, "ON");
        return both;
      }
    }
    ExpressionBinder left_names(context, lateral, left.scope);
    const EnclosingQuery beside{left_names, {.name = "FROM"}};
    BoundTables right = bind(join.sides[1], within(beside, lateral));
    return bindJoin(context, environment, ref, std::move(left), std::move(right));
  }
};

}  // namespace

BoundTables bindFrom(BindContext& context, const Environment& environment,
                     const sql::Select& select) {
  // Pinot's single-stage engine treats the subqueries of a GAPFILL as tables.
  const bool sorts = context.builder.dialect() != Dialect::kStandard && fillsGaps(select);
  return FromBinder{context, environment, sorts}.bind(*select.from, environment);
}

}  // namespace gamay
