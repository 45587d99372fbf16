// The queries that a worker is running, and the pulls that have come before their query.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "cluster/worker_service.h"

namespace gamay {

class NodeRun;

// Safe to call from any thread. An early pull holds no rows: it only waits to be sent some.
class WorkerQueries : public std::enable_shared_from_this<WorkerQueries> {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  static constexpr size_t kEarlyPullsMax = 65'536;
  // A pull that comes after its query has stopped looks early too, so none may wait for ever.
  static constexpr std::chrono::seconds kEarlinessMax{30};

  // Hands it the pulls that wait. kAlreadyExists if the query is running, or the cause of close().
  Status add(QueryId query, const std::shared_ptr<NodeRun>& run);
  void remove(QueryId query);
  // nullptr unless it is running.
  std::shared_ptr<NodeRun> find(QueryId query);

  FragmentCanceller pull(const StreamRequest& request, StreamReceiver receiver, Instant now);

  // Stops every query, and refuses all later ones.
  void close(const Status& cause);

 private:
  struct EarlyPull {
    StreamRequest request;
    StreamReceiver receiver;
    Instant expiry;
  };
  using PullKey = std::pair<QueryId, uint64_t>;

  void cancel(PullKey key);
  void dropExpired(Instant now);

  std::mutex mutex_;
  std::map<QueryId, std::shared_ptr<NodeRun>> runs_;
  std::map<PullKey, EarlyPull> early_pulls_;
  uint64_t pull_count_ = 0;
  Instant swept_at_;
  Status closing_cause_;
};

}  // namespace gamay
