#include "cli/node.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <atomic>
#include <cstdio>

#include "broker/postgres/postgres_port.h"
#include "cli/front_door.h"
#include "cli/roles.h"
#include "cli/stop_signal.h"
#include "cluster/cluster_view.h"
#include "cluster/deep_store_uri.h"
#include "cluster/metadata_paths.h"
#include "cluster/remote_peers.h"
#include "cluster/zookeeper/zookeeper_store.h"
#include "common/log.h"
#include "controller/broker_listing.h"
#include "table/table_name.h"

namespace gamay {
namespace {

constexpr std::string_view kIdentityFile = "identity";
constexpr std::string_view kIdentityVersion = "1";
constexpr std::chrono::milliseconds kControllerLookPeriod(100);
constexpr size_t kClusterSecretBytesMin = 32;

NodeOptions withDefaults(NodeOptions options) {
  if (options.advertised_host.empty()) options.advertised_host = options.host;
  if (options.advertised_host == "0.0.0.0" || options.advertised_host == "::") {
    fail(ErrorCode::kInvalidArgument,
         "other nodes cannot reach this one at {}: add --advertise-host with its name or address",
         options.advertised_host);
  }
  if (options.service.users_file.empty() != options.cluster_secret_file.empty()) {
    fail(ErrorCode::kInvalidArgument,
         "a node's port takes both users and other nodes: give both --users and "
         "--cluster-secret-file");
  }
  if (!options.published_name.empty())
    failIfError(checkObjectName(options.published_name).withContext("--publish-brokers"));
  if (options.data_dir.empty()) {
    options.data_dir = fmt::format("gamay-data/{}-{}",
                                   absl::AsciiStrToLower(roleName(options.role)), options.port);
  }
  return options;
}

// A node is named after its first address. Its folder keeps the name, so that its segments stay
// assigned to it when the address changes.
InstanceId identify(const NodeOptions& options, FileSystem& files) {
  const std::string role = fmt::format("{}_", roleName(options.role));
  const Path file = options.data_dir / kIdentityFile;
  if (!files.exists(file)) {
    return fmt::format("{}{}_{}", role, toNameText(options.advertised_host), options.port);
  }
  const std::vector<std::string> lines =
      absl::StrSplit(valueOrFail(readFile(files, file)), '\n', absl::SkipEmpty());
  if (lines.size() != 3 || lines[0] != kIdentityVersion) {
    fail(ErrorCode::kCorrupt, "{} is damaged, or needs a newer Gamay", file.string());
  }
  if (lines[1] != options.cluster || !lines[2].starts_with(role)) {
    fail(ErrorCode::kConflict, "{} belongs to {} of cluster {}: choose another --data-dir",
         options.data_dir.string(), lines[2], lines[1]);
  }
  return lines[2];
}

void keepIdentity(const NodeOptions& options, FileSystem& files, const InstanceId& id) {
  const Path file = options.data_dir / kIdentityFile;
  if (files.exists(file)) return;
  failIfError(writeAtomically(files, file,
                              fmt::format("{}\n{}\n{}\n", kIdentityVersion, options.cluster, id)));
}

std::string clusterSecretOf(const NodeOptions& options) {
  std::string secret = readSecretFile(options.cluster_secret_file, "--cluster-secret-file");
  if (!secret.empty() && secret.size() < kClusterSecretBytesMin) {
    fail(ErrorCode::kInvalidArgument,
         "the cluster secret is too short: make one with gamay secret cluster");
  }
  return secret;
}

ZooKeeperOptions zooKeeperOptionsOf(const NodeOptions& options, FileSystem& files) {
  return {.hosts = options.zookeeper,
          .cluster = options.cluster,
          .session_timeout = std::chrono::milliseconds(options.session_timeout_ms),
          .files = &files,
          .session_file = options.data_dir / "zookeeper-session",
          .forgives_outages = options.role == Role::kBroker,
          .login = readSecretFile(options.zookeeper_login_file, "--zk-auth-file")};
}

std::unique_ptr<ClusterMember> join(const NodeOptions& options, FileSystem& files, Peers& peers) {
  const InstanceId id = identify(options, files);
  auto store = valueOrFail(openZooKeeperStore(zooKeeperOptionsOf(options, files)));
  auto member = ClusterMember::join({id, options.role, options.advertised_host}, std::move(store),
                                    peers, options.tags);
  if (member.status().code() == ErrorCode::kAlreadyExists) {
    fail(ErrorCode::kAlreadyExists,
         "{} is live in cluster {} already: choose another --port and --data-dir or, if that node "
         "has died, wait for its session to expire",
         id, options.cluster);
  }
  return valueOrFail(std::move(member));
}

// The first controller's choice holds for the whole cluster.
std::string agreeOnDeepStore(const NodeOptions& options, FileSystem& files, MetadataStore& store) {
  const bool is_given = !options.deep_store.empty();
  const std::string offered = absoluteDeepStoreUri(
      is_given ? options.deep_store : (options.data_dir / "deep-store").string());
  // This refuses a URI that holds a secret.
  failIfError(openDeepStore(offered, files).status().withContext("--deep-store"));
  const MetadataOp offer{MetadataOp::Kind::kCreate, paths::kDeepStore, offered};
  if (const Status made = store.commit({&offer, 1}); made.code() != ErrorCode::kAlreadyExists) {
    failIfError(made);
  }
  std::string agreed = valueOrFail(store.get(paths::kDeepStore)).value;
  if (is_given && agreed != offered) {
    fail(ErrorCode::kConflict,
         "cluster {} keeps its segments in {}, not {}: give that, or leave --deep-store out",
         options.cluster, agreed, offered);
  }
  return agreed;
}

std::string awaitDeepStore(MetadataStore& store, const StopSignal& stop_signal) {
  for (bool has_told = false;; has_told = true) {
    const Result<MetadataNode> node = store.get(paths::kDeepStore);
    if (node.ok()) return node->value;
    if (!has_told) logInfo("waiting for the cluster's first controller to name the deep store");
    if (stop_signal.waitFor(kControllerLookPeriod)) fail(ErrorCode::kCancelled, "stopped");
  }
}

// Its constructor throws a Failure. Members are declared in the order that they rely on each other.
class Node {
 public:
  Node(const NodeOptions& options, const StopSignal& stop_signal)
      : door_(options.service, options.host),
        secret_(clusterSecretOf(options)),
        process_(options.data_dir, options.memory_bytes,
                 readPermissionsOf(options.service, options.host, options.data_dir),
                 options.workload),
        peers_(options.cluster, [this](const InstanceId& id) { return findInstance(id); },
               {.tls = door_.tls(), .cluster_secret = secret_}),
        member_(join(options, process_.files, peers_)),
        deep_store_(openClusterDeepStore(options, stop_signal)),
        role_(options.role, {process_, door_, *member_, deep_store_.get(), nullptr,
                             std::chrono::milliseconds(options.repair_after_ms)}) {
    // The port opens before the start can no longer fail.
    role_.is_ready = [this, is_ready = role_.is_ready] { return has_started_ && is_ready(); };
    auto port = serveInstance(door_.portOptions(role_, options.port),
                              door_.routesOf(role_, {&role_}, process_), options.cluster, id(),
                              role_.service, secret_);
    failIfError(port.status().withContext("--port"));
    port_ = *std::move(port);
    postgres_ = door_.openPostgresPort(role_);
    keepIdentity(options, process_.files, id());
    failIfError(member_->announcePort(port_->port()));
    if (!options.published_name.empty()) {
      listing_.emplace(*member_, zooKeeperOptionsOf(options, process_.files),
                       options.published_name);
    }
    has_started_ = true;
  }
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  ~Node() {
    door_.drain(role_);
    role_.request_stop();
    peers_.stop();
  }

  const InstanceId& id() const { return member_->id(); }
  const FrontDoor& door() const { return door_; }

 private:
  std::optional<InstanceRecord> findInstance(const InstanceId& id) const {
    const std::shared_ptr<const ClusterState> state = member_->view().state();
    const auto found = state->instances.find(id);
    return found == state->instances.end() ? std::nullopt : std::optional(found->second);
  }

  std::unique_ptr<DeepStore> openClusterDeepStore(const NodeOptions& options,
                                                  const StopSignal& stop_signal) {
    if (options.role == Role::kBroker) return nullptr;
    const std::string uri = options.role == Role::kController
                                ? agreeOnDeepStore(options, process_.files, member_->store())
                                : awaitDeepStore(member_->store(), stop_signal);
    return valueOrFail(openDeepStore(uri, process_.files));
  }

  std::atomic<bool> has_started_ = false;
  FrontDoor door_;
  const std::string secret_;
  ProcessResources process_;
  RemotePeers peers_;
  const std::unique_ptr<ClusterMember> member_;
  const std::unique_ptr<DeepStore> deep_store_;
  RunningRole role_;
  std::unique_ptr<HttpServer> port_;
  std::unique_ptr<PostgresPort> postgres_;
  std::optional<BrokerListing> listing_;
};

}  // namespace

Status runNode(const NodeOptions& options) {
  const StopSignal stop_signal;
  setLogFormat(options.service.log_format);
  const Status outcome = catchFailure([&] {
    const NodeOptions complete = withDefaults(options);
    const Node node(complete, stop_signal);
    fmt::print("{} of cluster {} is running on {}\n  {}\n", node.id(), complete.cluster,
               complete.data_dir.string(),
               node.door().urlOf(complete.advertised_host, complete.port));
    std::fflush(stdout);
    stop_signal.wait();
  });
  return outcome.code() == ErrorCode::kCancelled ? Status() : outcome;
}

}  // namespace gamay
