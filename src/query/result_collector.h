// Takes the batches of a query's result, and hears of each fragment's end.
//
// It holds a small result whole, so that the query can still be tried again. Past a few megabytes
// it passes the rows on to the client, and blocks the fragment while the client is behind.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "exec/exchange.h"
#include "planner/planner.h"
#include "query/coordinator.h"
#include "query/query_client.h"

namespace gamay {

// The fragments share it, since they may outlive a query that has given up.
class ResultCollector final : public Exchange {
 public:
  // Without a client, it holds all the rows.
  ResultCollector(MemoryBudget& budget, const PlannedQuery& query, QueryClient* client);

  // From any thread.
  Flow send(Batch batch, const Waker& waker) override;
  void expectFragment();
  void finishFragment(uint32_t fragment, const Status& status, const ScanCounters& counters);
  void wake();

  // The rest is for the query's thread.

  // Empty if the query is still running at `until`, when woken, or when deliver() has rows.
  std::optional<Status> await(std::chrono::steady_clock::time_point until);
  // Gives the client the rows that are due, and counts them in `result`.
  Status deliver(QueryResult& result, const QueryCheck& check);
  // Only after await() has succeeded.
  void moveInto(QueryResult& result);
  // Drops the rows, and lets a blocked fragment end. It must be called if the query fails.
  void close();

 private:
  void noteFailure(const Status& status);
  bool isFull() const { return held_bytes_ >= held_bytes_max_; }

  const bool is_explained_;  // Then it keeps profiles, and no rows.
  QueryClient* const client_;
  const size_t held_bytes_max_;

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t running_count_ = 0;
  bool is_woken_ = false;
  Status failure_;
  uint64_t row_count_ = 0;  // With those that were delivered.
  std::vector<Batch> batches_;
  size_t held_bytes_ = 0;
  std::vector<Waker> blocked_senders_;
  std::shared_ptr<MemoryReservation> memory_;  // For `batches_`, and those being delivered.
  ScanCounters counters_;
  std::vector<FragmentProfile> profiles_;
};

}  // namespace gamay
