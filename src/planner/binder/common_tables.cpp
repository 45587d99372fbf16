#include "planner/binder/common_tables.h"

#include <absl/strings/match.h>

#include "common/value_text.h"
#include "planner/binder/query_binder.h"
#include "planner/logical/variables.h"
#include "planner/logical/walk.h"

namespace gamay {
namespace {

void forEachVariable(std::vector<NamedColumn>& columns,
                     absl::FunctionRef<void(logical::Variable&)> visit) {
  for (NamedColumn& column : columns) {
    visit(column.variable);
    if (column.with_nulls) visit(*column.with_nulls);
    if (column.span) visit(*column.span);
  }
}

BoundRows readShared(ExprBuilder& builder, const CommonTable& table) {
  BoundRows rows{.columns = table.rows.columns};
  logical::SharedRows shared{.index = *table.shared_index};
  forEachVariable(rows.columns, [&](logical::Variable& variable) {
    shared.columns.push_back({logical::newVariable(builder, variable.type), variable});
    variable = shared.columns.back().variable;
  });
  rows.relation.operation = std::move(shared);
  return rows;
}

BoundRows readCopy(BindContext& context, const CommonTable& table) {
  forEachRelation(table.rows.relation, [&](const logical::Relation& relation) {
    if (relation.inputs.empty()) context.countQuery();
    if (relation.as<logical::Join>() != nullptr) context.countJoin();
    forEachExpr(relation, [&](const Expr& expr) { context.builder.countNodes(expr); });
  });
  logical::Renaming renaming;
  BoundRows rows{copyWithFreshVariables(table.rows.relation, context.builder, renaming),
                 table.rows.columns};
  forEachVariable(rows.columns,
                  [&](logical::Variable& variable) { variable = renamed(variable, renaming); });
  return rows;
}

}  // namespace

std::vector<std::unique_ptr<CommonTable>> bindCommonTables(BindContext& context,
                                                           Environment& environment,
                                                           std::span<const sql::CommonTable> with) {
  std::vector<std::unique_ptr<CommonTable>> tables;
  for (const sql::CommonTable& written : with) {
    BoundRows rows = bindRows(context, environment, *written.query);
    context.builder.moveTo(written.position);
    for (const auto& earlier : tables) {
      if (!absl::EqualsIgnoreCase(earlier->name, written.name)) continue;
      context.builder.reject("WITH defines {} twice", quoteForMessage(written.name));
    }
    renameColumns(context, rows.columns, written.column_names, written.name);
    CommonTable& table = *tables.emplace_back(
        std::make_unique<CommonTable>(written.name, environment.common_tables, std::move(rows)));
    if (outerVariablesOf(table.rows.relation).empty()) {
      table.shared_index = static_cast<uint32_t>(context.shared.size());
      context.shared.push_back(std::move(table.rows.relation));
    }
    environment.common_tables = &table;
  }
  return tables;
}

std::optional<BoundRows> readCommonTable(BindContext& context, const Environment& environment,
                                         std::string_view name) {
  for (const CommonTable* t = environment.common_tables; t != nullptr; t = t->previous) {
    if (!absl::EqualsIgnoreCase(t->name, name)) continue;
    return t->shared_index ? readShared(context.builder, *t) : readCopy(context, *t);
  }
  return std::nullopt;
}

std::vector<std::string> commonTableNames(const Environment& environment) {
  std::vector<std::string> names;
  for (const CommonTable* t = environment.common_tables; t != nullptr; t = t->previous) {
    names.emplace_back(t->name);
  }
  return names;
}

}  // namespace gamay
