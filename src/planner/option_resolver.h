// Settles a query's options from the places where they can be given.
#pragma once

#include <string_view>

#include "planner/query_options.h"
#include "sql/syntax.h"

namespace gamay {

// In the order of precedence that planQuery() states. Throws kSqlValidation for a bad value.
QueryOptions resolveOptions(const sql::Statement& statement, std::string_view request_options,
                            Dialect default_dialect);

// The keys among them that have no effect.
std::vector<std::string> ignoredOptions(const sql::Statement& statement,
                                        std::string_view request_options);

}  // namespace gamay
