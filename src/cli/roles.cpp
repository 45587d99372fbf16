#include "cli/roles.h"

#include <malloc.h>

#include <thread>

#include "access/gate.h"
#include "broker/broker.h"
#include "cli/front_door.h"
#include "cli/huge_pages.h"
#include "cluster/cluster_view.h"
#include "cluster/lake_segments.h"
#include "cluster/resource_use.h"
#include "cluster/task_record.h"
#include "common/metrics.h"
#include "controller/controller.h"
#include "controller/controller_metrics.h"
#include "ingest/job/controller_client.h"
#include "lake/fetcher.h"
#include "lake/store/web_hdfs.h"
#include "minion/minion.h"
#include "minion/task_runner.h"
#include "query/running_queries.h"
#include "server/server.h"
#include "server/server_metrics.h"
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
      role, valueOrFail(Controller::start({.member = environment.member,
                                           .deep_store = *environment.deep_store,
                                           .memory = environment.process.memory,
                                           .clock = environment.process.clock,
                                           .is_standalone = environment.local_log != nullptr,
                                           .repair_after = environment.repair_after,
                                           .read_permissions = environment.process.read_permissions,
                                           .tls = environment.door.tls(),
                                           .fetcher = role.fetcher})));
  role.routes = controller.routes();
  role.is_ready = [&view = environment.member.view()] { return view.hasSettled(); };
  role.write_metrics = std::bind_front(writeControllerMetrics, std::cref(environment.member));
  role.request_stop = [&controller] { controller.requestStop(); };
}

void startBroker(RunningRole& role, const RoleEnvironment& environment) {
  const BrokerOptions options{
      .is_standalone = environment.local_log != nullptr,
      .slow_query_time = std::chrono::milliseconds(environment.door.options().slow_query_ms),
      .users = environment.door.users(),
      .fetcher = role.fetcher};
  Broker& broker = adopt(
      role, std::make_unique<Broker>(environment.member, environment.process.queries, options));
  QueryCoordinator& coordinator = broker.coordinator();
  role.routes = broker.routes();
  role.coordinator = &coordinator;
  role.is_ready = [&coordinator] { return coordinator.isReady() && !coordinator.isBehind(); };
  role.write_metrics = [&broker](MetricsWriter& out) { broker.writeMetrics(out); };
  role.begin_draining = [&coordinator] { coordinator.beginDraining(); };
  role.is_idle = [&coordinator] { return coordinator.running().list().empty(); };
  role.request_stop = [&coordinator] { coordinator.shutDown(); };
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
                                   .clock = process.clock,
                                   .fetcher = role.fetcher}));
  // Once ready it stays so, rather than flicker with each new segment.
  role.is_ready = [&server, &member = environment.member,
                   was_ready = std::make_shared<std::atomic<bool>>()] {
    if (!*was_ready && server.hasLoadedFiles() &&
        servesItsStreams(*member.view().state(), member.id())) {
      *was_ready = true;
    }
    return was_ready->load();
  };
  role.routes.add(
      "GET", "/debug/workload",
      [&queries = process.queries](const HttpRequest&) {
        return HttpResponse::json(resourceUseAsJson(queries));
      },
      Need::kMonitor);
  role.write_metrics =
      std::bind_front(writeServerMetrics, std::ref(server), std::cref(environment.member));
  role.begin_draining = [&server] { server.beginDraining(); };
  role.is_idle = [&queries = process.queries] { return queries.use().query_count == 0; };
  role.request_stop = [&server] { server.requestStop(); };
}

void writeMinionMetrics(const ClusterMember& member, MetricsWriter& out) {
  const std::shared_ptr<const ClusterState> state = member.view().state();
  size_t count = 0;
  for (const auto& [name, task] : state->tasks) {
    for (const auto& [number, subtask] : task->subtasks) {
      count +=
          subtask->record.phase == SubtaskPhase::kLeased && subtask->record.minion == member.id()
              ? 1
              : 0;
    }
  }
  out.add("gamay_minion_running_subtasks", "Subtasks that this minion has taken.", count);
}

void startMinion(RunningRole& role, const RoleEnvironment& environment) {
  adopt(role, std::make_unique<Minion>(*environment.deep_store, environment.process.clock,
                                       environment.process.read_permissions));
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
      .read_permissions = shared.read_permissions,
      .fetcher = role.fetcher});
  role.write_metrics = std::bind_front(writeMinionMetrics, std::cref(environment.member));
  role.request_stop = [runner] { runner->stop(); };
}

}  // namespace

ReadPermissions readPermissionsOf(const ServiceOptions& options, std::string_view host,
                                  const Path& data_dir) {
  ReadPermissions permissions{
      .is_open = options.file_roots.empty() && options.users_file.empty() && isLoopback(host),
      .denied = {valueOrFail(resolveLocation(data_dir.string())), "/etc", "/proc", "/sys"}};
  for (const std::string& place : options.file_roots) {
    const std::string_view scheme = std::string_view(place).substr(0, place.find("://"));
    const bool is_address =
        isHttpUrl(place) || (scheme != place && (WebHdfs::serves(scheme) || scheme == "thrift"));
    Result<std::string> location = is_address ? place : resolveLocation(place);
    failIfError(location.status().withContext("--file-root"));
    permissions.allowed.push_back(*std::move(location));
  }
  return permissions;
}

ProcessResources::ProcessResources(Path folder, std::optional<size_t> memory_bytes,
                                   ReadPermissions permissions, const WorkloadOptions& workload)
    : data_dir(std::move(folder)),
      files(localFileSystem()),
      lock(lockDataFolder(files, data_dir)),
      memory(memory_bytes.value_or(MemoryBudget::defaultLimitBytes())),
      queries(memory, withSpillFolder(workload, files, data_dir)),
      read_permissions(std::move(permissions)),
      chunks(std::make_shared<ChunkCache>(memory, workload.cache_memory_bytes, files,
                                          data_dir / "chunk-cache", workload.cache_disk_bytes)) {
  fitAllocatorTo(memory.limitBytes());
  useHugePagesForCode();
}

RunningRole::RunningRole(Role kind, const RoleEnvironment& environment)
    : role(kind),
      fetcher(makeFetcher(*environment.process.chunks, environment.process.read_permissions,
                          environment.deep_store)),
      fetcher_stopper(nullptr, [own = fetcher](void* /*nothing*/) { own->stop(); }) {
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

}  // namespace gamay
