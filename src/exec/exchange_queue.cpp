#include "exec/exchange_queue.h"

#include "common/check.h"

namespace gamay {
namespace {

// Runs wakers at the end of its scope. Declared before a lock, it runs them with that released.
class DeferredWakers {
 public:
  DeferredWakers() = default;
  DeferredWakers(const DeferredWakers&) = delete;
  DeferredWakers& operator=(const DeferredWakers&) = delete;
  ~DeferredWakers() {
    for (const Waker& waker : wakers_) waker();
  }

  void take(std::vector<Waker>& blocked) {
    std::ranges::move(blocked, std::back_inserter(wakers_));
    blocked.clear();
  }

 private:
  std::vector<Waker> wakers_;
};

}  // namespace

Flow ExchangeQueue::send(Batch batch, const Waker& waker) {
  DeferredWakers woken;
  const std::scoped_lock lock(mutex_);
  if (closed_ || !failure_.ok()) return Flow::kEnough;
  queued_bytes_ += sizeof(Batch) + batch.memoryBytes();
  queued_rows_ += batch.row_count;
  batches_.push_back(std::move(batch));
  woken.take(blocked_receivers_);
  if (queued_bytes_ < capacity_bytes_) return Flow::kMore;
  blocked_senders_.push_back(waker);
  return Flow::kBlocked;
}

void ExchangeQueue::finishSender(const Status& status) {
  DeferredWakers woken;
  const std::scoped_lock lock(mutex_);
  GAMAY_CHECK(open_senders_ > 0);
  --open_senders_;
  if (!status.ok() && failure_.ok()) failure_ = status;
  if (open_senders_ == 0 || !failure_.ok()) woken.take(blocked_receivers_);
}

Result<ExchangeQueue::Received> ExchangeQueue::receive(const Waker& waker) {
  DeferredWakers woken;
  const std::scoped_lock lock(mutex_);
  if (!failure_.ok()) return failure_;
  if (batches_.empty()) {
    // Ending here would pass off the rows so far as all of them.
    if (closed_) return Status(ErrorCode::kCancelled, "the query was cancelled");
    if (open_senders_ > 0) blocked_receivers_.push_back(waker);
    return Received{.ended = open_senders_ == 0};
  }
  Received received{.batch = std::move(batches_.front())};
  batches_.pop_front();
  queued_rows_ -= received.batch->row_count;
  queued_bytes_ -= sizeof(Batch) + received.batch->memoryBytes();
  if (queued_bytes_ <= capacity_bytes_ / 2) woken.take(blocked_senders_);
  return received;
}

void ExchangeQueue::close() {
  DeferredWakers woken;
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  batches_.clear();
  queued_bytes_ = 0;
  queued_rows_ = 0;
  woken.take(blocked_senders_);
  woken.take(blocked_receivers_);
}

}  // namespace gamay
