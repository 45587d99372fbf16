#include "exec/scheduler.h"

#include <sched.h>

#include "common/thread_priority.h"
#include "exec/query_context.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::nanoseconds kSmallWorkMax = std::chrono::milliseconds(50);
// A third of an ordinary thread's weight.
constexpr int kLargeNiceness = 5;
constexpr std::chrono::microseconds kOfferPeriod(200);
// A thread that offers its core forfeits the rest of its time slice, so that must be short.
constexpr std::chrono::nanoseconds kKernelSlice = std::chrono::microseconds(100);

// Never, on a thread that is not a scheduler's.
thread_local SteadyClock::time_point next_offer = SteadyClock::time_point::max();
thread_local bool runs_large = false;

}  // namespace

Scheduler::Scheduler(size_t thread_count) {
  for (size_t i = 0; i < thread_count; ++i) {
    for (Lane* lane : {&small_, &large_}) {
      lane->threads.emplace_back([this, lane] {
        runs_large = lane == &large_;
        nameThisThread(runs_large ? "large-query" : "small-query");
        tuneThisThread(runs_large ? kLargeNiceness : 0, kKernelSlice);
        next_offer = SteadyClock::now();
        lane->work();
      });
    }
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

void Scheduler::offerCore(SteadyClock::time_point now) {
  if (now < next_offer) return;
  // Background work would keep the core for milliseconds, and a small query goes before it.
  if (runs_large || BackgroundWork::count() == 0) sched_yield();
  next_offer = SteadyClock::now() + kOfferPeriod;
}

bool Scheduler::isCrowded() const {
  return scan_count_.load(std::memory_order_relaxed) + BackgroundWork::count() >= threadCount();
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
    const bool has_slept = tasks.empty() && !stopping;
    changed.wait(lock, [&] { return stopping || !tasks.empty(); });
    if (tasks.empty()) return;
    const std::function<void()> task = std::move(tasks.front());
    tasks.pop_front();
    lock.unlock();
    // Most tasks of small queries then end without giving up the core.
    if (has_slept) next_offer = SteadyClock::now() + kOfferPeriod;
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
