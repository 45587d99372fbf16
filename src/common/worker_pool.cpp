#include "common/worker_pool.h"

#include <system_error>

namespace gamay {

bool WorkerPool::tryPost(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    const size_t task_count = running_count_ + tasks_.size();
    if (stopping_ || task_count >= threads_max_ + queued_max_) return false;
    if (task_count >= threads_.size() && threads_.size() < threads_max_) {
      try {
        threads_.emplace_back([this] { work(); });
      } catch (const std::system_error&) {
        return false;
      }
    }
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
  return true;
}

void WorkerPool::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  std::vector<std::thread> threads = std::exchange(threads_, {});
  const std::deque<std::function<void()>> dropped = std::exchange(tasks_, {});
  lock.unlock();
  changed_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void WorkerPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++running_count_;
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    --running_count_;
  }
}

}  // namespace gamay
