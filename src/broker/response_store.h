// The results that clients read a page at a time. Small ones live in the broker's memory, and large
// ones in its spill files.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "broker/query_response.h"
#include "broker/spilled_rows.h"
#include "common/clock.h"

namespace gamay {

struct StoredResponse {
  QueryResult result;  // It has succeeded. Its batches stay charged to the budget.
  std::unique_ptr<SpilledRows> first_rows;  // Those before its batches, if there are any.
  uint64_t request_id = 0;
  std::chrono::milliseconds time_used{0};
  std::string broker_id;
  std::string broker_host;
  uint16_t broker_port = 0;
  std::string owner;
  // The store sets these.
  WallTime stored_at;
  WallTime expires_at;
};

// Safe to call from any thread. What it returns stays valid after removal.
class ResponseStore {
 public:
  static constexpr std::chrono::hours kLifetime{1};

  // `clock` must outlive it.
  ResponseStore(const Clock& clock, size_t bytes_max, uint64_t disk_bytes_max = 0)
      : clock_(clock), bytes_max_(bytes_max), disk_bytes_max_(disk_bytes_max) {}

  // kResourceLimit if there is no room. It never evicts, since a client may be half way through.
  Result<std::shared_ptr<const StoredResponse>> put(StoredResponse response);

  // As put() would fail for a result that has so much on disk.
  Status checkDiskRoom(uint64_t bytes);

  // These two give kNotFound for one that has expired, too.
  Result<std::shared_ptr<const StoredResponse>> find(uint64_t request_id);
  Status remove(uint64_t request_id);

  std::vector<std::shared_ptr<const StoredResponse>> list();
  void removeExpired();

 private:
  Status checkDiskRoomLocked(uint64_t bytes) const;
  void release(const StoredResponse& response);

  const Clock& clock_;
  const size_t bytes_max_;
  const uint64_t disk_bytes_max_;

  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<const StoredResponse>> responses_;
  size_t bytes_ = 0;
  uint64_t disk_bytes_ = 0;
};

// The response with `row_count` rows from `offset` on, or as many as there are.
Result<std::string> pageToJson(const StoredResponse& stored, uint64_t offset, uint64_t row_count,
                               MemoryBudget& budget);

}  // namespace gamay
