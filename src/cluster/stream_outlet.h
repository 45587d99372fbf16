// The sending end of one stream, whose receiver may come before or after its first batch.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "cluster/worker_service.h"

namespace gamay {

// Safe to call from any thread. It calls its receiver and wakers with no lock held.
class StreamOutlet final : public Exchange {
 public:
  // Past this, senders are blocked until the receiver comes.
  static constexpr size_t kHeldBytesMax = size_t{256} << 10U;

  Flow send(Batch batch, const Waker& waker) override;

  // Only the first call counts. Success must follow the last send(); an error may come at any time.
  void finish(const Status& status);

  // At most once.
  void attach(StreamReceiver receiver);

 private:
  void wakeAndEnd(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::vector<Batch> held_;
  size_t held_bytes_ = 0;
  std::vector<Waker> blocked_;
  StreamReceiver receiver_;  // Set once it has had all that was held, and until it is told the end.
  std::optional<Status> end_;
};

}  // namespace gamay
