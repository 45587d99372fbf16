// Starting a role, which is the same whether it has a process to itself or shares one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "cli/service_options.h"
#include "cluster/deep_store.h"
#include "cluster/instance_port.h"
#include "cluster/member.h"
#include "common/clock.h"
#include "common/memory_budget.h"
#include "exec/query_resources.h"
#include "storage/file_system.h"
#include "storage/read_permissions.h"

namespace gamay {

class ChunkCache;
class Fetcher;
class FrontDoor;
class LocalLog;
class MetricsWriter;
class QueryCoordinator;

// From --file-root. Without it, a node that has no users and that only its own machine can reach
// reads any bucket, and any folder but its own and the system's. Any other node reads none. Throws
// a Failure.
ReadPermissions readPermissionsOf(const ServiceOptions& options, std::string_view host,
                                  const Path& data_dir);

// What the roles of one process share.
struct ProcessResources {
  // Makes and locks the data folder. Throws a Failure if another process has it.
  ProcessResources(Path folder, std::optional<size_t> memory_bytes,
                   ReadPermissions permissions = {}, const WorkloadOptions& workload = {});

  const Path data_dir;
  FileSystem& files;
  const std::unique_ptr<FileLock> lock;
  const SystemClock clock;
  MemoryBudget memory;
  QueryResources queries;
  const ReadPermissions read_permissions;
  const std::shared_ptr<ChunkCache> chunks;
};

// All of it must outlive the role.
struct RoleEnvironment {
  ProcessResources& process;
  const FrontDoor& door;
  ClusterMember& member;
  DeepStore* deep_store = nullptr;            // For all but a broker.
  LocalLog* local_log = nullptr;              // In standalone, and only there.
  std::chrono::milliseconds repair_after{0};  // For a cluster's controller.
};

// A role at work, until this is destroyed. Whoever starts it gives it a port and makes it a peer.
struct RunningRole {
  // Throws a Failure if it cannot start.
  RunningRole(Role kind, const RoleEnvironment& environment);

  Role role;
  std::shared_ptr<Fetcher> fetcher;
  std::shared_ptr<void> fetcher_stopper;  // Reads share the fetcher, and may outlast the role.
  std::shared_ptr<void> owner;
  RoleService service;
  HttpRouter routes;
  std::function<bool()> is_ready = [] { return true; };
  QueryCoordinator* coordinator = nullptr;  // A broker's.
  std::function<void(MetricsWriter&)> write_metrics;
  // From then on it takes no new query.
  std::function<void()> begin_draining = [] {};
  std::function<bool()> is_idle = [] { return true; };
  // Makes requests that are waiting return, as they must before the port can close.
  std::function<void()> request_stop = [] {};
};

}  // namespace gamay
