#include "planner/binder/query_binder.h"

#include "planner/binder/common_tables.h"
#include "planner/binder/from_binder.h"
#include "planner/binder/hints.h"
#include "planner/binder/select_binder.h"
#include "planner/binder/set_operations.h"

namespace gamay {
namespace {

// A query takes about as much of the stack as this many levels of an expression.
constexpr size_t kLevelsOfQuery = 8;

}  // namespace

BoundRows bindRows(BindContext& context, Environment environment, const sql::Query& query,
                   uint64_t default_limit) {
  context.builder.moveTo(query.position);
  context.countQuery();
  const BindContext::Nesting nesting(context, kLevelsOfQuery);
  const std::vector<std::unique_ptr<CommonTable>> common_tables =
      bindCommonTables(context, environment, query.with);
  const Ordering ordering{query.order_by, query.offset, query.limit.value_or(default_limit)};

  if (const auto* select = std::get_if<sql::Select>(&query.body)) {
    environment.strategy = joinStrategyOf(select->hints).value_or(environment.strategy);
    BoundTables source = select->from ? bindFrom(context, environment, *select) : BoundTables();
    return bindSelect(context, environment, *select, std::move(source), ordering);
  }
  const auto* values = std::get_if<sql::Values>(&query.body);
  BoundRows rows = values != nullptr ? bindValues(context, environment, *values)
                                     : bindSetOperation(context, environment,
                                                        std::get<sql::SetOperation>(query.body));
  if (ordering.keys.empty() && ordering.offset == 0 && ordering.limit == sql::kLimitAll)
    return rows;

  sql::Select everything;
  everything.items.push_back(
      {.expression = {.kind = sql::NodeKind::kStar, .position = query.position}});
  BoundTables source{std::move(rows.relation), Scope({.title = "(result)"}, rows.columns)};
  return bindSelect(context, environment, everything, std::move(source), ordering);
}

}  // namespace gamay
