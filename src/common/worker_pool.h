// Threads for tasks that may wait. They are started as needed, and both they and the queue are
// bounded.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gamay {

// Safe to call from any thread.
class WorkerPool {
 public:
  WorkerPool(size_t threads_max, size_t queued_max)
      : threads_max_(threads_max), queued_max_(queued_max) {}
  ~WorkerPool() { stop(); }

  // False, and `task` is dropped, if the pool is full or has stopped.
  bool tryPost(std::function<void()> task);
  // Drops the queued tasks and waits for the running ones. Not to be called from a task.
  void stop();

 private:
  void work();

  const size_t threads_max_;
  const size_t queued_max_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  size_t running_count_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace gamay
