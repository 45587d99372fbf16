// The fragments of a plan with workers that run on one node, and their ends of its streams.
//
// The first error stops them all, and ends each of this node's streams with that very error. So
// whichever way it reaches the coordinator, it is the cause and not a consequence.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "cluster/stream_outlet.h"
#include "cluster/worker_service.h"
#include "exec/fragment.h"

namespace gamay {

struct NodeJob {
  QueryId query{};
  std::shared_ptr<const Plan> plan;
  NodeNumber node = kCoordinatorNode;
  // With none, there is nothing to scan, and the coordinator runs every fragment.
  std::vector<WorkerService*> workers;
  std::shared_ptr<QueryContext> context;                    // It is given its key filters here.
  std::map<uint32_t, std::vector<PinnedSegment>> segments;  // By ScanNode::id.
  std::shared_ptr<Exchange> result;                         // For the first fragment.
  // Called once, on any thread, when the fragments have ended and each stream has been pulled or
  // the run stopped. On the coordinator, success means that the result is complete.
  std::function<void(const Status&, const std::vector<FragmentStats>& by_fragment)> on_finished;
};

// Safe to call from any thread. It lasts while any of its fragments does.
class NodeRun : public std::enable_shared_from_this<NodeRun> {
 public:
  NodeRun(NodeJob job, Scheduler& scheduler);

  // Each of these is called once, in this order. In a small query, start() does all the work.
  void pullInputs();
  void start();

  // Answers WorkerService::pull().
  void serve(const StreamRequest& request, StreamReceiver receiver);

  // `cause` is an error. Only the first counts.
  void stop(const Status& cause);

 private:
  using StreamKey = std::pair<uint32_t, NodeNumber>;  // The fragment, and who receives it.

  std::vector<NodeNumber> nodesOf(uint32_t fragment) const;
  bool runsHere(uint32_t fragment) const;
  void connect(const ReceiveNode& receive, uint32_t receiving_fragment);
  void shareKeyFilters();
  void pull(uint32_t fragment, NodeNumber sender, StreamReceiver receiver);
  void pullRows(uint32_t fragment, const std::vector<std::shared_ptr<ExchangeQueue>>& queues);

  void startOne(uint32_t fragment);
  void finishOne(uint32_t fragment, const Status& status, FragmentStats stats);
  void finishOutlets(uint32_t fragment, const Status& status);
  void stopFragments();
  void reportIfDone();

  const QueryId query_;
  const std::shared_ptr<const Plan> plan_;
  const NodeNumber node_;
  const std::vector<WorkerService*> workers_;
  const std::chrono::steady_clock::time_point deadline_;
  Scheduler& scheduler_;
  std::map<StreamKey, std::shared_ptr<StreamOutlet>> outlets_;  // Fixed by the constructor.
  std::map<uint32_t, FragmentJob> jobs_;  // Each is taken by the one call that starts it.
  std::weak_ptr<QueryContext> context_;
  bool shares_key_filters_ = false;

  std::mutex mutex_;
  std::optional<Status> outcome_;  // The first error or, on the coordinator, success.
  size_t running_count_ = 0;       // With those that are yet to start.
  std::set<StreamKey> unpulled_;
  std::vector<std::function<void()>> fragment_stoppers_;
  std::vector<FragmentCanceller> pull_cancellers_;
  std::vector<FragmentStats> stats_;
  decltype(NodeJob::on_finished) on_finished_;
};

}  // namespace gamay
