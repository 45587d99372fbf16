#include "cli/add_schema_command.h"
#include "cli/add_table_command.h"
#include "cli/flags/commands.h"
#include "cli/ingestion_job_command.h"
#include "cli/segment_commands.h"

namespace gamay {
namespace {

void addCredentialFlags(CLI::App& command, Credentials& credentials) {
  command.add_option("-user", credentials.user, "For basic authentication");
  command.add_option("-password", credentials.password, "For basic authentication");
  command.add_option("-authToken", credentials.auth_token, "The Authorization header");
}

void addControllerAddressFlags(CLI::App& command, ControllerOptions& controller) {
  command.add_option("-controllerHost", controller.host)->capture_default_str();
  command.add_option("-controllerPort", controller.port)->capture_default_str();
  command.add_option("-controllerProtocol", controller.protocol)->capture_default_str();
  addCredentialFlags(command, controller.credentials);
}

void addControllerFlags(CLI::App& command, ControllerOptions& controller) {
  command.add_flag("-exec", controller.execute, "Send it; without this flag, only check the files");
  command.add_option("-database", controller.database, "The database header");
  addControllerAddressFlags(command, controller);
}

void addAddTable(CLI::App& app) {
  const auto [command, options] =
      addCommand(app,
                 {"AddTable", "Create a table",
                  "gamay AddTable -schemaFile schema.json -tableConfigFile table.json -exec"},
                 runAddTable);
  command->add_option("-tableConfigFile,-tableConf,-tableConfig,-filePath", options->config_file,
                      "The table's config");
  command->add_option("-offlineTableConfigFile", options->offline_config_file,
                      "Half of a hybrid table");
  command->add_option("-realtimeTableConfigFile", options->realtime_config_file, "The other half");
  command->add_option("-schemaFile,-schemaFileName,-schema", options->schema_file,
                      "The schema, unless the controller has it");
  command->add_flag("-update", options->update, "Replace an existing table's config");
  addControllerFlags(*command, options->controller);
}

void addAddSchema(CLI::App& app) {
  const auto [command, options] = addCommand(
      app, {"AddSchema", "Upload a schema", "gamay AddSchema -schemaFile schema.json -exec"},
      runAddSchema);
  command->add_option("-schemaFile", options->schema_file, "The schema")->required();
  command->add_flag("-override", options->override_existing, "Update a schema of the same name");
  command->add_flag("-force", options->force, "Ask for an update even if it is incompatible");
  addControllerFlags(*command, options->controller);
}

void addIngestionJob(CLI::App& app) {
  const auto [command, options] =
      addCommand(app,
                 {"LaunchDataIngestionJob", "Load data files as a job's spec says",
                  "gamay LaunchDataIngestionJob -jobSpecFile job.yaml"},
                 runIngestionJobCommand);
  command->add_option("-jobSpecFile,-jobSpec", options->spec_file, "The job's YAML")->required();
  command->add_option("-values", options->values, "For ${NAME} in the spec")
      ->type_name("NAME=VALUE");
  command->add_option("-propertyFile", options->property_file, "More values, one on each line");
  command->add_option("-controllerURI", options->controller_url,
                      "Replaces the controller's address in the spec");
  command->add_flag("--on-minions", options->runs_on_minions,
                    "Have the cluster's minions do the work, and follow them");
  addCredentialFlags(*command, options->credentials);
}

void addCreateSegment(CLI::App& app) {
  const auto [command, options] =
      addCommand(app,
                 {"CreateSegment", "Build segments from data files",
                  "gamay CreateSegment -dataDir data -format CSV -outDir segments -schemaFile "
                  "schema.json -tableConfigFile table.json"},
                 runCreateSegment);
  command->add_option("-dataDir", options->data_dir, "A folder or S3 prefix")->required();
  command->add_option("-format", options->format, "Also the extension of the files to read")
      ->required();
  command->add_option("-outDir", options->out_dir, "Gets the archives")->required();
  command->add_option("-tableConfigFile", options->config_file)->required();
  command->add_option("-schemaFile", options->schema_file)->required();
  command->add_option("-readerConfigFile", options->reader_config_file,
                      "The reader's properties, as JSON");
  command->add_flag("-overwrite", options->overwrite, "Replace archives of the same names");
  command->add_option("-numThreads", options->thread_count, "Files built at once")
      ->check(CLI::Range(1, 1024));
}

void addUploadSegment(CLI::App& app) {
  const auto [command, options] =
      addCommand(app,
                 {"UploadSegment", "Push a folder of segments",
                  "gamay UploadSegment -segmentDir segments -tableName orders"},
                 runUploadSegment);
  command->add_option("-segmentDir", options->segment_dir, "A folder or S3 prefix")->required();
  command->add_option("-tableName", options->table_name)->required();
  command->add_option("-tableType", options->table_type)
      ->check(CLI::IsMember({"OFFLINE"}, CLI::ignore_case));
  addControllerAddressFlags(*command, options->controller);
}

}  // namespace

void addPinotCommands(CLI::App& app) {
  addAddTable(app);
  addAddSchema(app);
  addIngestionJob(app);
  addCreateSegment(app);
  addUploadSegment(app);
}

}  // namespace gamay
