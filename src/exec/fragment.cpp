// A fragment's pipelines run one after another. Each starts on one thread, and calls in others once
// there proves to be enough work.
#include "exec/fragment.h"

#include <malloc.h>

#include "exec/kept_rows.h"
#include "exec/pipeline.h"
#include "exec/pipeline_plan.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// After a slice a pipeline goes to the back of the queue, so that short queries pass long ones.
constexpr std::chrono::milliseconds kSlice{5};
// On the thread that starts it, a large query has the priority of a small one.
constexpr std::chrono::microseconds kFirstSliceOfLarge{500};
// Work that ends sooner than this would not repay waking another thread, giving it operators and
// merging what it finds.
constexpr std::chrono::microseconds kAloneFor{100};
// Where other queries fill the cores, more threads only help a long query at their expense.
constexpr std::chrono::microseconds kAloneInCrowdFor{3000};

// glibc keeps freed batches for the thread that made them. After a few queries that each took much
// of the budget, the process would hold more than all of it.
void returnFreedMemory(const QueryContext& context) {
  if (context.operator_memory.peak_bytes > context.memory->processQueryLimitBytes() / 8) {
    ::malloc_trim(0);
  }
}

// Lives for as long as a queued task or a waker refers to it.
class FragmentRun : public std::enable_shared_from_this<FragmentRun> {
 public:
  FragmentRun(FragmentJob job, Scheduler& scheduler)
      : job_(std::move(job)),
        context_(job_.context),
        scheduler_(scheduler),
        drivers_(std::clamp<size_t>(context_->threads_max, 1, scheduler.threadCount())) {}

  void start() {
    if (scansOneTable()) scheduler_.noteScanBegun();
    was_crowded_ = scheduler_.isCrowded();
    drivers_[0].state = State::kRunning;
    const Status prepared = catchFailure([&] { plan_.emplace(job_); });
    if (prepared.ok()) {
      run(0, context_->is_large ? kFirstSliceOfLarge : kSlice);
    } else {
      finish(prepared);
    }
  }

  void stop() { fail({ErrorCode::kCancelled, "the query was cancelled"}); }

 private:
  enum class State : uint8_t { kIdle, kQueuedToStart, kRunning, kWokenWhileRunning, kBlocked };

  // Runs one copy of the present pipeline.
  struct Driver {
    State state = State::kIdle;
    std::unique_ptr<Pipeline> pipeline;
  };

  // The thread that ends one pipeline starts the next, within the same slice.
  void run(size_t driver, std::chrono::microseconds slice = kSlice) {
    const auto slice_start = SteadyClock::now();
    for (auto counted_until = slice_start;; driver = 0) {
      const Result<Flow> flow = catchFailure([&] { return runSlice(driver, slice_start, slice); });
      if (!flow.ok()) fail(flow.status());
      const auto now = SteadyClock::now();
      context_->work_nanoseconds += (now - std::exchange(counted_until, now)).count();
      if (flow.ok() && *flow != Flow::kEnough) {
        if (*flow == Flow::kMore || !block(driver)) post(driver);
        return;
      }
      if (!finishDriver(driver) || !startNextPipeline()) return;
    }
  }

  void post(size_t driver) {
    scheduler_.post(*context_, [self = shared_from_this(), driver] { self->run(driver); });
  }

  Flow runSlice(size_t driver, SteadyClock::time_point start, std::chrono::microseconds slice) {
    std::unique_ptr<Pipeline>& pipeline = drivers_[driver].pipeline;
    if (!pipeline) {
      pipeline =
          std::make_unique<Pipeline>(plan_->pipelines()[present_], context_->profiling,
                                     [self = shared_from_this(), driver] { self->wake(driver); });
    }
    auto now = SteadyClock::now();
    do {
      if (failed_.load(std::memory_order_relaxed)) return Flow::kEnough;
      context_->failIfStopped(now);
      Scheduler::offerCore(now);
      if (driver == 0 && is_alone_ && repaysHelp(now - start) && !pipeline->sourceIsDone()) {
        addDrivers();
      }
      if (const Flow flow = pipeline->step(); flow != Flow::kMore) return flow;
      now = SteadyClock::now();
    } while (now - start < slice);
    return Flow::kMore;
  }

  bool scansOneTable() const {
    return job_.plan->fragments[job_.fragment].placement == Placement::kTableServers;
  }

  // A crowd thins for a moment between one request and the next, so it is remembered.
  bool repaysHelp(SteadyClock::duration worked) {
    if (worked < kAloneFor) return false;
    was_crowded_ = was_crowded_ || scheduler_.isCrowded();
    return !was_crowded_ || worked >= kAloneInCrowdFor;
  }

  void addDrivers() {
    const PipelineSpec& spec = plan_->pipelines()[present_];
    if (spec.is_serial || drivers_.size() == 1) return;
    const size_t count = std::min(drivers_.size(), spec.supply->partsLeft());
    for (size_t driver = 1; driver < count; ++driver) {
      {
        const std::scoped_lock lock(mutex_);
        if (drivers_[driver].state != State::kIdle) continue;
        drivers_[driver].state = State::kQueuedToStart;
      }
      scheduler_.post(*context_, [self = shared_from_this(), driver] {
        if (self->claim(driver)) self->run(driver);
      });
    }
    // A supply that is still being filled may have work for more of them later.
    is_alone_ = count <= 1;
  }

  bool claim(size_t driver) {
    const std::scoped_lock lock(mutex_);
    if (drivers_[driver].state != State::kQueuedToStart) return false;
    drivers_[driver].state = State::kRunning;
    return true;
  }

  // False if the driver was woken before it got here, and so must run on.
  bool block(size_t driver) {
    const std::scoped_lock lock(mutex_);
    State& state = drivers_[driver].state;
    state = state == State::kWokenWhileRunning || failed_ ? State::kRunning : State::kBlocked;
    return state == State::kBlocked;
  }

  void wake(size_t driver) {
    const std::scoped_lock lock(mutex_);
    wakeLocked(driver);
  }

  void wakeLocked(size_t driver) {
    State& state = drivers_[driver].state;
    if (state == State::kRunning) {
      state = State::kWokenWhileRunning;
    } else if (state == State::kBlocked) {
      state = State::kRunning;
      post(driver);
    }
  }

  void fail(const Status& status) {
    const std::scoped_lock lock(mutex_);
    if (!failed_.exchange(true)) failure_ = status;
    for (size_t driver = 0; driver < drivers_.size(); ++driver) wakeLocked(driver);
  }

  // True for the pipeline's last.
  bool finishDriver(size_t driver) {
    std::unique_ptr<Pipeline>& pipeline = drivers_[driver].pipeline;
    const FragmentProfile profile = pipeline ? pipeline->profile() : FragmentProfile();
    pipeline.reset();
    const std::scoped_lock lock(mutex_);
    profile_.add(profile);
    drivers_[driver].state = State::kIdle;
    bool others_run = false;
    for (Driver& other : drivers_) {
      // A driver ends only when no more rows are left or wanted, so none need start after it.
      if (other.state == State::kQueuedToStart) other.state = State::kIdle;
      others_run |= other.state != State::kIdle;
    }
    return !others_run;
  }

  // False if the fragment has finished instead.
  bool startNextPipeline() {
    if (!failed_) {
      const Status ended = catchFailure([&] { plan_->finishPipeline(present_); });
      if (!ended.ok()) fail(ended);
    }
    std::unique_lock lock(mutex_);
    if (!failed_ && ++present_ < plan_->pipelines().size()) {
      is_alone_ = true;
      drivers_[0].state = State::kRunning;
      return true;
    }
    const Status outcome = failure_;
    lock.unlock();
    finish(outcome);
    return false;
  }

  void finish(const Status& outcome) {
    FragmentStats stats = plan_ ? plan_->stats() : FragmentStats();
    stats.profile.add(profile_);
    plan_.reset();
    if (scansOneTable()) scheduler_.noteScanEnded();
    FragmentJob job = std::move(job_);
    for (const auto& [fragment, queues] : job.inputs) {
      for (const std::shared_ptr<ExchangeQueue>& queue : queues) queue->close();
    }
    if (const auto own = job.kept.find(job.fragment); own != job.kept.end()) {
      own->second->finish(outcome);
    }
    job.kept.clear();
    returnFreedMemory(*context_);
    job.on_finished(outcome, std::move(stats));
  }

  FragmentJob job_;
  const std::shared_ptr<QueryContext> context_;
  Scheduler& scheduler_;
  std::optional<PipelinePlan> plan_;
  size_t present_ = 0;    // Among the pipelines. It changes only while no driver runs.
  bool is_alone_ = true;  // These two are for the first driver.
  bool was_crowded_ = false;

  std::mutex mutex_;  // Guards the drivers' states, `failure_` and `profile_`.
  std::vector<Driver> drivers_;
  std::atomic<bool> failed_ = false;
  Status failure_;
  FragmentProfile profile_;
};

}  // namespace

std::function<void()> startFragment(FragmentJob job, Scheduler& scheduler) {
  const auto run = std::make_shared<FragmentRun>(std::move(job), scheduler);
  run->start();
  return [weak = std::weak_ptr(run)] {
    if (const std::shared_ptr<FragmentRun> alive = weak.lock()) alive->stop();
  };
}

}  // namespace gamay
