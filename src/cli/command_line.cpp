// CLI11 is slow to compile, so only this file includes it. A command is an options struct and a run
// function in a file of its own, and a function here that declares its flags.
#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <memory>
#include <utility>

#include "cli/add_schema_command.h"
#include "cli/add_table_command.h"
#include "cli/ingestion_job_command.h"
#include "cli/load_command.h"
#include "cli/node.h"
#include "cli/quickstart.h"
#include "cli/rejected_command.h"
#include "cli/restore_command.h"
#include "cli/segment_commands.h"
#include "cli/sql_command.h"
#include "cli/standalone.h"
#include "common/status.h"
#include "common/suggest.h"
#include "common/value_text.h"

namespace gamay {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitMisused = 2;

// Returns the command and the options that its flags are to fill. Once they are parsed, `run` is
// called, and its error is thrown as a Failure.
template <typename Options>
std::pair<CLI::App*, Options*> addCommand(CLI::App& app, const std::string& name,
                                          const std::string& summary,
                                          Status (*run)(const Options&)) {
  auto options = std::make_shared<Options>();
  CLI::App* command = app.add_subcommand(name, summary);
  command->allow_non_standard_option_names();  // Pinot's verbs have flags like -schemaFile.
  command->callback([options, run] { failIfError(run(*options)); });
  return {command, options.get()};
}

void addMemoryFlag(CLI::App& command, std::optional<size_t>& bytes) {
  command
      .add_option_function<std::string>(
          "--memory",
          [&bytes](const std::string& text) { bytes = valueOrFail(parseMemorySize(text)); },
          "The budget for queries and consuming segments, such as 4G")
      ->type_name("SIZE");
}

void addWorkloadFlags(CLI::App& command, WorkloadOptions& options) {
  command
      .add_option("--spill-dir", options.spill_folder,
                  "Where queries put what memory cannot hold; by default, the data folder")
      ->type_name("DIR");
  const auto set_spill_limit = [&options](const std::string& text) {
    options.spill_bytes_max = parseByteCount(text);
    if (options.spill_bytes_max) return;
    fail(ErrorCode::kInvalidArgument, "--spill-limit takes a size such as 512M or 20G, not {}",
         quoteForMessage(text));
  };
  command
      .add_option_function<std::string>(
          "--spill-limit", set_spill_limit,
          "The most that they may have there; by default, half of the free disk")
      ->type_name("SIZE");
  command.add_option("--small-queries", options.small_queries_max, "How many may run at once")
      ->check(CLI::Range(1, 100'000));
  command.add_option("--large-queries", options.large_queries_max, "How many may run at once")
      ->check(CLI::Range(1, 100'000));
  command
      .add_option("--waiting-queries", options.waiting_queries_max,
                  "How many more of each class may wait; the rest are refused with 429")
      ->check(CLI::Range(0, 100'000));
}

void addAllowReadFlag(CLI::App& command, std::vector<std::string>& allowed) {
  command
      .add_option("--allow-read", allowed,
                  "The only folders and http:// URLs that requests and tasks may read from")
      ->type_name("PLACE,...")
      ->delimiter(',');
}

// All but --data-dir.
void addStandaloneFlags(CLI::App& command, StandaloneOptions& options) {
  command.add_option("--host", options.host, "The address to listen on")->capture_default_str();
  command.add_option("--controller-port", options.controller_port, "0 takes a free port")
      ->capture_default_str();
  command.add_option("--broker-port", options.broker_port, "0 takes a free port")
      ->capture_default_str();
  addMemoryFlag(command, options.memory_bytes);
  addWorkloadFlags(command, options.workload);
  addAllowReadFlag(command, options.allowed_reads);
  command.add_flag("--serialize-rpc", options.serialize_rpc,
                   "For tests: pass calls between roles through their wire form");
}

void addStandalone(CLI::App& app) {
  const auto [command, options] =
      addCommand(app, "standalone", "Run all of Gamay in this process", runStandalone);
  command->add_option("--data-dir", options->data_dir, "The folder that holds all data")
      ->type_name("DIR")
      ->required();
  addStandaloneFlags(*command, *options);
}

void addQuickstart(CLI::App& app) {
  const auto [command, options] =
      addCommand(app, "quickstart", "Run standalone with demo data", runQuickstart);
  command->add_option("--data-dir", options->data_dir, "By default, a temporary folder")
      ->type_name("DIR");
  addStandaloneFlags(*command, *options);
}

void addLoad(CLI::App& app) {
  const auto [command, options] =
      addCommand(app, "load", "Make a table from files, inferring its schema", runLoad);
  command->add_option("files", options->files, "Files or folders, local or s3://")->required();
  command->add_option("--table", options->table, "By default, after the first file");
  command->add_option("--format", options->format, "By default, what each file's content shows");
  command->add_option("--reader", options->reader_properties, "Such as delimiter=';'")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command->add_option("--s3", options->s3_properties, "Such as region=eu-west-1")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command->add_flag("--dry-run", options->only_shows, "Only show the schema and table config");
  command->add_option("--query", options->query, "Run this SQL after the load, and exit");
  CLI::Option* controller = command->add_option("--controller", options->controller_url,
                                                "By default, this machine's, started if need be");
  command->add_option("--broker", options->broker_url, "For --query")->needs(controller);
  command->add_option("--data-dir", options->server.data_dir, "Start a server on this folder")
      ->type_name("DIR")
      ->excludes(controller);
  addStandaloneFlags(*command, options->server);
}

// Fills the flags that the command line left out.
void applyNodeConfig(CLI::App& command, const std::string& file) {
  for (const auto& [key, value] : valueOrFail(readNodeConfig(file))) {
    CLI::Option* flag = command.get_option_no_throw("--" + key);
    if (flag == nullptr || key == "config" || key == "help") {
      fail(ErrorCode::kInvalidArgument, "{} has the key {}, which is no flag of gamay {}", file,
           quoteForMessage(key), command.get_name());
    }
    if (flag->count() > 0) continue;
    flag->add_result(value);
    flag->run_callback();
  }
}

void addNode(CLI::App& app, Role role, const std::string& name, const std::string& pinot_name,
             uint16_t port) {
  auto options = std::make_shared<NodeOptions>(NodeOptions{.role = role, .port = port});
  CLI::App* command = app.add_subcommand(name, fmt::format("Run a {} of a cluster", name));
  command->alias(pinot_name)->allow_non_standard_option_names();
  const CLI::Option* config =
      command->add_option("--config,-configFileName", "A YAML file with a key for each flag")
          ->type_name("FILE");
  command->add_option("--zk,-zkAddress", options->zookeeper, "ZooKeeper: HOST:PORT[,...][/CHROOT]")
      ->capture_default_str();
  command->add_option("--cluster,-clusterName", options->cluster, "The cluster's name")
      ->capture_default_str();
  command
      ->add_option("--session-timeout-ms", options->session_timeout_ms,
                   "How long the node may be silent before it counts as dead")
      ->check(CLI::Range(100, 3'600'000))
      ->capture_default_str();
  command
      ->add_option("--tags", options->tags,
                   "Its tags when it first joins, such as hot_OFFLINE,hot_REALTIME")
      ->delimiter(',');
  command
      ->add_option(fmt::format("--host,-{}Host", name), options->host, "The address to listen on")
      ->capture_default_str();
  command->add_option("--advertise-host", options->advertised_host,
                      "Where other nodes reach this one, if not at --host");
  command
      ->add_option(fmt::format("--port,-{}Port", name), options->port, "For REST and other nodes")
      ->check(CLI::Range(1, UINT16_MAX))
      ->capture_default_str();
  command
      ->add_option("--data-dir,-dataDir", options->data_dir,
                   fmt::format("This node's own folder; by default, gamay-data/{}-PORT", name))
      ->type_name("DIR");
  if (role == Role::kController) {
    command
        ->add_option("--deep-store", options->deep_store,
                     "A folder that controllers and servers share, or s3://BUCKET/PREFIX")
        ->type_name("URI");
    command
        ->add_option("--repair-after-ms", options->repair_after_ms,
                     "How long a server may be dead before its replicas move; 0 is for ever")
        ->capture_default_str();
  }
  addMemoryFlag(*command, options->memory_bytes);
  if (role == Role::kController || role == Role::kMinion) {
    addAllowReadFlag(*command, options->allowed_reads);
  } else {
    addWorkloadFlags(*command, options->workload);
  }
  command->callback([command, config, options] {
    if (config->count() > 0) applyNodeConfig(*command, config->as<std::string>());
    failIfError(runNode(*options));
  });
}

void addRestore(CLI::App& app) {
  const auto [command, options] =
      addCommand(app, "restore", "Restore the metadata from a backup", runRestore);
  CLI::Option* deep_store =
      command->add_option("--deep-store", options->deep_store, "The cluster's, with its backups")
          ->type_name("URI");
  CLI::Option* zookeeper =
      command->add_option("--zk", options->zookeeper, "ZooKeeper: HOST:PORT[,...][/CHROOT]")
          ->capture_default_str();
  CLI::Option* cluster = command->add_option("--cluster", options->cluster, "The cluster's name")
                             ->capture_default_str();
  command->add_option("--data-dir", options->data_dir, "A standalone's folder, instead of those")
      ->type_name("DIR")
      ->excludes(deep_store, zookeeper, cluster);
  command->add_option("--backup", options->backup, "By default, the newest")->type_name("NAME");
  command->add_flag("--list", options->only_lists, "Check and list the backups, and write nothing");
}

void addSql(CLI::App& app) {
  const auto [command, options] = addCommand(app, "sql", "Run a query and print a table", runSql);
  command->add_option("query", options->sql, "The SQL, or - to read it from stdin")->required();
  command->add_option("--broker", options->broker_url, "The broker's URL")->capture_default_str();
  command->add_option("--dialect", options->dialect, "Unless the query sets one itself")
      ->check(CLI::IsMember({"standard", "single-stage", "multi-stage"}))
      ->capture_default_str();
  command->add_option("--option", options->query_options, "A query option, such as timeoutMs=60000")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void addRejected(CLI::App& app) {
  const auto [command, options] =
      addCommand(app, "rejected", "List the messages that a table has rejected", runRejected);
  command->add_option("table", options->table, "A real-time table")->required();
  command->add_option("--controller", options->controller_url, "The controller's URL")
      ->capture_default_str();
  command->add_option("--limit", options->limit, "How many, newest first")->capture_default_str();
  command->add_option("--topic", options->topic, "Only those of this topic");
  command->add_option("--partition", options->partition, "Only those of this partition");
}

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
  const auto [command, options] = addCommand(app, "AddTable", "Create a table", runAddTable);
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
  const auto [command, options] = addCommand(app, "AddSchema", "Upload a schema", runAddSchema);
  command->add_option("-schemaFile", options->schema_file, "The schema")->required();
  command->add_flag("-override", options->override_existing, "Update a schema of the same name");
  command->add_flag("-force", options->force, "Ask for an update even if it is incompatible");
  addControllerFlags(*command, options->controller);
}

void addIngestionJob(CLI::App& app) {
  const auto [command, options] =
      addCommand(app, "LaunchDataIngestionJob", "Load data files as a job's spec says",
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
      addCommand(app, "CreateSegment", "Build segments from data files", runCreateSegment);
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
      addCommand(app, "UploadSegment", "Push a folder of segments", runUploadSegment);
  command->add_option("-segmentDir", options->segment_dir, "A folder or S3 prefix")->required();
  command->add_option("-tableName", options->table_name)->required();
  command->add_option("-tableType", options->table_type)
      ->check(CLI::IsMember({"OFFLINE"}, CLI::ignore_case));
  addControllerAddressFlags(*command, options->controller);
}

// CLI11 would say only that a command is required.
std::optional<std::string> unknownCommandError(const CLI::App& app, std::string_view word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    names.push_back(command->get_name());
    std::ranges::copy(command->get_aliases(), std::back_inserter(names));
  }
  if (word.starts_with('-') || std::ranges::find(names, word) != names.end()) return std::nullopt;
  const std::optional<std::string> closest = closestName(word, names);
  return fmt::format("there is no command {}; {}", quoteForMessage(word),
                     closest ? fmt::format("did you mean {}?", *closest) : "see gamay --help");
}

// A message may quote a server or a file, so only its line breaks reach the terminal as they are.
int report(std::string_view message, int exit_status) {
  std::string text = "gamay: ";
  for (const auto line : std::views::split(message, '\n')) {
    text += escapeControls({line.begin(), line.end()}) + '\n';
  }
  std::fputs(text.c_str(), stderr);
  return exit_status;
}

}  // namespace

int runCommandLine(int argument_count, const char* const* arguments) {
  CLI::App app("Gamay, a real-time OLAP server.", "gamay");
  app.set_version_flag("--version", "gamay " GAMAY_VERSION);
  app.require_subcommand(1);
  addQuickstart(app);
  addLoad(app);
  addStandalone(app);
  addNode(app, Role::kController, "controller", "StartController", 9000);
  addNode(app, Role::kBroker, "broker", "StartBroker", 8099);
  addNode(app, Role::kServer, "server", "StartServer", 8098);
  addNode(app, Role::kMinion, "minion", "StartMinion", 9514);
  addRestore(app);
  addSql(app);
  addRejected(app);
  addAddTable(app);
  addAddSchema(app);
  addIngestionJob(app);
  addCreateSegment(app);
  addUploadSegment(app);

  if (argument_count < 2) {
    std::fputs(app.help().c_str(), stderr);
    return kExitMisused;
  }
  if (const auto error = unknownCommandError(app, arguments[1])) {
    return report(*error, kExitMisused);
  }
  try {
    app.parse(argument_count, arguments);
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);  // Prints the help or the version.
  } catch (const CLI::Error& error) {
    return report(fmt::format("{}\nRun with --help to see the flags.", error.what()), kExitMisused);
  } catch (const std::exception& failure) {
    return report(failure.what(), kExitFailed);
  }
}

}  // namespace gamay
