// The call by which a broker learns what a server's part of a table holds.
#pragma once

#include <functional>
#include <memory>

#include "cluster/rpc.h"
#include "planner/cost/table_statistics.h"

namespace gamay {

// It names the rows as a query does, so a row that several servers hold is counted once.
struct StatisticsRequest {
  std::shared_ptr<const ScanRoute> route;
};

// Safe to call from any thread.
class StatisticsService {
 public:
  using OnReply = std::function<void(Result<TableStatistics>)>;

  virtual ~StatisticsService() = default;

  // Calls `on_reply` once, on any thread: within a process, before it returns, and otherwise within
  // seconds. The statistics are not settled. kUnavailable unless it serves all of the route.
  virtual void startGathering(const StatisticsRequest& request, const OnReply& on_reply) = 0;
};

}  // namespace gamay
