#include "cli/add_schema_command.h"

#include "cli/printing.h"
#include "storage/file_system.h"

namespace gamay {

Result<Schema> readSchemaFile(const std::string& file) {
  GAMAY_ASSIGN_OR_RETURN(const std::string json, readLocalFile(file));
  Result<Schema> schema = parseSchema(json);
  GAMAY_RETURN_IF_ERROR(schema.status().withContext(file));
  warnOfIgnoredKeys(file, schema->ignored);
  return schema;
}

Status runAddSchema(const AddSchemaOptions& options) {
  GAMAY_ASSIGN_OR_RETURN(const Schema schema, readSchemaFile(options.schema_file));
  return sendToController(options.controller,
                          {.method = "POST",
                           .path = "/schemas",
                           .query = {{"override", fmt::to_string(options.override_existing)},
                                     {"force", fmt::to_string(options.force)}},
                           .body = schema.json});
}

}  // namespace gamay
