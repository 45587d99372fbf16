// The statistics of tables, as a broker has gathered them from their servers.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "cluster/cluster_state.h"
#include "common/worker_pool.h"
#include "query/routing.h"
#include "query/server_monitor.h"

namespace gamay {

struct StatisticsPatience {
  // A query waits so long for statistics that are missing, or of a table that has since doubled.
  Span wait = std::chrono::milliseconds(250);
  // After a wait in vain, no query waits again for so long.
  Span after_vain_wait = std::chrono::seconds(5);
  // Statistics are gathered no more often, nor in more than a fiftieth of the time.
  Span between_gatherings = std::chrono::seconds(1);
};

// Gathers when it is asked for a table that has changed, and answers meanwhile with what it has.
// Safe to call from any thread. `monitor` must outlive it.
class StatisticsCache {
 public:
  explicit StatisticsCache(ServerMonitor& monitor, const StatisticsPatience& patience = {})
      : monitor_(monitor), patience_(patience) {}

  // Failing all else, it has the row count that the routes know, and no column. nullptr for a table
  // that this broker does not route.
  std::shared_ptr<const TableStatistics> find(const RoutingSnapshot& routing,
                                              const NamedRoute& table);

  void forgetDropped(const ClusterState& state);

 private:
  class Entry;
  class Gathering;
  using Key = std::pair<TableId, TableId>;  // The two differ for both halves of a hybrid table.

  void startGathering(const RoutingSnapshot& routing, const NamedRoute& table,
                      const std::shared_ptr<Entry>& entry);

  ServerMonitor& monitor_;
  const StatisticsPatience patience_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Entry>> entries_;
  Instant waits_again_at_;
  // A server in this process answers on the thread that calls it, which must not be a query's.
  WorkerPool callers_{2, 1024};
};

}  // namespace gamay
