// This broker's share of each table's quota.maxQueriesPerSecond.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <span>

#include "cluster/cluster_state.h"

namespace gamay {

// Safe to call from any thread.
class QueryQuotas {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  // Divides each quota evenly among the live brokers of the table's tenant. One call at a time.
  void follow(const ClusterState& state);

  // Counts a query against each of its tables, once, or else against none and gives overloaded().
  Status take(std::span<const TableId> tables, TimePoint now);

 private:
  // Holds up to a second's worth of queries, and at least one.
  struct Bucket {
    void refill(TimePoint now);

    std::string table;
    double per_second = 0;
    double tokens = 0;
    TimePoint filled_at;
  };

  // What follow() has read of each table's config.
  std::map<std::shared_ptr<const TableDefinition>, std::optional<double>> rates_;

  std::mutex mutex_;
  std::map<TableId, Bucket> buckets_;
};

}  // namespace gamay
