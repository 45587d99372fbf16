// Keeps plans, so that a query which differs from an earlier one only in the literals of its WHERE
// is not planned again. It keeps no result, and nothing that depends on a table's rows.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "planner/planner.h"

namespace gamay {

struct PlanCacheCounts {
  uint64_t hits = 0;
  uint64_t misses = 0;
  size_t bytes = 0;  // An estimate.
};

// Safe to call from any thread. When it is full, the shape of query that was used least recently
// goes.
class PlanCache {
 public:
  static constexpr size_t kDefaultBytesMax = size_t{16} << 20U;

  explicit PlanCache(size_t bytes_max = kDefaultBytesMax) : bytes_max_(bytes_max) {}

  // Gives just what planQuery() would, errors included.
  Result<PlannedQuery> plan(std::string_view sql, std::string_view request_options,
                            Dialect default_dialect, const Catalog& catalog);

  PlanCacheCounts counts() const;

 private:
  struct Entry;
  // Some literals change a plan, so a shape has several. The newest comes first.
  using Entries = std::vector<std::shared_ptr<const Entry>>;

  struct Shape {
    std::string key;
    std::shared_ptr<const Entries> entries;  // Replaced whole, so they are tried without the lock.
    size_t bytes = 0;
  };

  std::shared_ptr<const Entries> find(std::string_view key);
  void add(std::string key, std::shared_ptr<const Entry> entry);
  void remove(std::list<Shape>::iterator shape);

  const size_t bytes_max_;
  std::atomic<uint64_t> hits_ = 0;
  std::atomic<uint64_t> misses_ = 0;

  mutable std::mutex mutex_;  // Guards the rest.
  std::list<Shape> shapes_;   // The one used last comes first.
  std::unordered_map<std::string_view, std::list<Shape>::iterator> by_key_;
  size_t bytes_ = 0;
};

}  // namespace gamay
