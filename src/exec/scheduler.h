// The threads that run queries. Tasks are short slices of work, and never wait.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gamay {

struct QueryContext;

// Safe to call from any thread. Destruction runs the tasks that remain.
class Scheduler {
 public:
  explicit Scheduler(size_t thread_count = usableCoreCount());
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  static size_t usableCoreCount();

  size_t threadCount() const { return threads_.size(); }

  // Tasks start in the order given. A running fragment queues at most one for each thread.
  void post(std::function<void()> task);
  // A slice of a query's work.
  void post(const QueryContext& /*query*/, std::function<void()> task) { post(std::move(task)); }

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace gamay
