#include "cli/advise_command.h"
#include "cli/check_command.h"
#include "cli/compare_command.h"
#include "cli/flags/commands.h"
#include "cli/rejected_command.h"
#include "cli/secret_command.h"
#include "cli/sql_shell.h"
#include "cli/table_commands.h"

namespace gamay {
namespace {

void addFormatFlag(CLI::App& command, OutputFormat& format) {
  const auto choose = [&format](const std::string& name) {
    format = name == "csv"    ? OutputFormat::kCsv
             : name == "json" ? OutputFormat::kJson
                              : OutputFormat::kTable;
  };
  command.add_option_function<std::string>("--format", choose, "By default, table")
      ->check(CLI::IsMember({"table", "csv", "json"}));
}

void addBrokerFlag(CLI::App& command, std::string& url) {
  command.add_option("--broker", url, "The broker's URL")
      ->envname("GAMAY_BROKER")
      ->capture_default_str();
}

void addControllerFlag(CLI::App& command, std::string& url) {
  command.add_option("--controller", url, "The controller's URL")
      ->envname("GAMAY_CONTROLLER")
      ->capture_default_str();
}

void addSql(CLI::App& app) {
  const auto [command, options] =
      addCommand(app,
                 {"sql", "Run SQL, or without any, prompt for it",
                  R"(gamay sql --format csv "SELECT * FROM sales LIMIT 5")"},
                 runSql);
  command->add_option("query", options->sql, "The SQL, or - to read it from stdin");
  addBrokerFlag(*command, options->broker_url);
  addFormatFlag(*command, options->format);
  command->add_option("--dialect", options->dialect, "Unless the query sets one itself")
      ->check(CLI::IsMember({"standard", "single-stage", "multi-stage"}))
      ->capture_default_str();
  command->add_option("--option", options->query_options, "A query option, such as timeoutMs=60000")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void addTable(CLI::App& app) {
  CLI::App& table =
      *CommandText{"table", "List, create and change tables", "gamay table list"}.addTo(app);
  table.require_subcommand(1);
  const auto add_verb = [&](const std::string& verb, const std::string& summary,
                            const std::string& arguments) {
    const auto added = addCommand(
        table, {verb, summary, fmt::format("gamay table {} {}", verb, arguments)}, runTableCommand);
    added.second->verb = verb;
    addControllerFlag(*added.first, added.second->controller_url);
    return added;
  };
  const auto [list, list_options] = add_verb("list", "List the tables and views", "--format json");
  addFormatFlag(*list, list_options->format);
  const auto [create, create_options] =
      add_verb("create", "Create one from its schema and configs", "schema.json table.json");
  create->add_option("files", create_options->files, "JSON files, in any order")->required();
  for (const auto& [verb, summary] :
       {std::pair("show", "Print it as CREATE TABLE"),
        {"drop", "Delete it and its schema"},
        {"pause", "Stop reading its stream"},
        {"resume", "Read its stream again"},
        {"reload", "Bring its segments' indexes in line with its config"},
        {"disable", "Refuse queries of it"},
        {"enable", "Answer queries of it again"}}) {
    const auto [command, options] = add_verb(verb, summary, "requests");
    command->add_option("table", options->table)->required();
  }
}

void addIngest(CLI::App& app) {
  const auto [command, options] = addCommand(
      app,
      {"ingest", "Add files' rows to an existing table", "gamay ingest sales march.csv april.csv"},
      runIngest);
  command->add_option("table", options->table, "An offline table, or one with a local stream")
      ->required();
  command->add_option("files", options->files, "For a stream, they hold JSON lines")->required();
  addControllerFlag(*command, options->controller_url);
}

void addStatus(CLI::App& app) {
  const auto [command, options] = addCommand(app,
                                             {"status", "Show the nodes, tables and consumers",
                                              "gamay status --controller https://controller:9000"},
                                             runStatus);
  addControllerFlag(*command, options->controller_url);
}

void addRejected(CLI::App& app) {
  const auto [command, options] =
      addCommand(app,
                 {"rejected", "List the messages that a table has rejected",
                  "gamay rejected requests --limit 5"},
                 runRejected);
  command->add_option("table", options->table, "A real-time table")->required();
  addControllerFlag(*command, options->controller_url);
  command->add_option("--limit", options->limit, "How many, newest first")->capture_default_str();
  command->add_option("--topic", options->topic, "Only those of this topic");
  command->add_option("--partition", options->partition, "Only those of this partition");
}

void addAdvise(CLI::App& app) {
  const auto [command, options] = addCommand(
      app, {"advise", "Propose indexes and views for the recent queries", "gamay advise requests"},
      runAdvise);
  command->add_option("table", options->table, "By default, all");
  addControllerFlag(*command, options->controller_url);
}

void addCheck(CLI::App& app) {
  const auto [command, options] =
      addCommand(app,
                 {"check", "Say what is honoured, ignored or refused in Pinot's files",
                  "gamay check schema.json table.json job.yaml queries.sql"},
                 runCheck);
  command
      ->add_option("files", options->files,
                   "Schemas and table configs (.json), job specs (.yaml) and queries")
      ->required();
  command->add_option("--value", options->values, "For ${NAME} in a job spec")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command->add_flag("--quiet", options->is_quiet, "Leave out what is honoured");
}

void addCompare(CLI::App& app) {
  const auto [command, options] =
      addCommand(app,
                 {"compare", "Replay queries against two brokers",
                  "gamay compare queries.sql --other http://pinot:8099"},
                 runCompare);
  command
      ->add_option("file", options->file,
                   "Queries with semicolons between, or a JSON request on each line")
      ->required();
  addBrokerFlag(*command, options->broker_url);
  command->add_option("--other", options->other_url, "The second broker's URL")->required();
  command->add_option("--options", options->query_options, "Such as useMultistageEngine=true");
  command
      ->add_option("--tolerance", options->tolerance, "Relative, between numbers with a fraction")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
}

void addSecret(CLI::App& app) {
  const auto [command, options] = addCommand(
      app,
      {"secret", "Hash a password, or make a token or a cluster secret", "gamay secret password"},
      runSecret);
  command
      ->add_option("kind", options->kind,
                   "A password is read from stdin. A token is printed above its hash")
      ->required()
      ->check(CLI::IsMember({"password", "token", "cluster"}));
}

}  // namespace

void addClientCommands(CLI::App& app) {
  addSql(app);
  addTable(app);
  addIngest(app);
  addStatus(app);
  addRejected(app);
  addAdvise(app);
  addCheck(app);
  addCompare(app);
  addSecret(app);
}

}  // namespace gamay
