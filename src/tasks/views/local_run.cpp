#include "tasks/views/local_run.h"

#include <future>

#include "exec/fragment.h"
#include "planner/plan_walk.h"

namespace gamay {
namespace {

constexpr uint32_t kWorkingFragment = 1;
constexpr std::chrono::milliseconds kLeaseCheckPeriod(100);

class Taker final : public Exchange {
 public:
  explicit Taker(const std::function<void(const Batch&)>& take) : take_(take) {}

  Flow send(Batch batch, const Waker& /*waker*/) override {
    const std::scoped_lock lock(mutex_);
    if (status_.ok()) status_ = catchFailure([&] { take_(batch); });
    return status_.ok() ? Flow::kMore : Flow::kEnough;
  }

  // Once the run has ended.
  const Status& status() const { return status_; }

 private:
  const std::function<void(const Batch&)>& take_;
  std::mutex mutex_;
  Status status_;
};

}  // namespace

void runLocally(const TaskAttempt& attempt, const LocalPlan& local, const SourceSegments& sources,
                const std::function<void(const Batch&)>& take) {
  const auto context = std::make_shared<QueryContext>();
  context->parameters = local.parameters;
  context->memory = &attempt.memory();
  context->threads_max = 1;
  context->is_large = true;
  const auto taker = std::make_shared<Taker>(take);
  std::promise<Status> ending;
  std::future<Status> ended = ending.get_future();
  FragmentJob job{.plan = std::make_shared<const Plan>(local.plan),
                  .fragment = kWorkingFragment,
                  .context = context,
                  .outputs = {taker},
                  .on_finished = [&](Status status, const FragmentStats& /*stats*/) {
                    ending.set_value(std::move(status));
                  }};
  forEachOf<ScanNode>(local.plan, [&](const ScanNode& scan, const PlanNode& /*node*/) {
    job.segments[scan.id] = sources.at(std::stoul(scan.table));
  });

  Scheduler scheduler(1);
  startFragment(std::move(job), scheduler);
  while (ended.wait_for(kLeaseCheckPeriod) != std::future_status::ready) {
    if (!catchFailure([&] { attempt.checkLease(); }).ok()) context->cancelled = true;
  }
  failIfError(taker->status());
  failIfError(ended.get());
}

}  // namespace gamay
