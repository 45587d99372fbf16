// The receiving end of an exchange: a bounded queue with many senders. Safe from any thread.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "exec/exchange.h"

namespace gamay {

class ExchangeQueue final : public Exchange {
 public:
  static constexpr size_t kDefaultCapacityBytes = size_t{16} << 20;

  explicit ExchangeQueue(size_t sender_count, size_t capacity_bytes = kDefaultCapacityBytes)
      : open_senders_(sender_count), capacity_bytes_(capacity_bytes) {}

  Flow send(Batch batch, const Waker& waker) override;

  // Each sender calls this once, after its last batch. An error fails the receiver at once.
  void finishSender(const Status& status);

  struct Received {
    std::optional<Batch> batch;
    bool ended = false;  // With neither, the receiver is blocked until woken.
  };
  Result<Received> receive(const Waker& waker);

  size_t queuedRows() const { return queued_rows_.load(std::memory_order_relaxed); }

  // Drops what is queued and tells senders kEnough. The fragment that receives does this when it
  // ends, for whatever reason.
  void close();

 private:
  std::mutex mutex_;
  std::deque<Batch> batches_;
  size_t queued_bytes_ = 0;
  std::atomic<size_t> queued_rows_ = 0;
  size_t open_senders_;
  const size_t capacity_bytes_;
  Status failure_;
  bool closed_ = false;
  std::vector<Waker> blocked_senders_;
  std::vector<Waker> blocked_receivers_;
};

}  // namespace gamay
