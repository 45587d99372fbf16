// From SQL text to a plan.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "planner/catalog.h"
#include "planner/plan.h"
#include "planner/query_options.h"
#include "planner/shortcuts.h"
#include "sql/explain_mode.h"

namespace gamay {

class ParameterRecipe;

struct PlannedQuery {
  // The result's types are plan->fragments[0].root.output_types.
  std::shared_ptr<const Plan> plan;
  std::vector<Value> parameters;
  QueryOptions options;
  sql::ExplainMode explain = sql::ExplainMode::kNone;
  // What may stand for a plan that scatters, if one server has all that it reads. May be null.
  std::shared_ptr<const Plan> sole_server_plan;
  Shortcuts shortcuts;
};

// `request_options` is "key=value;key=value". A SET in the text wins over an OPTION(...) in the
// text, which wins over `request_options`. `default_dialect` holds unless one of them chooses.
//
// Fails with kSqlSyntax, kUnsupported (SQL that Gamay does not run), kSqlValidation, kUnknownTable
// or kUnknownColumn, giving the line and column. Safe to call from any thread.
//
// A `recipe`, which must be new and for the literals of `sql`, is finished on success.
Result<PlannedQuery> planQuery(std::string_view sql, std::string_view request_options,
                               Dialect default_dialect, const Catalog& catalog,
                               ParameterRecipe* recipe = nullptr);

}  // namespace gamay
