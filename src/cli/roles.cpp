#include "cli/roles.h"

#include <malloc.h>

#include <thread>

#include "broker/broker.h"
#include "cli/huge_pages.h"
#include "cluster/cluster_view.h"
#include "cluster/resource_use.h"
#include "controller/controller.h"
#include "minion/minion.h"
#include "minion/task_runner.h"
#include "server/server.h"
#include "storage/file_store.h"

namespace gamay {
namespace {

// glibc can keep some hundred megabytes of large freed blocks for reuse. That spares queries many
// page faults, but would dwarf a small budget. Left alone, it does so only after freeing huge
// blocks.
void fitAllocatorTo(size_t budget_bytes) {
  constexpr size_t kSmallBudgetBytes = size_t{1} << 30;
  if (budget_bytes < kSmallBudgetBytes) {
    ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
  } else {
    ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  }
}

std::unique_ptr<FileLock> lockDataFolder(FileSystem& files, const Path& folder) {
  failIfError(files.createDirectories(folder).withContext("cannot make the data folder"));
  Result<std::unique_ptr<FileLock>> lock = files.lock(folder / "lock");
  if (lock.status().code() == ErrorCode::kConflict) {
    fail(ErrorCode::kConflict,
         "another Gamay process is using {}: stop it, or choose another --data-dir",
         folder.string());
  }
  return valueOrFail(std::move(lock));
}

// Spill files have no names, so by default they need no folder of their own.
WorkloadOptions withSpillFolder(WorkloadOptions options, FileSystem& files, const Path& data_dir) {
  if (options.spill_folder.empty()) options.spill_folder = data_dir.string();
  failIfError(files.createDirectories(options.spill_folder).withContext("--spill-dir"));
  return options;
}

template <typename Service>
Service& adopt(RunningRole& role, std::unique_ptr<Service> owned) {
  Service& service = *owned;
  role.service = &service;
  role.owner = std::move(owned);
  return service;
}

void startController(RunningRole& role, const RoleEnvironment& environment) {
  Controller& controller = adopt(
      role,
      valueOrFail(Controller::start({.member = environment.member,
                                     .deep_store = *environment.deep_store,
                                     .memory = environment.process.memory,
                                     .clock = environment.process.clock,
                                     .is_standalone = environment.local_log != nullptr,
                                     .repair_after = environment.repair_after,
                                     .read_permissions = environment.process.read_permissions})));
  role.routes = controller.routes();
  role.is_ready = [&view = environment.member.view()] { return view.hasSettled(); };
  role.request_stop = [&controller] { controller.requestStop(); };
}

void startBroker(RunningRole& role, const RoleEnvironment& environment) {
  ProcessResources& process = environment.process;
  Broker& broker =
      adopt(role, std::make_unique<Broker>(environment.member, process.queries,
                                           /*is_standalone=*/environment.local_log != nullptr));
  role.routes = broker.routes();
  role.is_ready = [&broker] { return broker.isReady(); };
  role.request_stop = [&broker] { broker.shutDown(); };
}

// Whether the server serves, or has visibly refused, each of its segments that has no file yet.
bool servesItsStreams(const ClusterState& state, const InstanceId& server) {
  return std::ranges::all_of(state.tables, [&](const auto& table) {
    return std::ranges::all_of(table.second->unsealed, [&](const auto& segment) {
      const auto& replicas = segment.second->replicas;
      const auto own = replicas.find(server);
      return !segment.second->isAssignedTo(server) ||
             (own != replicas.end() && !own->second.is_catching_up);
    });
  });
}

void startServer(RunningRole& role, const RoleEnvironment& environment) {
  ProcessResources& process = environment.process;
  Server& server = adopt(role, std::make_unique<Server>(ServerEnvironment{
                                   .member = environment.member,
                                   .deep_store = *environment.deep_store,
                                   .files = process.files,
                                   .segments_folder = process.data_dir / "segment-cache",
                                   .keys_folder = process.data_dir / "key-index",
                                   .local_log = environment.local_log,
                                   .memory = process.memory,
                                   .queries = process.queries,
                                   .clock = process.clock}));
  // Once ready it stays so, rather than flicker with each new segment.
  role.is_ready = [&server, &member = environment.member,
                   was_ready = std::make_shared<std::atomic<bool>>()] {
    if (!*was_ready && server.hasLoadedFiles() &&
        servesItsStreams(*member.view().state(), member.id())) {
      *was_ready = true;
    }
    return was_ready->load();
  };
  role.routes = healthRoutes(role.is_ready);
  role.routes.add("GET", "/debug/workload", [&queries = process.queries](const HttpRequest&) {
    return HttpResponse::json(resourceUseAsJson(queries));
  });
  role.request_stop = [&server] { server.requestStop(); };
}

void startMinion(RunningRole& role, const RoleEnvironment& environment) {
  adopt(role, std::make_unique<Minion>(*environment.deep_store, environment.process.clock,
                                       environment.process.read_permissions));
  role.routes = healthRoutes(role.is_ready);
  ProcessResources& shared = environment.process;
  // Beside a server, background work should leave most cores to queries.
  const unsigned cores_per_slot = environment.local_log != nullptr ? 4 : 1;
  const auto runner = std::make_shared<TaskRunner>(TaskRunnerEnvironment{
      .member = environment.member,
      .deep_store = *environment.deep_store,
      .files = shared.files,
      .scratch_folder = shared.data_dir / "task-scratch",
      .memory = shared.memory,
      .clock = shared.clock,
      .slot_count = std::clamp(std::thread::hardware_concurrency() / cores_per_slot, 1U,
                               TaskRunner::kSlotsMax),
      .read_permissions = shared.read_permissions});
  role.request_stop = [runner] { runner->stop(); };
}

}  // namespace

std::string_view roleName(Role role) {
  constexpr std::array<std::string_view, 4> kNames = {"Controller", "Broker", "Server", "Minion"};
  return kNames.at(static_cast<size_t>(role));
}

ReadPermissions readPermissionsOf(const std::vector<std::string>& allowed, std::string_view host,
                                  const Path& data_dir) {
  const bool is_loopback = host.starts_with("127.") || host == "::1" || host == "localhost";
  ReadPermissions permissions{
      .allows_any_folder = allowed.empty() && is_loopback,
      .denied = {valueOrFail(resolveLocation(data_dir.string())), "/etc", "/proc", "/sys"}};
  for (const std::string& place : allowed) {
    Result<std::string> location = place.starts_with("http://") ? place : resolveLocation(place);
    failIfError(location.status().withContext("--allow-read"));
    permissions.allowed.push_back(*std::move(location));
  }
  return permissions;
}

ProcessResources::ProcessResources(Path folder, std::optional<size_t> memory_bytes,
                                   ReadPermissions permissions, WorkloadOptions workload)
    : data_dir(std::move(folder)),
      files(localFileSystem()),
      lock(lockDataFolder(files, data_dir)),
      memory(memory_bytes.value_or(MemoryBudget::defaultLimitBytes())),
      queries(memory, withSpillFolder(std::move(workload), files, data_dir)),
      read_permissions(std::move(permissions)) {
  fitAllocatorTo(memory.limitBytes());
  useHugePagesForCode();
}

RunningRole::RunningRole(Role role, const RoleEnvironment& environment) {
  switch (role) {
    case Role::kController:
      startController(*this, environment);
      break;
    case Role::kBroker:
      startBroker(*this, environment);
      break;
    case Role::kServer:
      startServer(*this, environment);
      break;
    case Role::kMinion:
      startMinion(*this, environment);
      break;
  }
}

HttpServerOptions RunningRole::portOptions(std::string host, uint16_t port) const {
  HttpServerOptions options{.host = std::move(host), .port = port};
  if (std::holds_alternative<BrokerService*>(service))
    options.body_bytes_max = Broker::kBodyBytesMax;
  return options;
}

std::string urlOf(std::string_view host, uint16_t port) {
  const bool is_ipv6 = host.find(':') != std::string_view::npos;
  return is_ipv6 ? fmt::format("http://[{}]:{}", host, port)
                 : fmt::format("http://{}:{}", host, port);
}

}  // namespace gamay
