#include "server/worker.h"

#include "cluster/dimension_cache.h"
#include "cluster/member.h"
#include "cluster/node_run.h"
#include "cluster/resource_use.h"
#include "server/fragment_service.h"
#include "server/row_pinner.h"
#include "server/worker_queries.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// `pinned` has what was known of each scan before it ran.
WorkerReport reportOf(const std::vector<FragmentStats>& fragments,
                      const std::map<uint32_t, PinnedRows>& pinned, const QueryContext& context) {
  WorkerReport report;
  for (const FragmentStats& fragment : fragments) {
    for (const auto& [id, stats] : fragment.scans) {
      const auto rows = pinned.find(id);
      if (rows == pinned.end()) continue;
      ScanCounters counters = rows->second.counters;
      countScan(stats, rows->second.sealed_count, counters);
      report.counters.add(counters);
    }
    if (context.profiling != Profiling::kOff) report.profiles.push_back(fragment.profile);
  }
  addResourceUse(context, report.counters);
  return report;
}

}  // namespace

Worker::Worker(ClusterMember& member, const RowPinner& pinner, DimensionCache& dimensions,
               QueryResources& resources)
    : member_(member),
      pinner_(pinner),
      dimensions_(dimensions),
      resources_(resources),
      queries_(std::make_shared<WorkerQueries>()) {}

void Worker::requestStop() {
  queries_->close(makeError(ErrorCode::kUnavailable, "{} is stopping", member_.id()));
}

FragmentCanceller Worker::run(WorkerRequest request, OnReport on_report) {
  const Result<std::shared_ptr<NodeRun>> prepared = prepare(request, on_report);
  if (!prepared.ok()) {
    on_report(prepared.status());
    return {};
  }
  (*prepared)->pullInputs();
  (*prepared)->start();
  // A coordinator that still listens has lost its connection, and should try again.
  return [weak = std::weak_ptr(*prepared), id = member_.id(), deadline = request.deadline] {
    const std::shared_ptr<NodeRun> run = weak.lock();
    if (!run) return;
    run->stop(SteadyClock::now() < deadline
                  ? makeError(ErrorCode::kUnavailable, "{} has lost the query's broker", id)
                  : Status(ErrorCode::kTimeout, "the query ran out of time; raise its timeoutMs"));
  };
}

FragmentCanceller Worker::pull(const StreamRequest& request, StreamReceiver receiver) {
  return queries_->pull(request, std::move(receiver), SteadyClock::now());
}

void Worker::conclude(QueryId query) {
  if (const std::shared_ptr<NodeRun> run = queries_->find(query)) {
    run->stop({ErrorCode::kCancelled, "the query has its result"});
  }
}

Result<std::vector<WorkerService*>> Worker::findWorkers(const WorkerRequest& request) const {
  std::vector<WorkerService*> workers(request.workers.size());
  for (NodeNumber other = 0; other < workers.size(); ++other) {
    if (other == request.position) continue;
    GAMAY_ASSIGN_OR_RETURN(ServerService * server, member_.server(request.workers[other]));
    workers[other] = server->worker();
  }
  return workers;
}

Result<std::shared_ptr<QueryContext>> Worker::newContext(WorkerRequest& request) {
  std::vector<LookupUse> uses;
  for (const Fragment& fragment : request.plan->fragments) {
    if (fragment.placement == Placement::kCoordinator) continue;
    addLookupUses(fragment.root, request.parameters, uses);
  }
  GAMAY_ASSIGN_OR_RETURN(auto lookups, dimensions_.pin(uses));
  return admitContextFor(request, std::move(lookups), resources_);
}

Result<std::shared_ptr<NodeRun>> Worker::prepare(WorkerRequest& request,
                                                 const OnReport& on_report) {
  NodeJob job{.query = request.query, .plan = request.plan, .node = request.position};
  GAMAY_ASSIGN_OR_RETURN(job.workers, findWorkers(request));
  GAMAY_ASSIGN_OR_RETURN(auto pinned, pinner_.pin(request));
  GAMAY_ASSIGN_OR_RETURN(job.context, newContext(request));
  for (auto& [scan, rows] : pinned) job.segments[scan] = std::move(rows.segments);
  job.on_finished = [queries = std::weak_ptr(queries_), query = request.query,
                     pinned = std::move(pinned), context = job.context, on_report](
                        const Status& status, const std::vector<FragmentStats>& stats) mutable {
    if (const auto running = queries.lock()) running->remove(query);
    WorkerReport report = reportOf(stats, pinned, *std::exchange(context, nullptr));
    // Only conclude() cancels, here or on a worker that this one pulls from.
    const bool has_failed = !status.ok() && status.code() != ErrorCode::kCancelled;
    on_report(has_failed ? Result<WorkerReport>(status) : std::move(report));
  };
  auto run = std::make_shared<NodeRun>(std::move(job), resources_.scheduler());
  GAMAY_RETURN_IF_ERROR(queries_->add(request.query, run));
  return run;
}

}  // namespace gamay
