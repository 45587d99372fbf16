#include <absl/strings/ascii.h>

#include <charconv>

#include "cli/flags/commands.h"
#include "cli/load_command.h"
#include "cli/node.h"
#include "cli/quickstart.h"
#include "cli/restore_command.h"
#include "cli/standalone.h"
#include "common/limits.h"
#include "common/value_text.h"

namespace gamay {
namespace {

constexpr size_t kMemoryBytesMin = size_t{16} << 20;

// The power of two that a suffix such as "m", "mb" or "mib" stands for.
std::optional<unsigned> unitShift(std::string_view suffix) {
  if (suffix.empty() || suffix == "b") return 0;
  const size_t position = std::string_view("kmgt").find(suffix.front());
  suffix.remove_prefix(1);
  if (position == std::string_view::npos || !(suffix.empty() || suffix == "b" || suffix == "ib")) {
    return std::nullopt;
  }
  return 10 * (position + 1);
}

// "512M", "4G", "4GiB" or a number of bytes.
std::optional<size_t> parseByteCount(std::string_view text) {
  size_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  const std::optional<unsigned> shift = unitShift(absl::AsciiStrToLower({rest, text.end()}));
  if (error != std::errc() || !shift || number > (SIZE_MAX >> *shift)) return std::nullopt;
  return number << *shift;
}

Result<size_t> parseMemorySize(std::string_view text) {
  const std::optional<size_t> bytes = parseByteCount(text);
  if (!bytes) {
    return makeError(ErrorCode::kInvalidArgument,
                     "'{}' is not a memory size: give a whole number, as in 512M or 4G", text);
  }
  if (*bytes < kMemoryBytesMin) {
    return makeError(ErrorCode::kInvalidArgument, "'{}' is too little memory: give at least {}M",
                     text, kMemoryBytesMin >> 20);
  }
  return *bytes;
}

void addMemoryFlag(CLI::App& command, std::optional<size_t>& bytes) {
  command
      .add_option_function<std::string>(
          "--memory",
          [&bytes](const std::string& text) { bytes = valueOrFail(parseMemorySize(text)); },
          "The budget for queries and consuming segments, such as 4G")
      ->type_name("SIZE");
}

void addSizeFlag(CLI::App& command, const char* name, std::optional<uint64_t>& bytes,
                 const char* help) {
  const auto set = [name, &bytes](const std::string& text) {
    bytes = parseByteCount(text);
    if (!bytes)
      fail(ErrorCode::kInvalidArgument, "{} takes a size such as 512M or 20G, not {}", name,
           quoteForMessage(text));
  };
  command.add_option_function<std::string>(name, set, help)->type_name("SIZE");
}

void addCacheFlags(CLI::App& command, WorkloadOptions& options) {
  addSizeFlag(
      command, "--cache-memory", options.cache_memory_bytes,
      "For the columns of lake files and tiered segments; by default, a quarter of --memory");
  addSizeFlag(command, "--cache-disk", options.cache_disk_bytes,
              "For the same in the data folder; by default, a quarter of the free disk");
}

void addWorkloadFlags(CLI::App& command, WorkloadOptions& options) {
  command
      .add_option("--spill-dir", options.spill_folder,
                  "Where queries put what memory cannot hold; by default, the data folder")
      ->type_name("DIR");
  addSizeFlag(command, "--spill-limit", options.spill_bytes_max,
              "The most that they may have there; by default, half of the free disk");
  command.add_option("--small-queries", options.small_queries_max, "How many may run at once")
      ->check(CLI::Range(1, 100'000));
  command.add_option("--large-queries", options.large_queries_max, "How many may run at once")
      ->check(CLI::Range(1, 100'000));
  command
      .add_option("--waiting-queries", options.waiting_queries_max,
                  "How many more of each class may wait; the rest are refused with 429")
      ->check(CLI::Range(0, 100'000));
}

void addFileRootFlag(CLI::App& command, ServiceOptions& options) {
  command
      .add_option(
          "--file-root,--allow-read", options.file_roots,
          "A folder, s3:// prefix or URL that requests, tasks and lake tables may use; repeatable")
      ->type_name("PLACE")
      ->delimiter(',');
}

void addBrokerFlags(CLI::App& command, ServiceOptions& options) {
  command.add_option("--pg-port", options.pg_port, "Also take PostgreSQL's clients, on this port");
  command
      .add_option("--slow-query-ms", options.slow_query_ms,
                  "Log the queries that take so long; 0 logs none")
      ->capture_default_str();
}

void addLimitFlag(CLI::App& command, Limit& limit) {
  const auto set = [&limit](const std::string& text) {
    const uint64_t amount = limit.is_in_bytes
                                ? parseByteCount(text).value_or(0)
                                : static_cast<uint64_t>(parseInteger(text).value_or(0));
    if (amount == 0 || amount > limit.ceiling)
      fail(ErrorCode::kInvalidArgument, "{} takes from 1 to {}, not {}", limit.flag,
           limit.spell(limit.ceiling), quoteForMessage(text));
    limit.value = amount;
  };
  command
      .add_option_function<std::string>(
          std::string(limit.flag), set,
          fmt::format("{}; by default, {}", limit.subject, limit.spell(limit.value)))
      ->type_name(limit.is_in_bytes ? "SIZE" : "COUNT")
      ->group("Limits");
}

void addPortFlags(CLI::App& command, ServiceOptions& options) {
  for (Limit* limit : limits::kAll) addLimitFlag(command, *limit);
  command.add_flag("--allow-unauthenticated", options.allows_unauthenticated,
                   "Listen beyond loopback without --users");
  command
      .add_option("--allow-origin", options.allowed_origins,
                  "A web page's origin that may call this node; repeatable")
      ->type_name("URL")
      ->delimiter(',');
  command
      .add_option("--drain-ms", options.drain_ms, "How long a stop waits for the running queries")
      ->capture_default_str();
}

// A trial, as quickstart is, has none of these.
void addProductionFlags(CLI::App& command, ServiceOptions& options) {
  command
      .add_option("--users", options.users_file,
                  "A YAML file of users, their hashed secrets and permissions")
      ->type_name("FILE");
  command
      .add_option("--tls-cert", options.tls.certificate,
                  "A PEM certificate; every port then speaks only TLS")
      ->type_name("FILE");
  command.add_option("--tls-key", options.tls.key, "Its PEM key")->type_name("FILE");
  command
      .add_option_function<std::string>(
          "--log-format",
          [&options](const std::string& name) {
            options.log_format = name == "json" ? LogFormat::kJson : LogFormat::kText;
          },
          "By default, text")
      ->check(CLI::IsMember({"text", "json"}));
}

// All but --data-dir.
void addStandaloneFlags(CLI::App& command, StandaloneOptions& options) {
  command.add_option("--host", options.host, "The address to listen on")->capture_default_str();
  command.add_option("--controller-port", options.controller_port, "0 takes a free port")
      ->capture_default_str();
  command.add_option("--broker-port", options.broker_port, "0 takes a free port")
      ->capture_default_str();
  addMemoryFlag(command, options.memory_bytes);
  addCacheFlags(command, options.workload);
  addWorkloadFlags(command, options.workload);
  addFileRootFlag(command, options.service);
  addBrokerFlags(command, options.service);
  addPortFlags(command, options.service);
  command.add_flag("--serialize-rpc", options.serialize_rpc,
                   "For tests: pass calls between roles through their wire form");
}

void addStandalone(CLI::App& app) {
  const auto [command, options] = addCommand(app,
                                             {"standalone", "Run all of Gamay in this process",
                                              "gamay standalone --data-dir data --pg-port 5432"},
                                             runStandalone);
  command->add_option("--data-dir", options->data_dir, "The folder that holds all data")
      ->type_name("DIR")
      ->required();
  addStandaloneFlags(*command, *options);
  addProductionFlags(*command, options->service);
}

void addQuickstart(CLI::App& app) {
  const auto [command, options] = addCommand(
      app, {"quickstart", "Run standalone with demo data", "gamay quickstart"}, runQuickstart);
  command->add_option("--data-dir", options->data_dir, "By default, a temporary folder")
      ->type_name("DIR");
  addStandaloneFlags(*command, *options);
}

void addLoad(CLI::App& app) {
  const auto [command, options] =
      addCommand(app,
                 {"load", "Make a table from files, inferring its schema",
                  "gamay load orders.csv --query \"SELECT COUNT(*) FROM orders\""},
                 runLoad);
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
  std::set<CLI::Option*> filled;
  const auto takes_list = [&](const std::string& key) {
    const CLI::Option* flag = command.get_option_no_throw("--" + key);
    return flag != nullptr && flag->get_items_expected_max() > 1;
  };
  for (const auto& [key, value] : valueOrFail(readNodeConfig(file, takes_list))) {
    CLI::Option* flag = command.get_option_no_throw("--" + key);
    if (flag == nullptr || key == "config" || key == "help") {
      fail(ErrorCode::kInvalidArgument, "{} has the key {}, which is no flag of gamay {}", file,
           quoteForMessage(key), command.get_name());
    }
    if (flag->count() > 0 && !filled.contains(flag)) continue;
    flag->add_result(value);
    filled.insert(flag);
  }
  for (CLI::Option* flag : filled) flag->run_callback();
}

void addZooKeeperLoginFlag(CLI::App& command, std::string& file) {
  command
      .add_option("--zk-auth-file", file,
                  "Holds USER:PASSWORD, to which the cluster's data in ZooKeeper is then closed")
      ->type_name("FILE");
}

void addNodeSecurityFlags(CLI::App& command, NodeOptions& options) {
  command
      .add_option("--tls-ca", options.service.tls.authorities,
                  "The PEM authorities of other nodes' certificates; by default, the machine's")
      ->type_name("FILE");
  command
      .add_option("--cluster-secret-file", options.cluster_secret_file,
                  "Holds the secret by which the nodes know each other")
      ->type_name("FILE");
  addZooKeeperLoginFlag(command, options.zookeeper_login_file);
}

void addNode(CLI::App& app, Role role, const std::string& name, const std::string& pinot_name,
             uint16_t port) {
  auto options = std::make_shared<NodeOptions>(NodeOptions{.role = role, .port = port});
  CLI::App* command =
      CommandText{name, fmt::format("Run a {} of a cluster", name),
                  fmt::format("gamay {} --zk zk1:2181 --config {}.yaml", name, name)}
          .addTo(app);
  command->alias(pinot_name);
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
    command
        ->add_option("--publish-brokers", options->published_name,
                     "List the brokers in ZooKeeper as a Pinot cluster of this name would")
        ->type_name("NAME");
  }
  if (role == Role::kBroker) addBrokerFlags(*command, options->service);
  addPortFlags(*command, options->service);
  addProductionFlags(*command, options->service);
  addNodeSecurityFlags(*command, *options);
  addMemoryFlag(*command, options->memory_bytes);
  addCacheFlags(*command, options->workload);
  addFileRootFlag(*command, options->service);
  if (role == Role::kBroker || role == Role::kServer) addWorkloadFlags(*command, options->workload);
  command->callback([command, config, options] {
    if (config->count() > 0) applyNodeConfig(*command, config->as<std::string>());
    failIfError(runNode(*options));
  });
}

void addRestore(CLI::App& app) {
  const auto [command, options] = addCommand(
      app,
      {"restore", "Restore the metadata from a backup", "gamay restore --data-dir data --list"},
      runRestore);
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
  addZooKeeperLoginFlag(*command, options->zookeeper_login_file);
  command->add_option("--backup", options->backup, "By default, the newest")->type_name("NAME");
  command->add_flag("--list", options->only_lists, "Check and list the backups, and write nothing");
}

}  // namespace

void addServingCommands(CLI::App& app) {
  addQuickstart(app);
  addLoad(app);
  addStandalone(app);
  addNode(app, Role::kController, "controller", "StartController", 9000);
  addNode(app, Role::kBroker, "broker", "StartBroker", 8099);
  addNode(app, Role::kServer, "server", "StartServer", 8098);
  addNode(app, Role::kMinion, "minion", "StartMinion", 9514);
  addRestore(app);
}

}  // namespace gamay
