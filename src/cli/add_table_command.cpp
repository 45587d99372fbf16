#include "cli/add_table_command.h"

#include <absl/strings/ascii.h>

#include "cli/add_schema_command.h"
#include "cli/printing.h"
#include "index/index_type.h"
#include "ingest/transform_plan.h"
#include "net/json_text.h"
#include "storage/file_system.h"
#include "table/table_config.h"

namespace gamay {
namespace {

Result<std::vector<TableConfig>> readConfigs(const AddTableOptions& options) {
  std::vector<TableConfig> configs;
  for (const std::string& file :
       {options.config_file, options.offline_config_file, options.realtime_config_file}) {
    if (file.empty()) continue;
    GAMAY_ASSIGN_OR_RETURN(const std::string json, readLocalFile(file));
    Result<TableConfig> config = parseTableConfig(json, indexSyntaxes());
    GAMAY_RETURN_IF_ERROR(config.status().withContext(file));
    for (const TableConfig& other : configs) {
      if (other.name == config->name && other.type != config->type) continue;
      return makeError(ErrorCode::kInvalidArgument,
                       "{} and {} are not the two halves of one table; add them separately",
                       other.nameWithType(), config->nameWithType());
    }
    warnOfIgnoredKeys(file, config->ignored);
    configs.push_back(*std::move(config));
  }
  if (configs.empty()) return Status(ErrorCode::kInvalidArgument, "-tableConfigFile is required");
  return configs;
}

Status send(const AddTableOptions& options, std::string_view collection, std::string_view table,
            std::string body) {
  return sendToController(
      options.controller,
      {.method = options.update ? "PUT" : "POST",
       .path = options.update ? fmt::format("{}/{}", collection, table) : std::string(collection),
       .body = std::move(body)});
}

}  // namespace

Status runAddTable(const AddTableOptions& options) {
  GAMAY_ASSIGN_OR_RETURN(const std::vector<TableConfig> configs, readConfigs(options));
  const std::string& table = configs.front().name;
  if (options.schema_file.empty()) {
    for (const TableConfig& config : configs)
      GAMAY_RETURN_IF_ERROR(send(options, "/tables", table, config.json));
    return {};
  }

  GAMAY_ASSIGN_OR_RETURN(const Schema schema, readSchemaFile(options.schema_file));
  std::string body = fmt::format(R"({{"tableName":{},"schema":{})", jsonString(table), schema.json);
  for (const TableConfig& config : configs) {
    GAMAY_RETURN_IF_ERROR(checkTable(config, schema));
    body +=
        fmt::format(R"(,"{}":{})", absl::AsciiStrToLower(tableTypeName(config.type)), config.json);
  }
  return send(options, "/tableConfigs", table, body + '}');
}

}  // namespace gamay
