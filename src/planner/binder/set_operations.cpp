#include "planner/binder/set_operations.h"

#include <array>

#include "planner/binder/expression_binder.h"
#include "planner/binder/query_binder.h"
#include "planner/binder/type_rules.h"
#include "planner/logical/conditions.h"
#include "planner/logical/walk.h"

namespace gamay {
namespace {

using Kind = sql::SetOperation::Kind;
using logical::Variable;

void widenColumn(const ExprBuilder& builder, Type& type, Type next, size_t column,
                 std::string_view user) {
  if (next == type || next == TypeId::kUnknown) return;
  const std::optional<Type> common = type == TypeId::kUnknown ? next : commonType(type, next);
  if (!common) {
    builder.reject("in column {} of {}, no type holds both {} and {}; cast one of them", column + 1,
                   user, type.name(), next.name());
  }
  type = *common;
}

void convert(ExprBuilder& builder, BoundRows& rows, std::span<const Type> types) {
  Computation computation(builder);
  for (size_t i = 0; i < types.size(); ++i) {
    NamedColumn& column = rows.columns[i];
    const auto converted = [&](Variable variable) {
      return computation.variableFor(builder.cast(variable.read(), types[i]));
    };
    column = {column.name, converted(column.variable),
              column.with_nulls ? std::optional(converted(*column.with_nulls)) : std::nullopt};
  }
  std::move(computation).stackOn(rows.relation);
}

std::vector<Variable> variablesOf(const BoundRows& rows) {
  std::vector<Variable> variables(rows.columns.size());
  std::ranges::transform(rows.columns, variables.begin(), &NamedColumn::variable);
  return variables;
}

BoundRows unite(ExprBuilder& builder, std::vector<BoundRows> operands) {
  BoundRows all{.columns = operands[0].columns};
  for (NamedColumn& column : all.columns) {
    column.variable = logical::newVariable(builder, column.variable.type);
  }
  logical::Union united{.variables = variablesOf(all)};
  for (BoundRows& operand : operands) {
    united.sources.push_back(variablesOf(operand));
    all.relation.inputs.push_back(std::move(operand.relation));
  }
  // IS NULL sees the tables' nulls through a union, as it does through any other subquery.
  for (size_t i = 0; i < all.columns.size(); ++i) {
    const auto hides_nulls = [&](const BoundRows& x) {
      return x.columns[i].with_nulls.has_value();
    };
    if (std::ranges::none_of(operands, hides_nulls)) continue;
    all.columns[i].with_nulls =
        united.variables.emplace_back(logical::newVariable(builder, united.variables[i].type));
    for (size_t k = 0; k < operands.size(); ++k) {
      const NamedColumn& column = operands[k].columns[i];
      united.sources[k].push_back(column.with_nulls.value_or(column.variable));
    }
  }
  all.relation.operation = std::move(united);
  return all;
}

// Numbers the copies of each row, so that the nth of one side can match the nth of the other.
Variable numberCopies(ExprBuilder& builder, BoundRows& rows) {
  const Variable number = logical::newVariable(builder, TypeId::kLong);
  logical::Window window{.partition = logical::VariableSet(variablesOf(rows)).list()};
  window.calls.push_back(
      {number, {.function = WindowFunction::kRowNumber, .result_type = TypeId::kLong}});
  rows.relation.stack(std::move(window));
  return number;
}

void keepMatching(ExprBuilder& builder, BoundRows& left, BoundRows right, logical::Join join,
                  bool counts_copies) {
  for (size_t i = 0; i < left.columns.size(); ++i) {
    join.conditions.push_back(logical::makeEquality(builder, left.columns[i].variable.read(),
                                                    right.columns[i].variable.read(),
                                                    /*matches_nulls=*/true));
  }
  if (counts_copies) {
    const Variable left_number = numberCopies(builder, left);
    const Variable right_number = numberCopies(builder, right);
    join.conditions.push_back(
        logical::makeEquality(builder, left_number.read(), right_number.read()));
  }
  left.relation = makeJoin(std::move(join), std::move(left.relation), std::move(right.relation));
}

std::vector<BoundRows> bindOperands(BindContext& context, const Environment& environment,
                                    const sql::SetOperation& operation) {
  constexpr auto kNames = std::to_array<std::string_view>({"UNION", "INTERSECT", "EXCEPT"});
  const std::string_view name = kNames.at(static_cast<size_t>(operation.kind));
  ExprBuilder& builder = context.builder;
  std::vector<BoundRows> operands;
  std::vector<Type> types;
  for (const sql::Query& query : operation.operands) {
    const BoundRows& rows = operands.emplace_back(bindRows(context, environment, query));
    builder.moveTo(query.position);
    types.resize(operands[0].columns.size());
    if (rows.columns.size() != types.size()) {
      builder.reject("this side of {} has {} column(s), but the first has {}", name,
                     rows.columns.size(), types.size());
    }
    for (size_t i = 0; i < types.size(); ++i) {
      widenColumn(builder, types[i], rows.columns[i].variable.type, i, name);
      if (types[i].is_array && (operation.kind != Kind::kUnion || !operation.all)) {
        builder.reject("{} cannot compare the multi-value column {}; UNION ALL need not", name,
                       i + 1);
      }
    }
  }
  for (BoundRows& rows : operands) convert(builder, rows, types);
  return operands;
}

}  // namespace

BoundRows bindSetOperation(BindContext& context, const Environment& environment,
                           const sql::SetOperation& operation) {
  std::vector<BoundRows> operands = bindOperands(context, environment, operation);
  BoundRows rows;
  if (operation.kind == Kind::kUnion) {
    rows = unite(context.builder, std::move(operands));
  } else {
    rows = std::move(operands[0]);
    const JoinKind kind = operation.kind == Kind::kIntersect ? JoinKind::kSemi : JoinKind::kAnti;
    for (BoundRows& right : std::span(operands).subspan(1)) {
      context.countJoin();
      keepMatching(context.builder, rows, std::move(right),
                   {.kind = kind, .strategy = environment.strategy}, operation.all);
    }
  }
  if (!operation.all) dropRepeatedRows(context.builder, rows);
  return rows;
}

BoundRows bindValues(BindContext& context, const Environment& environment,
                     const sql::Values& values) {
  ExprBuilder& builder = context.builder;
  const Scope no_tables;
  ExpressionBinder expressions(context, environment, no_tables);
  std::vector<Type> types(values.rows[0].size());
  if (types.size() > kListItemsMax) {
    builder.reject("a row of VALUES can have at most {} items", kListItemsMax);
  }
  logical::Expand expand;
  for (const std::vector<sql::Node>& row : values.rows) {
    std::vector<Expr>& list = expand.lists.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      list.push_back(expressions.bind(row[i], {.name = "VALUES"}));
      widenColumn(builder, types[i], list[i].type, i, "VALUES");
    }
  }
  BoundRows rows;
  const std::string_view prefix = builder.dialect() == Dialect::kStandard ? "col" : "EXPR$";
  for (size_t i = 0; i < types.size(); ++i) {
    for (std::vector<Expr>& list : expand.lists)
      list[i] = builder.cast(std::move(list[i]), types[i]);
    expand.variables.push_back(logical::newVariable(builder, types[i]));
    rows.columns.push_back({context.keep(fmt::format("{}{}", prefix, i)), expand.variables[i]});
  }
  stackSteps(expressions.takeSteps(StepLevel::kRows), rows.relation);
  rows.relation.stack(std::move(expand));
  return rows;
}

}  // namespace gamay
