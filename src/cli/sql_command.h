// `gamay sql`: asks a broker, and prints its answer as a table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace gamay {

struct SqlOptions {
  std::string sql;  // "-" stands for stdin.
  std::string broker_url = "http://localhost:8099";
  std::string dialect = "standard";
  std::vector<std::string> query_options;  // Each "key=value".
};

Status runSql(const SqlOptions& options);

// What runSql() prints: the table and a summary. An error with a position shows that line of the
// SQL.
Result<std::string> answerAsText(const SqlOptions& options);

// How a shell command that asks this broker begins.
std::string sqlCommandFor(std::string_view broker_url);

}  // namespace gamay
