// The threads that run queries. Tasks are short slices of work, and never wait.
//
// Large queries have threads of their own, of a lower priority. A small query runs mostly on the
// thread that took its request, so only the kernel can let it pass; and the kernel also gives each
// thread its share, so that no class starves and ingestion keeps up.
#pragma once

#include <atomic>
#include <chrono>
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
  // By its estimate, or by the work that it has done here so far.
  static bool isLarge(const QueryContext& query);

  // A task calls this between its steps. The kernel may leave a thread that has just woken waiting
  // until its next tick, which is milliseconds away, unless the running one offers its core.
  static void offerCore(std::chrono::steady_clock::time_point now);

  // For each class.
  size_t threadCount() const { return small_.threads.size(); }

  // A query of one table calls these around its scan here.
  void noteScanBegun() { scan_count_.fetch_add(1, std::memory_order_relaxed); }
  void noteScanEnded() { scan_count_.fetch_sub(1, std::memory_order_relaxed); }
  // Whether those, with one thread each, and the background work keep every core busy.
  bool isCrowded() const;

  // A class's tasks start in the order given. A running fragment queues at most one for each
  // thread.
  void post(std::function<void()> task) { small_.post(std::move(task)); }
  // A slice of a query's work.
  void post(const QueryContext& query, std::function<void()> task) {
    (isLarge(query) ? large_ : small_).post(std::move(task));
  }

 private:
  struct Lane {
    void post(std::function<void()> task);
    void work();  // Until it is stopping and has no task.
    void stop();

    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> tasks;
    bool stopping = false;
    std::vector<std::thread> threads;
  };

  std::atomic<size_t> scan_count_ = 0;
  Lane small_;
  Lane large_;
};

}  // namespace gamay
