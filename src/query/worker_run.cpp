#include "query/worker_run.h"

#include <ranges>

#include "cluster/node_run.h"
#include "exec/query_resources.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// A query is not begun again for a silence that is less than this part of the time it has taken.
constexpr int kPartOfTimeTaken = 4;

Status silenceOf(const InstanceId& server) {
  return makeError(ErrorCode::kUnavailable, "{} does not answer", server);
}

}  // namespace

WorkerRun::WorkerRun(const QueryRun& run, FragmentReceiver result, std::function<void()> on_change)
    : run_(run),
      on_change_(std::move(on_change)),
      result_(std::move(result)),
      open_count_(run.workers.workers.size()),
      profiles_(run.query.plan->fragments.size()) {
  for (const WorkerShare& worker : run.workers.workers) {
    calls_.push_back({worker.server, run.picker.monitor().find(worker.server)});
  }
}

Status WorkerRun::start(std::shared_ptr<QueryContext> context) {
  NodeJob job{
      .query = query_, .plan = run_.query.plan, .context = context, .result = result_.output};
  for (const Call& call : calls_) {
    WorkerService* worker = call.server != nullptr ? call.server->service().worker() : nullptr;
    if (worker == nullptr) return makeError(ErrorCode::kUnavailable, "{} is not running", call.id);
    job.workers.push_back(worker);
  }
  job.on_finished = [weak = weak_from_this()](const Status& status,
                                              const std::vector<FragmentStats>& stats) {
    if (const std::shared_ptr<WorkerRun> self = weak.lock()) self->finishHere(status, stats);
  };
  const std::vector<WorkerService*> workers = job.workers;
  here_ = std::make_shared<NodeRun>(std::move(job), run_.resources.scheduler());
  // Within a process, the rows of a small query then wait in their queues by the time it starts.
  here_->pullInputs();
  for (NodeNumber position = 0; position < calls_.size(); ++position) {
    Call& call = calls_[position];
    call.server->noteCall();
    call.is_open = true;
    call.canceller =
        workers[position]->run(requestFor(position, *context),
                               [self = shared_from_this(), position](Result<WorkerReport> report) {
                                 self->finishCall(position, std::move(report));
                               });
  }
  here_->start();
  return {};
}

WorkerRequest WorkerRun::requestFor(NodeNumber position, const QueryContext& context) const {
  const QueryOptions& options = run_.query.options;
  WorkerRequest request{.query = query_,
                        .plan = run_.query.plan,
                        .parameters = run_.query.parameters,
                        .position = position,
                        .reads = run_.workers.workers[position].reads,
                        .deadline = run_.deadline,
                        .accelerate = options.accelerate,
                        .threads_max = options.threads_max.value_or(UINT32_MAX),
                        .profiling = context.profiling,
                        .skips_star_trees = options.skips_star_trees,
                        .skips_upsert = options.skips_upsert,
                        .operator_bytes_max = options.operator_bytes_max,
                        .is_large = context.is_large};
  for (const Call& call : calls_) request.workers.push_back(call.id);
  for (TableRead& read : request.reads)
    read.must_reach = run_.stream_wait.extentOf(read.route->table);
  return request;
}

void WorkerRun::finishHere(const Status& status, const std::vector<FragmentStats>& stats) {
  std::unique_lock lock(mutex_);
  if (!result_.on_finished) return;
  for (size_t i = 0; i < stats.size(); ++i) profiles_[i].add(stats[i].profile);
  has_result_ = status.ok();
  finishIfDone(lock, status);
  on_change_();
}

// Once the result is whole, a worker's report matters only for its counters.
void WorkerRun::finishCall(size_t position, Result<WorkerReport> report) {
  std::unique_lock lock(mutex_);
  Call& call = calls_[position];
  if (!call.is_open) return;
  end(call, report.ok() ? CallEnd::kAnswered : CallEnd::kFailed);
  if (report.ok() || has_result_) ++answer_count_;
  if (!result_.on_finished) return;
  Status failure = has_result_ ? Status() : report.status();
  if (report.ok()) {
    counters_.add(report->counters);
    for (size_t i = 0; i < std::min(profiles_.size(), report->profiles.size()); ++i) {
      profiles_[i].add(report->profiles[i]);
    }
  } else if (failure.code() == ErrorCode::kUnavailable) {
    first_to_fail_ = call.id;
    if (failure.message().find(call.id) == std::string::npos)
      failure = failure.withContext(call.id);
  }
  finishIfDone(lock, failure);
}

void WorkerRun::end(Call& call, CallEnd how) {
  const Instant now = SteadyClock::now();
  call.server->noteEnd(how, now - started_at_, now);
  call.is_open = false;
  --open_count_;
}

void WorkerRun::finishIfDone(std::unique_lock<std::mutex>& lock, const Status& failure) {
  const bool is_done = !failure.ok() || (has_result_ && open_count_ == 0);
  const FragmentReceiver result = is_done ? std::exchange(result_, {}) : FragmentReceiver();
  const ScanCounters counters = counters_;
  lock.unlock();
  if (result.on_finished) result.on_finished(failure, counters);
}

Status WorkerRun::supervise() {
  const Instant now = SteadyClock::now();
  const bool is_late = now - started_at_ >= run_.picker.monitor().patience().before_ping;
  for (size_t position = 0; position < calls_.size(); ++position) {
    const Call& call = calls_[position];
    std::unique_lock lock(mutex_);
    const bool has_result = has_result_;
    if (!call.is_open) continue;
    lock.unlock();
    // It is repeated, since it may overtake the query. A mere EXPLAIN wants every scan's profile.
    if (has_result && run_.query.explain != sql::ExplainMode::kPlan) {
      call.server->service().worker()->conclude(query_);
    }
    if (!is_late) continue;
    call.server->ping(now);
    const Span patience = std::max(run_.silence_max, (now - started_at_) / kPartOfTimeTaken);
    const Span silence = call.server->silence(now);
    if (silence < patience) continue;
    if (has_result) {
      if (silence >= kPatiencesBeforeRerouting * patience) finishCall(position, silenceOf(call.id));
    } else if (isWorthRetrying(std::min(silence, now - started_at_))) {
      run_.silence_max = doubledPatience(run_.silence_max, run_.timeout);
      return silenceOf(call.id);
    }
  }
  return {};
}

// With no other replica it may as well wait, until the connection is given up.
bool WorkerRun::isWorthRetrying(Span waited) const {
  if (run_.query.options.skips_unavailable) return true;
  if (waited >= kPatiencesBeforeRerouting * run_.silence_max && run_.is_route_outdated())
    return true;
  return std::ranges::all_of(std::views::join(run_.scans), [&](const TableScan& scan) {
    return run_.picker.choose(scan, scan.demands(), {Standing::kAnswering}).unplaced.empty();
  });
}

Status WorkerRun::checkSilence() {
  const std::scoped_lock lock(mutex_);
  const Instant now = SteadyClock::now();
  for (const Call& call : calls_) {
    if (call.is_open && call.server->report(now).load.standing == Standing::kSilent) {
      return silenceOf(call.id);
    }
  }
  return {};
}

ScatterReport WorkerRun::stop() {
  std::unique_lock lock(mutex_);
  result_ = {};
  for (Call& call : calls_) {
    if (call.is_open) end(call, CallEnd::kAbandoned);
  }
  const ScatterReport report{static_cast<uint32_t>(calls_.size()), answer_count_};
  const bool has_result = has_result_;
  lock.unlock();
  if (here_) here_->stop({ErrorCode::kCancelled, "the query was cancelled"});
  for (Call& call : calls_) {
    if (const FragmentCanceller cancel = std::exchange(call.canceller, nullptr)) cancel();
    // The ping tells the next attempt whether a server is dead, or has only passed on the news.
    if (!has_result && call.server != nullptr) call.server->ping(SteadyClock::now());
  }
  return report;
}

}  // namespace gamay
