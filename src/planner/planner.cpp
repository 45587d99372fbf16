#include "planner/planner.h"

#include "planner/binder/binder.h"
#include "planner/binder/dialect_choice.h"
#include "planner/cost/estimator.h"
#include "planner/given_tables.h"
#include "planner/logical_tables.h"
#include "planner/optimizer.h"
#include "planner/option_resolver.h"
#include "planner/parameter_recipe.h"
#include "planner/physical/fragment_planner.h"
#include "planner/physical/sole_server.h"
#include "planner/plan_walk.h"
#include "planner/timestamp_rewrite.h"
#include "sql/parser.h"

namespace gamay {
namespace {

void allowLiteralsToVary(const sql::Node& node, ParameterRecipe& recipe) {
  if (!node.token.empty()) recipe.allowToVary(node.token);
  for (const sql::Node& argument : node.args) allowLiteralsToVary(argument, recipe);
}

// Outside a WHERE, a literal's text may also name a column, number one, or match a group's key.
void allowLiteralsToVary(const sql::Query& query, ParameterRecipe& recipe) {
  for (const sql::CommonTable& table : query.with) allowLiteralsToVary(*table.query, recipe);
  const auto* select = std::get_if<sql::Select>(&query.body);
  if (select == nullptr || !select->from) return;
  if (select->where) allowLiteralsToVary(*select->where, recipe);
  if (const auto* derived = std::get_if<sql::DerivedTable>(&select->from->source)) {
    allowLiteralsToVary(*derived->query, recipe);
  }
}

// A call that may be skipped would take even the row of a plain aggregate with it. EXPLAIN shows
// the plan that holds for any number of servers.
bool maySuitSoleServer(const PlannedQuery& query) {
  return query.plan->fragments.size() == 2 && scatters(*query.plan) &&
         !query.options.skips_unavailable && query.explain == sql::ExplainMode::kNone;
}

}  // namespace

Result<PlannedQuery> planQuery(std::string_view sql, std::string_view request_options,
                               Dialect default_dialect, const Catalog& catalog,
                               ParameterRecipe* recipe) {
  return catchFailure([&] {
    const sql::Statement statement = sql::parseStatement(sql);
    PlannedQuery planned{.options = resolveOptions(statement, request_options, default_dialect)};
    planned.explain = statement.explain;
    if (statement.view_command || statement.table_command || statement.lake_command)
      fail(ErrorCode::kUnsupported, "only a query can stand here");
    QueryOptions& options = planned.options;
    options.dialect = dialectFor(statement.query, options.dialect, catalog, options.database);

    if (recipe != nullptr) allowLiteralsToVary(statement.query, *recipe);
    ExprBuilder builder(options.dialect, options.null_handling, recipe);
    logical::Query query = bindQuery(statement.query, options, catalog, builder);
    expandLogicalTables(query, builder);
    expandGivenTables(query, builder);
    planned.shortcuts =
        optimize(query, builder, catalog, options, planned.explain != sql::ExplainMode::kNone);
    // A query of one table is planned without estimates.
    if (planned.explain == sql::ExplainMode::kAnalyze && query.root.estimated_rows < 0) {
      Estimator estimator(query, builder, catalog);
      estimateRows(query, estimator);
    }
    if (options.accelerate) useTimestampIndexes(query, builder);
    planned.plan = std::make_shared<const Plan>(
        planFragments(std::move(query), builder, catalog, options, planned.parameters));
    if (maySuitSoleServer(planned)) {
      planned.sole_server_plan = std::make_shared<const Plan>(planForSoleServer(*planned.plan));
    }
    builder.finishRecipe();
    return planned;
  });
}

}  // namespace gamay
