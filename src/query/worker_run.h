// Runs a plan that has workers: asks each for its fragments, and runs the coordinator's here.
//
// Workers feed one another, so none can be replaced alone. Any fault ends the attempt.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "query/query_run.h"
#include "query/scatter.h"

namespace gamay {

class NodeRun;
struct FragmentStats;
struct QueryContext;

// For one thread. `run` must last until stop(), which must be called.
class WorkerRun : public std::enable_shared_from_this<WorkerRun> {
 public:
  // `result` and `on_change`, which asks for supervise(), may be called on any thread, even after
  // stop(). The result is finished by the first error, or else once every worker has reported.
  WorkerRun(const QueryRun& run, FragmentReceiver result, std::function<void()> on_change);

  Status start(std::shared_ptr<QueryContext> context);
  // An error ends the attempt.
  Status supervise();
  // kUnavailable if it is waiting for a silent server.
  Status checkSilence();
  // Cancels the calls that have not ended.
  ScatterReport stop();

  // Only after stop(). Of those that were unavailable.
  const std::optional<InstanceId>& firstToFail() const { return first_to_fail_; }
  // By fragment. Only after success.
  std::vector<FragmentProfile> takeProfiles() { return std::move(profiles_); }

 private:
  struct Call {
    InstanceId id;
    WatchedServer* server = nullptr;
    FragmentCanceller canceller;  // Only for the query's thread.
    bool is_open = false;
  };

  WorkerRequest requestFor(NodeNumber position, const QueryContext& context) const;
  bool isWorthRetrying(Span waited) const;

  // From any thread.
  void finishHere(const Status& status, const std::vector<FragmentStats>& stats);
  void finishCall(size_t position, Result<WorkerReport> report);
  void end(Call& call, CallEnd how);
  void finishIfDone(std::unique_lock<std::mutex>& lock, const Status& failure);

  const QueryRun& run_;
  const QueryId query_{randomId()};
  const Instant started_at_ = std::chrono::steady_clock::now();
  const std::function<void()> on_change_;
  std::shared_ptr<NodeRun> here_;

  std::mutex mutex_;
  FragmentReceiver result_;  // Empty once it is finished.
  std::vector<Call> calls_;
  size_t open_count_ = 0;  // With the calls that are yet to start.
  bool has_result_ = false;
  uint32_t answer_count_ = 0;
  std::optional<InstanceId> first_to_fail_;
  ScanCounters counters_;
  std::vector<FragmentProfile> profiles_;
};

}  // namespace gamay
