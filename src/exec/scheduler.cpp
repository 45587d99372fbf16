#include "exec/scheduler.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "exec/query_context.h"

namespace gamay {
namespace {

constexpr std::chrono::nanoseconds kSmallWorkMax = std::chrono::milliseconds(50);
// A third of an ordinary thread's weight.
constexpr int kLargeNiceness = 5;

// Needs no privilege. Where a sandbox refuses it, the thread is an ordinary one.
void lowerPriorityOfThisThread() {
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kLargeNiceness);
}

}  // namespace

Scheduler::Scheduler(size_t thread_count) {
  for (size_t i = 0; i < thread_count; ++i) {
    small_.threads.emplace_back([this] { small_.work(); });
    large_.threads.emplace_back([this] {
      lowerPriorityOfThisThread();
      large_.work();
    });
  }
}

Scheduler::~Scheduler() {
  small_.stop();
  large_.stop();
  // Either lane may have posted to the other after that had stopped.
  while (!small_.tasks.empty() || !large_.tasks.empty()) {
    small_.work();
    large_.work();
  }
}

size_t Scheduler::usableCoreCount() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

bool Scheduler::isLarge(const QueryContext& query) {
  return query.is_large ||
         query.work_nanoseconds.load(std::memory_order_relaxed) > kSmallWorkMax.count();
}

void Scheduler::Lane::post(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex);
    tasks.push_back(std::move(task));
  }
  changed.notify_one();
}

void Scheduler::Lane::work() {
  while (true) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return stopping || !tasks.empty(); });
    if (tasks.empty()) return;
    const std::function<void()> task = std::move(tasks.front());
    tasks.pop_front();
    lock.unlock();
    task();
  }
}

void Scheduler::Lane::stop() {
  {
    const std::scoped_lock lock(mutex);
    stopping = true;
  }
  changed.notify_all();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace gamay
