// The threads, memory and disk that a process gives its queries, and each query's share of them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "common/memory_budget.h"
#include "common/status.h"
#include "exec/query_context.h"
#include "exec/scheduler.h"
#include "exec/workload_options.h"

namespace gamay {

struct SpillSpace;

struct QueryNeeds {
  bool is_large = false;                       // By its estimated cost.
  std::optional<uint64_t> operator_bytes_max;  // By default, a share of the budget.
  uint32_t threads_max = UINT32_MAX;
};

// For the small queries, or the large.
struct ClassLimits {
  uint32_t running_max = 0;
  uint32_t waiting_max = 0;
};

struct ResourceUse {
  size_t query_count = 0;  // In standalone, a query counts for the broker and for the server.
  size_t large_query_count = 0;
  size_t query_bytes = 0;
  uint64_t spill_bytes = 0;
  uint64_t refused_count = 0;  // By admit(), so far.
};

// A refusal for load rather than for anything in the query. It is a kResourceLimit, which no node
// retries, and is still known after it has crossed the wire.
Status overloaded(std::string_view cause);
bool isOverloaded(const Status& status);

// Safe to call from any thread.
class QueryResources {
 public:
  // `memory` must outlive it and its contexts.
  explicit QueryResources(MemoryBudget& memory, const WorkloadOptions& options = {});

  MemoryBudget& memory() const { return memory_; }
  Scheduler& scheduler() { return scheduler_; }
  SpillSpace* spillSpace() const;  // nullptr if nothing spills.
  ClassLimits limits(bool is_large) const { return is_large ? large_limits_ : small_limits_; }

  // The query counts as running, and keeps its spill file, until the context is destroyed.
  std::shared_ptr<QueryContext> newContext(const QueryNeeds& needs);
  // The same for a server, unless it has too many queries of that class. It never waits: the
  // query's parts on other servers would hold their places meanwhile, and two could wait for each
  // other. Those past `running_max` wait only for threads.
  Result<std::shared_ptr<QueryContext>> admit(const QueryNeeds& needs);

  ResourceUse use() const;

 private:
  struct Ledger;
  struct Entry;

  std::shared_ptr<Entry> newEntry(const QueryNeeds& needs);

  MemoryBudget& memory_;
  const std::shared_ptr<Ledger> ledger_;  // Contexts share it, since a peer's call may hold one.
  const bool admits_all_;
  Scheduler scheduler_;
  const ClassLimits small_limits_;
  const ClassLimits large_limits_;
};

// The most that one query may hold, so that a runaway leaves room for others.
inline size_t queryBytesMax(const MemoryBudget& memory) {
  return memory.processQueryLimitBytes() / 4 * 3;
}

}  // namespace gamay
