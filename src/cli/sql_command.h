// Asks a broker one statement, and prints its answer.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace gamay {

enum class OutputFormat : uint8_t { kTable, kCsv, kJson };

struct SqlOptions {
  std::string sql;
  std::string broker_url = "http://localhost:8099";
  bool is_relayed = false;  // That is a controller's URL.
  std::string dialect = "standard";
  std::vector<std::string> query_options;  // Each "key=value".
  OutputFormat format = OutputFormat::kTable;
  std::function<bool()> is_wanted;  // If given, the query is given up once it says no.
};

// An error with a position shows that line of the SQL.
Status printAnswer(const SqlOptions& options);
// What that prints.
Result<std::string> answerAsText(const SqlOptions& options);

// How a shell command that asks this broker begins.
std::string sqlCommandFor(std::string_view broker_url);

}  // namespace gamay
