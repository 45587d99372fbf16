#include "cli/standalone.h"

#include <cstdio>

#include "broker/postgres/postgres_port.h"
#include "cli/front_door.h"
#include "cli/roles.h"
#include "cli/stop_signal.h"
#include "cluster/backup_file.h"
#include "cluster/embedded_metadata.h"
#include "cluster/folder_deep_store.h"
#include "cluster/local_peers.h"
#include "ingest/local_log.h"

namespace gamay {
namespace {

// No call may be under way when a role is destroyed, even if that is because the start failed.
struct PortCloser {
  ~PortCloser() {
    minion.request_stop();
    controller.request_stop();
    peers.closePorts();
  }

  RunningRole& controller;
  RunningRole& minion;
  LocalPeers& peers;
};

// To start with no tables would be to drop their local logs, which a restore needs.
std::unique_ptr<EmbeddedMetadata> openMetadata(FileSystem& files, const Path& data_dir) {
  FolderDeepStore deep_store(files, data_dir / "deep-store");
  if (!files.exists(data_dir / "metadata") && !valueOrFail(listBackups(deep_store)).empty()) {
    fail(ErrorCode::kConflict,
         "{0} has lost its metadata: run gamay restore --data-dir {0}, or choose another folder",
         data_dir.string());
  }
  return valueOrFail(EmbeddedMetadata::open(files, data_dir / "metadata"));
}

// Its constructor throws a Failure. Members are declared in the order that they rely on each other.
class Process final : public Standalone {
 public:
  explicit Process(const StandaloneOptions& options)
      : host_(options.host),
        door_(options.service, options.host),
        process_(options.data_dir, options.memory_bytes,
                 readPermissionsOf(options.service, options.host, options.data_dir),
                 options.workload),
        metadata_(openMetadata(process_.files, options.data_dir)),
        local_log_(valueOrFail(LocalLog::open(process_.files, options.data_dir / "local-log"))),
        deep_store_(process_.files, options.data_dir / "deep-store"),
        peers_(options.serialize_rpc),
        controller_http_(
            listen(*controller_member_, controller_, "--controller-port", options.controller_port)),
        broker_http_(listen(*broker_member_, broker_, "--broker-port", options.broker_port)),
        postgres_(door_.openPostgresPort(broker_)) {}

  ~Process() override {
    door_.drain(broker_);
    broker_.request_stop();
    server_.request_stop();
  }

  uint16_t controllerPort() const override { return controller_http_->port(); }
  uint16_t brokerPort() const override { return broker_http_->port(); }
  std::string addresses(std::string_view host) const override {
    return fmt::format(
        "  Controller  {}\n  Broker      {}\n{}", door_.urlOf(host, controllerPort()),
        door_.urlOf(host, brokerPort()),
        postgres_ ? fmt::format("  PostgreSQL  postgresql://{}:{}/gamay\n", host, postgres_->port())
                  : "");
  }
  bool isReady() const override { return broker_.is_ready() && controller_.is_ready(); }

 private:
  // The ids name no address, since segments stay assigned to them when the ports change.
  std::unique_ptr<ClusterMember> join(Role role, std::vector<std::string> tags = {}) {
    return valueOrFail(
        ClusterMember::join({fmt::format("{}_standalone", roleName(role)), role, host_},
                            metadata_->openSession(), peers_, std::move(tags)));
  }

  RunningRole startRole(Role role, ClusterMember& member) {
    RunningRole running(role, {process_, door_, member, &deep_store_, local_log_.get()});
    std::visit([&](auto* service) { peers_.add(member.id(), *service); }, running.service);
    return running;
  }

  std::unique_ptr<HttpServer> listen(ClusterMember& member, RunningRole& role,
                                     std::string_view port_flag, uint16_t port) {
    Result<std::unique_ptr<HttpServer>> http = HttpServer::start(
        door_.portOptions(role, port),
        door_.routesOf(role, {&controller_, &broker_, &server_, &minion_}, process_));
    failIfError(http.status().withContext(port_flag));
    failIfError(member.announcePort((*http)->port()));
    return *std::move(http);
  }

  const std::string host_;
  FrontDoor door_;
  ProcessResources process_;
  const std::unique_ptr<EmbeddedMetadata> metadata_;
  const std::unique_ptr<LocalLog> local_log_;
  FolderDeepStore deep_store_;
  LocalPeers peers_;

  // The server is first, or the others would take it for dead and not wait for its segments.
  const std::unique_ptr<ClusterMember> server_member_ = join(
      Role::kServer, {"DefaultTenant_OFFLINE", "DefaultTenant_REALTIME", std::string(kAnyTag)});
  const std::unique_ptr<ClusterMember> controller_member_ = join(Role::kController);
  const std::unique_ptr<ClusterMember> broker_member_ = join(Role::kBroker);
  const std::unique_ptr<ClusterMember> minion_member_ = join(Role::kMinion);
  RunningRole controller_ = startRole(Role::kController, *controller_member_);
  RunningRole broker_ = startRole(Role::kBroker, *broker_member_);
  RunningRole minion_ = startRole(Role::kMinion, *minion_member_);
  RunningRole server_ = startRole(Role::kServer, *server_member_);
  const PortCloser port_closer_{controller_, minion_, peers_};

  const std::unique_ptr<HttpServer> controller_http_;
  const std::unique_ptr<HttpServer> broker_http_;
  const std::unique_ptr<PostgresPort> postgres_;
};

}  // namespace

Result<std::unique_ptr<Standalone>> Standalone::start(const StandaloneOptions& options) {
  return catchFailure(
      [&]() -> std::unique_ptr<Standalone> { return std::make_unique<Process>(options); });
}

Status runStandalone(const StandaloneOptions& options) {
  const StopSignal stop_signal;
  setLogFormat(options.service.log_format);
  GAMAY_ASSIGN_OR_RETURN(const auto standalone, Standalone::start(options));
  fmt::print("Gamay is running on {}\n{}", options.data_dir.string(),
             standalone->addresses(options.host));
  std::fflush(stdout);
  stop_signal.wait();
  return {};
}

}  // namespace gamay
