// The queries that a broker is answering, so that they can be listed and cancelled.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/rpc.h"
#include "common/clock.h"

namespace gamay {

// Safe to call from any thread.
class RunningQueries {
 public:
  // Lists a query for as long as it lives. Its arguments must outlive it.
  class Entry {
   public:
    Entry(RunningQueries& queries, uint64_t request_id, std::string_view sql,
          std::string_view user);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    void setClientId(const std::string& client_id);
    const std::atomic<bool>& cancelled() const { return cancelled_; }

   private:
    friend class RunningQueries;

    RunningQueries& queries_;
    const uint64_t request_id_;
    const std::string_view sql_;
    const std::string_view user_;
    const int64_t started_ms_ = SystemClock().nowMillis();
    std::optional<std::string> client_id_;
    std::atomic<bool> cancelled_ = false;
  };

  // The oldest first.
  std::vector<ListedQuery> list() const;
  // As BrokerService::cancelQuery().
  Status cancel(const CancelRequest& request);

 private:
  mutable std::mutex mutex_;
  std::vector<Entry*> entries_;  // Each holds a thread, so they are few.
};

}  // namespace gamay
