// What a broker keeps of the queries that it has finished: the latest, and counts of all.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "common/metrics.h"
#include "query/coordinator.h"

namespace gamay {

// Safe to call from any thread.
class QueryLog {
 public:
  static constexpr size_t kQueriesKept = 1000;
  static constexpr size_t kTextBytesMax = 4096;

  // A query that takes `slow_time` or more also goes to the process's log. 0 is never.
  explicit QueryLog(std::chrono::milliseconds slow_time) : slow_time_(slow_time) {}

  void add(const QueryRequest& request, const QueryResult& result, std::chrono::nanoseconds time);

  // Oldest first.
  std::vector<ListedQuery> latest() const;
  void writeMetrics(MetricsWriter& out) const;

 private:
  const std::chrono::milliseconds slow_time_;

  mutable std::mutex mutex_;
  // A ring. Its texts keep their memory, so adding seldom allocates.
  std::vector<ListedQuery> queries_ = std::vector<ListedQuery>(kQueriesKept);
  uint64_t count_ = 0;
  std::map<std::string_view, uint64_t> counts_by_outcome_;
  std::map<std::string, uint64_t, std::less<>> counts_by_table_;
  uint64_t docs_scanned_ = 0;
  DurationHistogram times_;
};

}  // namespace gamay
