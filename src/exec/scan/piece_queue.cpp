#include "exec/scan/piece_queue.h"

#include <algorithm>

namespace gamay {

void PieceQueue::setRequest(FetchRequest request) {
  request.patience.is_wanted = [weak = weak_from_this()] {
    const auto self = weak.lock();
    return self && !self->is_closed_;
  };
  auto shared = std::make_shared<const FetchRequest>(std::move(request));
  const std::scoped_lock lock(mutex_);
  request_ = std::move(shared);
}

// `work` runs without the lock, and what it returns with it.
void PieceQueue::post(const Part& segment,
                      std::function<std::function<void()>(const FetchRequest&)> work) {
  const auto run = [self = shared_from_this(), request = request_, work = std::move(work)] {
    if (self->is_closed_) return;
    const Result<std::function<void()>> record = catchFailure([&] { return work(*request); });
    std::vector<Waker> wakers;
    {
      const std::scoped_lock lock(self->mutex_);
      if (record.ok()) (*record)();
      if (self->failure_.ok()) self->failure_ = record.status();
      self->startWork();
      wakers = self->waiting_.take();
    }
    for (const Waker& waker : wakers) waker();
  };
  if (!segment.rows.segment->remoteRows()->post(run))
    failure_ = {ErrorCode::kUnavailable, "this server cannot fetch more remote rows now"};
}

void PieceQueue::startWork() {
  const auto has_room = [this](uint64_t bytes) {
    return held_count_ == 0 ||
           (held_count_ < count_max_ && held_bytes_ + bytes <= limits_.bytes_max);
  };
  while (!is_closed_ && failure_.ok()) {
    if (!unfetched_.empty() && has_room(unfetched_.front().piece.memory_bytes)) {
      const Unfetched next = std::move(unfetched_.front());
      unfetched_.pop_front();
      ++fetching_count_;
      ++held_count_;
      held_bytes_ += next.piece.memory_bytes;
      post(next.segment, [this, next](const FetchRequest& request) {
        return [this, fetched = Fetched{{next.segment.position, next.piece.fetch(request)},
                                        next.piece.memory_bytes}] {
          --fetching_count_;
          fetched_.push_back(fetched);
        };
      });
    } else if (!undivided_.empty() &&
               dividing_count_ + unfetched_.size() + held_count_ < count_max_) {
      const Part next = std::move(undivided_.front());
      undivided_.pop_front();
      ++dividing_count_;
      post(next, [this, next](const FetchRequest& request) {
        return [this, next, pieces = next.rows.segment->remoteRows()->divide(request)] {
          --dividing_count_;
          for (const RemotePiece& piece : pieces) unfetched_.push_back({next, piece});
          if (!pieces.empty()) return;
          ++held_count_;
          fetched_.push_back({{next.position}});
        };
      });
    } else {
      return;
    }
  }
}

Flow PieceQueue::take(const Waker& waker, std::shared_ptr<const Part>& piece) {
  std::unique_lock lock(mutex_);
  startWork();
  failIfError(failure_);
  if (fetched_.empty()) {
    if (undivided_.empty() && unfetched_.empty() && dividing_count_ + fetching_count_ == 0)
      return Flow::kEnough;
    waiting_.add(waker);
    return Flow::kBlocked;
  }
  Fetched next = std::move(fetched_.front());
  fetched_.pop_front();
  lock.unlock();
  const auto finish = [self = shared_from_this(), bytes = next.bytes](const Part* part) {
    delete part;
    self->release(bytes);
  };
  piece = {new Part(std::move(next.part)), finish};
  return Flow::kMore;
}

void PieceQueue::release(uint64_t bytes) {
  std::vector<Waker> wakers;
  {
    const std::scoped_lock lock(mutex_);
    --held_count_;
    held_bytes_ -= bytes;
    count_max_ = std::min(count_max_ + 1, limits_.count_max);
    // They start the next fetches, unless they have had enough rows.
    wakers = waiting_.take();
  }
  for (const Waker& waker : wakers) waker();
}

void PieceQueue::forget(const Waker& waker) {
  const std::scoped_lock lock(mutex_);
  waiting_.remove(waker);
}

}  // namespace gamay
