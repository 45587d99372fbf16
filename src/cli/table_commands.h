// `gamay table`, `gamay ingest` and `gamay status`, which need only a controller's address.
#pragma once

#include <string>
#include <vector>

#include "cli/sql_command.h"

namespace gamay {

struct TableCommandOptions {
  std::string controller_url = "http://localhost:9000";
  std::string verb;
  std::string table;
  std::vector<std::string> files;
  OutputFormat format = OutputFormat::kTable;
};

Status runTableCommand(const TableCommandOptions& options);
// Adds each file's rows to an offline table, or to a local stream. False if any was rejected.
Result<bool> runIngest(const TableCommandOptions& options);
// False if a node is down, a segment is not served or a consumer is stalled.
Result<bool> runStatus(const TableCommandOptions& options);

}  // namespace gamay
