// What the brokers' logs say of how tables are used.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "advisor/usage.h"
#include "cluster/member.h"
#include "query/statistics_cache.h"
#include "query/user_catalog.h"

namespace gamay {

// The queries of one shape. Its tests' shares are their averages.
struct Habit {
  Usage usage;
  const ListedQuery* example = nullptr;
  uint32_t count = 0;
  double time_ms = 0;       // Of all.
  double matched_rows = 0;  // As observed, by the average one. Joins' key filters count too.
};

// Of one moment. For one thread. The arguments must outlive it.
class Workload {
 public:
  // Asks each live broker, and passes over one that does not answer.
  Workload(ClusterMember& member, const ClusterState& state);

  // Of the queries that began then or later, and that no view answered.
  std::vector<Habit> habitsOf(const TableConfig& table, int64_t since_ms = 0) const;
  // When a query last read the view. 0 if none did.
  int64_t lastUseOf(std::string_view view) const;

  const RoutingSnapshot& routing() const { return routing_; }
  const Catalog& catalog() const { return catalog_; }
  const UsageReader& reader() const { return reader_; }

 private:
  ServerMonitor monitor_;
  StatisticsCache statistics_;
  const RoutingSnapshot routing_;
  const UserCatalog catalog_{routing_};
  UsageReader reader_{catalog_};
  std::vector<ListedQuery> queries_;        // Oldest first.
  std::vector<std::vector<Usage>> usages_;  // Of each.
};

}  // namespace gamay
