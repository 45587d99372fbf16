#include "query/query_run.h"

#include <optional>

#include "cluster/resource_use.h"
#include "exec/fragment.h"
#include "planner/plan_walk.h"
#include "query/result_collector.h"
#include "query/scatter.h"
#include "query/worker_run.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// How often a waiting query looks for late servers, and for a shutdown or a cancellation.
constexpr std::chrono::milliseconds kCheckPeriod(25);

Profiling profilingFor(sql::ExplainMode explain) {
  if (explain == sql::ExplainMode::kNone) return Profiling::kOff;
  return explain == sql::ExplainMode::kPlan ? Profiling::kPlan : Profiling::kRun;
}

Status outOfTime() {
  return {ErrorCode::kTimeout, "the query ran out of time; raise its timeoutMs"};
}

// Whether the first fragment would only pass on what the second sends it.
bool onlyRelays(const PlannedQuery& query) {
  const Plan& plan = *query.plan;
  const auto* receive = std::get_if<ReceiveNode>(&plan.fragments.front().root.operation);
  return receive != nullptr && receive->order.empty() && plan.fragments.size() == 2 &&
         scatters(plan) && query.explain == sql::ExplainMode::kNone;
}

class Execution {
 public:
  explicit Execution(const QueryRun& run)
      : run_(run),
        plan_(*run.query.plan),
        skips_first_(onlyRelays(run.query)),
        collector_(
            std::make_shared<ResultCollector>(run.resources.memory(), run.query, run.client)),
        context_(run.resources.newContext(
            {.is_large = run.is_large,
             .operator_bytes_max = run.query.options.operator_bytes_max,
             .threads_max = run.query.options.threads_max.value_or(UINT32_MAX)})),
        queues_(plan_.fragments.size()),
        scatters_(plan_.fragments.size()) {
    context_->parameters = run.query.parameters;
    context_->lookups = run.lookups;
    context_->deadline = run.deadline;
    context_->accelerate = run.query.options.accelerate;
    context_->profiling = run.counts_rows ? Profiling::kRun : profilingFor(run.query.explain);
  }

  RunOutcome execute(QueryResult& result) {
    RunOutcome outcome;
    const Instant begin = SteadyClock::now();
    const std::vector<Shortfall> shortfalls = plan();
    outcome.choosing_time = SteadyClock::now() - begin;
    if (!shortfalls.empty() && !run_.query.options.skips_unavailable) {
      outcome.status = shortfalls.front().status;
      outcome.is_hopeless = shortfalls.front().is_hopeless;
    } else {
      // The calls must be stopped even if memory runs out.
      const Status escaped = catchFailure([&] { outcome.status = run(result); });
      if (!escaped.ok()) outcome.status = escaped;
    }
    stop(outcome.status.ok(), result);
    if (workers_) outcome.failed_worker = workers_->firstToFail();
    if (outcome.status.ok()) noteOmissions(shortfalls, result);
    return outcome;
  }

 private:
  std::vector<Shortfall> plan() {
    if (!scatters(plan_)) return run_.workers.shortfalls;
    std::vector<Shortfall> shortfalls;
    for (uint32_t fragment = 0; fragment < plan_.fragments.size(); ++fragment) {
      if (fragment > 0 && !skips_first_) queues_[fragment] = std::make_shared<ExchangeQueue>(1);
      if (plan_.fragments[fragment].placement == Placement::kCoordinator) continue;
      scatters_[fragment] = newScatter(fragment);
      std::ranges::move(scatters_[fragment]->plan(), std::back_inserter(shortfalls));
    }
    return shortfalls;
  }

  Status run(QueryResult& result) {
    if (scatters(plan_)) {
      // Senders go first, so that each fragment of a small query finds all its input waiting.
      for (auto fragment = static_cast<uint32_t>(plan_.fragments.size() - 1); fragment > 0;
           --fragment) {
        start(fragment);
      }
    } else {
      workers_ = std::make_shared<WorkerRun>(run_, newReceiver(0),
                                             [collector = collector_] { collector->wake(); });
      GAMAY_RETURN_IF_ERROR(workers_->start(context_));
    }
    const Instant reduce_start = SteadyClock::now();
    if (!workers_ && !skips_first_) start(0);
    GAMAY_RETURN_IF_ERROR(await(result));
    collector_->moveInto(result);
    if (workers_ && context_->profiling != Profiling::kOff)
      result.profiles = workers_->takeProfiles();
    addResourceUse(*context_, result.counters);
    result.reduce_time =
        std::chrono::floor<std::chrono::milliseconds>(SteadyClock::now() - reduce_start);
    return {};
  }

  void start(uint32_t fragment) {
    if (scatters_[fragment]) {
      scatters_[fragment]->start();
    } else {
      startHere(fragment);
    }
  }

  Status await(QueryResult& result) {
    while (true) {
      const Instant check = std::min(run_.deadline, SteadyClock::now() + kCheckPeriod);
      if (std::optional<Status> outcome = collector_->await(check)) return *std::move(outcome);
      GAMAY_RETURN_IF_ERROR(run_.check());
      GAMAY_RETURN_IF_ERROR(collector_->deliver(result, [this] { return checkWithDeadline(); }));
      const bool is_late = SteadyClock::now() >= run_.deadline;
      for (const std::shared_ptr<Scatter>& scatter : scatters_) {
        if (!scatter) continue;
        GAMAY_RETURN_IF_ERROR(is_late ? scatter->checkSilence() : scatter->supervise());
      }
      if (workers_) {
        GAMAY_RETURN_IF_ERROR(is_late ? workers_->checkSilence() : workers_->supervise());
      }
      if (is_late) return outOfTime();
    }
  }

  Status checkWithDeadline() const {
    return SteadyClock::now() >= run_.deadline ? outOfTime() : run_.check();
  }

  FragmentReceiver newReceiver(uint32_t fragment) {
    collector_->expectFragment();
    const std::shared_ptr<ExchangeQueue>& queue = queues_[fragment];
    return {queue ? std::shared_ptr<Exchange>(queue) : collector_,
            [collector = collector_, queue, fragment](const Status& status,
                                                      const ScanCounters& counters) {
              collector->finishFragment(fragment, status, counters);
              if (queue) queue->finishSender(status);
            }};
  }

  void startHere(uint32_t fragment) {
    FragmentReceiver receiver = newReceiver(fragment);
    FragmentJob job{.plan = run_.query.plan,
                    .fragment = fragment,
                    .context = context_,
                    .outputs = {std::move(receiver.output)},
                    .on_finished = [finish = std::move(receiver.on_finished)](Status status,
                                                                              FragmentStats stats) {
                      finish(std::move(status), {.profile = std::move(stats.profile)});
                    }};
    connectInputs(plan_.fragments[fragment].root, job);
    startFragment(std::move(job), run_.resources.scheduler());
  }

  void connectInputs(const PlanNode& node, FragmentJob& job) const {
    if (const auto* receive = std::get_if<ReceiveNode>(&node.operation)) {
      job.inputs[receive->fragment] = {queues_[receive->fragment]};
    }
    for (const PlanNode& input : node.inputs) connectInputs(input, job);
  }

  std::shared_ptr<Scatter> newScatter(uint32_t fragment) {
    const auto make_request = [this, fragment](const TableScan& scan) {
      return FragmentRequest{.plan = scan.plan(),
                             .fragment = fragment,
                             .parameters = run_.query.parameters,
                             .deadline = run_.deadline,
                             .accelerate = context_->accelerate,
                             .threads_max = context_->threads_max,
                             .must_reach = run_.stream_wait.extentOf(scan.table().definition().id),
                             .profiling = context_->profiling,
                             .skips_star_trees = run_.query.options.skips_star_trees,
                             .skips_upsert = run_.query.options.skips_upsert,
                             .operator_bytes_max = run_.query.options.operator_bytes_max,
                             .is_large = run_.is_large};
    };
    return std::make_shared<Scatter>(
        ScatterJob{.scans = run_.scans[fragment],
                   .picker = run_.picker,
                   .make_request = make_request,
                   .timeout = run_.timeout,
                   .skips_unavailable = run_.query.options.skips_unavailable,
                   .is_retry = run_.is_retry,
                   .is_route_outdated = run_.is_route_outdated,
                   .silence_max = run_.silence_max,
                   .receiver = newReceiver(fragment),
                   .on_trouble = [collector = collector_] { collector->wake(); }});
  }

  void stop(bool has_succeeded, QueryResult& result) {
    if (!has_succeeded) context_->cancelled = true;
    for (const std::shared_ptr<Scatter>& scatter : scatters_) {
      if (!scatter) continue;
      const ScatterReport report = scatter->stop();
      // Clients take fewer responses than queries for a partial result, so a server that was
      // replaced counts as neither.
      result.servers_queried += has_succeeded ? report.servers_answered : report.servers_asked;
      result.servers_responded += report.servers_answered;
      result.calls_repeated += report.calls_repeated;
    }
    if (workers_) {
      const ScatterReport report = workers_->stop();
      result.servers_queried += report.servers_asked;
      result.servers_responded += report.servers_answered;
    }
    if (has_succeeded) return;
    collector_->close();
    for (const std::shared_ptr<ExchangeQueue>& queue : queues_) {
      if (queue) queue->close();
    }
  }

  static void noteOmissions(const std::vector<Shortfall>& shortfalls, QueryResult& result) {
    for (const Shortfall& shortfall : shortfalls) {
      result.omissions.push_back(shortfall.status.message());
      result.servers_queried += shortfall.silent_servers.size();
      result.silent_servers.insert(shortfall.silent_servers.begin(),
                                   shortfall.silent_servers.end());
    }
  }

  const QueryRun& run_;
  const Plan& plan_;
  const bool skips_first_;  // The servers then send straight to the collector.
  const std::shared_ptr<ResultCollector> collector_;
  const std::shared_ptr<QueryContext> context_;
  std::vector<std::shared_ptr<ExchangeQueue>> queues_;  // By the fragment that sends.
  std::vector<std::shared_ptr<Scatter>> scatters_;      // By fragment, for those that scan.
  std::shared_ptr<WorkerRun> workers_;  // In place of those two, unless the plan scatters.
};

}  // namespace

RunOutcome runQuery(const QueryRun& run, QueryResult& result) {
  return Execution(run).execute(result);
}

}  // namespace gamay
