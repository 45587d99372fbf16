#include "planner/planner.h"

#include "planner/binder/binder.h"
#include "planner/fragment_planner.h"
#include "planner/option_resolver.h"
#include "planner/timestamp_rewrite.h"
#include "sql/parser.h"

namespace gamay {

Result<PlannedQuery> planQuery(std::string_view sql, std::string_view request_options,
                               Dialect default_dialect, const Catalog& catalog) {
  return catchFailure([&] {
    const sql::Statement statement = sql::parseStatement(sql);
    PlannedQuery query{.options = resolveOptions(statement, request_options, default_dialect)};
    query.explain = statement.explain;
    if (statement.view_command) fail(ErrorCode::kUnsupported, "views are not supported");
    BoundSelect select = bindSelect(statement.query, query.options, catalog);
    if (query.options.accelerate) useTimestampIndexes(select);
    query.parameters = std::move(select.parameters);
    query.plan = std::make_shared<const Plan>(planFragments(std::move(select)));
    return query;
  });
}

}  // namespace gamay
