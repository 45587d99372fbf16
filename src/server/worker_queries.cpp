#include "server/worker_queries.h"

#include "cluster/node_run.h"

namespace gamay {
namespace {

constexpr std::chrono::seconds kSweepPeriod(1);

}  // namespace

Status WorkerQueries::add(QueryId query, const std::shared_ptr<NodeRun>& run) {
  std::vector<EarlyPull> pulls;
  {
    const std::scoped_lock lock(mutex_);
    GAMAY_RETURN_IF_ERROR(closing_cause_);
    if (!runs_.emplace(query, run).second) {
      return {ErrorCode::kAlreadyExists, "the query is running already"};
    }
    auto next = early_pulls_.lower_bound({query, 0});
    for (; next != early_pulls_.end() && next->first.first == query;
         next = early_pulls_.erase(next)) {
      pulls.push_back(std::move(next->second));
    }
  }
  for (EarlyPull& early : pulls) run->serve(early.request, std::move(early.receiver));
  return {};
}

void WorkerQueries::remove(QueryId query) {
  const std::scoped_lock lock(mutex_);
  runs_.erase(query);
}

std::shared_ptr<NodeRun> WorkerQueries::find(QueryId query) {
  const std::scoped_lock lock(mutex_);
  const auto found = runs_.find(query);
  return found == runs_.end() ? nullptr : found->second;
}

FragmentCanceller WorkerQueries::pull(const StreamRequest& request, StreamReceiver receiver,
                                      Instant now) {
  dropExpired(now);
  std::unique_lock lock(mutex_);
  if (const auto found = runs_.find(request.query); found != runs_.end()) {
    const std::shared_ptr<NodeRun> run = found->second;
    lock.unlock();
    run->serve(request, std::move(receiver));
    return {};
  }
  Status refusal = closing_cause_;
  if (early_pulls_.size() >= kEarlyPullsMax) {
    refusal = {ErrorCode::kUnavailable, "a worker is too busy; try again"};
  }
  if (!refusal.ok()) {
    lock.unlock();
    receiver.on_end(refusal);
    return {};
  }
  const PullKey key(request.query, ++pull_count_);
  early_pulls_.emplace(key, EarlyPull{request, std::move(receiver), now + kEarlinessMax});
  return [weak = weak_from_this(), key] {
    if (const std::shared_ptr<WorkerQueries> self = weak.lock()) self->cancel(key);
  };
}

void WorkerQueries::cancel(PullKey key) {
  std::unique_lock lock(mutex_);
  const auto early = early_pulls_.extract(key);
  lock.unlock();
  if (early) early.mapped().receiver.on_end({ErrorCode::kCancelled, "the query was cancelled"});
}

void WorkerQueries::dropExpired(Instant now) {
  std::vector<StreamReceiver> expired;
  {
    const std::scoped_lock lock(mutex_);
    if (now - swept_at_ < kSweepPeriod) return;
    swept_at_ = now;
    for (auto next = early_pulls_.begin(); next != early_pulls_.end();) {
      const auto early = next++;
      if (now < early->second.expiry) continue;
      expired.push_back(std::move(early_pulls_.extract(early).mapped().receiver));
    }
  }
  for (const StreamReceiver& receiver : expired) {
    receiver.on_end({ErrorCode::kUnavailable, "the query never reached one of its workers"});
  }
}

void WorkerQueries::close(const Status& cause) {
  std::unique_lock lock(mutex_);
  closing_cause_ = cause;
  const auto runs = runs_;
  const auto early_pulls = std::exchange(early_pulls_, {});
  lock.unlock();
  for (const auto& [query, run] : runs) run->stop(cause);
  for (const auto& [key, early] : early_pulls) early.receiver.on_end(cause);
}

}  // namespace gamay
