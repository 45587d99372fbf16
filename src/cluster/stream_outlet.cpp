#include "cluster/stream_outlet.h"

namespace gamay {

Flow StreamOutlet::send(Batch batch, const Waker& waker) {
  std::unique_lock lock(mutex_);
  if (end_) return Flow::kEnough;
  if (const std::shared_ptr<Exchange> output = receiver_.output) {
    lock.unlock();
    return output->send(std::move(batch), waker);
  }
  held_bytes_ += sizeof(Batch) + batch.memoryBytes();
  held_.push_back(std::move(batch));
  if (held_bytes_ < kHeldBytesMax) return Flow::kMore;
  blocked_.push_back(waker);
  return Flow::kBlocked;
}

void StreamOutlet::finish(const Status& status) {
  std::unique_lock lock(mutex_);
  if (end_) return;
  end_ = status;
  if (!status.ok()) held_.clear();
  wakeAndEnd(lock);
}

void StreamOutlet::attach(StreamReceiver receiver) {
  std::unique_lock lock(mutex_);
  // What is sent meanwhile is held too, so that the order is kept.
  while (!held_.empty()) {
    std::vector<Batch> batches = std::exchange(held_, {});
    lock.unlock();
    const Status passed = catchFailure([&] {
      for (Batch& batch : batches) receiver.output->send(std::move(batch), [] {});
    });
    lock.lock();
    if (passed.ok()) continue;
    end_ = passed;
    held_.clear();
  }
  receiver_ = std::move(receiver);
  wakeAndEnd(lock);
}

void StreamOutlet::wakeAndEnd(std::unique_lock<std::mutex>& lock) {
  const std::vector<Waker> wakers = std::exchange(blocked_, {});
  const std::optional<Status> end = end_;
  const StreamReceiver receiver = end ? std::exchange(receiver_, {}) : StreamReceiver();
  lock.unlock();
  for (const Waker& waker : wakers) waker();
  if (receiver.on_end) receiver.on_end(*end);
}

}  // namespace gamay
