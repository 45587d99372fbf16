// What the parts of one controller share. All of it is safe to use from any thread.
#pragma once

#include "cluster/deep_store.h"
#include "cluster/member.h"
#include "common/clock.h"
#include "common/memory_budget.h"
#include "controller/cluster_editor.h"
#include "controller/janitor.h"
#include "storage/read_permissions.h"

namespace gamay {

class Fetcher;
class Loader;
class Rebalancer;
class Reloader;
class TaskQueue;
class TaskScheduler;
class TlsContext;
class ViewKeeper;

struct ControllerContext {
  ClusterMember& member;
  ClusterEditor& editor;
  Janitor& janitor;
  Rebalancer& rebalancer;
  DeepStore& deep_store;
  MemoryBudget& memory;
  const Clock& clock;
  bool is_standalone = true;
  Reloader* reloader = nullptr;  // It uses the context, so it is set once that exists.
  TaskQueue* task_queue = nullptr;
  TaskScheduler* task_scheduler = nullptr;
  Loader* loader = nullptr;
  ViewKeeper* view_keeper = nullptr;
  ReadPermissions read_permissions;
  std::shared_ptr<const TlsContext> tls;  // For reaching the leader. May be null.
  std::shared_ptr<Fetcher> fetcher;       // Without one, it reads no lake table.
};

// Each waits until those nodes have acted on all changes so far: for a bounded time, and for no
// node that is silent or whose session has ended. A change is durable whether or not they have, so
// giving up is only logged. A broker that is left behind is warned, and holds its queries.
void awaitServers(ControllerContext& context);
void awaitBrokers(ControllerContext& context);

// Returns once queries see the change.
void editAndAwait(ControllerContext& context, const ClusterEditor::Decide& decide);

// kNotFound if it has been dropped.
const TableState& requireTable(const ClusterState& state, TableId id);

}  // namespace gamay
