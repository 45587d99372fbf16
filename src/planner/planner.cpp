#include "planner/planner.h"

#include "planner/binder/binder.h"
#include "planner/binder/dialect_choice.h"
#include "planner/cost/estimator.h"
#include "planner/logical_tables.h"
#include "planner/optimizer.h"
#include "planner/option_resolver.h"
#include "planner/physical/fragment_planner.h"
#include "planner/timestamp_rewrite.h"
#include "sql/parser.h"

namespace gamay {

Result<PlannedQuery> planQuery(std::string_view sql, std::string_view request_options,
                               Dialect default_dialect, const Catalog& catalog) {
  return catchFailure([&] {
    const sql::Statement statement = sql::parseStatement(sql);
    PlannedQuery planned{.options = resolveOptions(statement, request_options, default_dialect)};
    planned.explain = statement.explain;
    if (statement.view_command) fail(ErrorCode::kUnsupported, "only a query can stand here");
    QueryOptions& options = planned.options;
    options.dialect = dialectFor(statement.query, options.dialect, catalog);

    ExprBuilder builder(options.dialect, options.null_handling);
    logical::Query query = bindQuery(statement.query, options, catalog, builder);
    expandLogicalTables(query, builder);
    optimize(query, builder, catalog, options);
    // A query of one table is planned without estimates.
    if (planned.explain == sql::ExplainMode::kAnalyze && query.root.estimated_rows < 0) {
      Estimator estimator(query, builder, catalog);
      estimateRows(query, estimator);
    }
    if (options.accelerate) useTimestampIndexes(query, builder);
    planned.plan = std::make_shared<const Plan>(
        planFragments(std::move(query), builder, catalog, options, planned.parameters));
    return planned;
  });
}

}  // namespace gamay
