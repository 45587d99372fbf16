#include "cluster/node_run.h"

#include <array>
#include <numeric>
#include <ranges>

#include "common/bytes.h"
#include "exec/kept_rows.h"
#include "exec/key_filter_board.h"
#include "planner/plan_walk.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// After this, fragments start in the scheduler. Other calls queue for the thread that starts them.
constexpr std::chrono::milliseconds kStartingTimeMax(2);
constexpr size_t kQueueBytes = size_t{4} << 20U;
constexpr size_t kOrderedQueueBytes = size_t{1} << 20U;  // For each sender.

constexpr std::array<Type, 1> kMessageTypes = {TypeId::kBytes};

// Operators trust their input's types.
void checkTypes(const Batch& batch, std::span<const Type> types) {
  ByteReader::require(std::ranges::equal(batch.columns, types, {}, &Vector::type),
                      "a batch with other columns than its fragment's");
}

class RowInlet final : public Exchange {
 public:
  RowInlet(std::shared_ptr<ExchangeQueue> queue, std::vector<Type> types)
      : queue_(std::move(queue)), types_(std::move(types)) {}

  Flow send(Batch batch, const Waker& waker) override {
    checkTypes(batch, types_);
    return queue_->send(std::move(batch), waker);
  }

 private:
  const std::shared_ptr<ExchangeQueue> queue_;
  const std::vector<Type> types_;
};

class KeyFilterInlet final : public Exchange {
 public:
  explicit KeyFilterInlet(std::weak_ptr<QueryContext> context) : context_(std::move(context)) {}

  Flow send(Batch batch, const Waker& /*waker*/) override {
    checkTypes(batch, kMessageTypes);
    const std::shared_ptr<QueryContext> context = context_.lock();
    if (!context) return Flow::kEnough;
    for (size_t row = 0; row < batch.row_count; ++row) {
      failIfError(context->key_filters->receive(batch.columns[0].at<std::string_view>(row)));
    }
    return Flow::kMore;
  }

 private:
  const std::weak_ptr<QueryContext> context_;
};

// It heeds no back-pressure: the plan bounds the messages.
void sendKeyFilter(StreamOutlet& outlet, std::string_view message) {
  const Status sent = catchFailure([&] {
    Batch batch(kMessageTypes);
    batch.columns[0].push(message);
    batch.row_count = 1;
    outlet.send(std::move(batch), [] {});
  });
  if (!sent.ok()) outlet.finish(sent);
}

bool hasPartialKeyFilters(const Plan& plan) {
  bool has_any = false;
  forEachOf<JoinNode>(plan, [&](const JoinNode& join, const PlanNode& /*node*/) {
    has_any |= std::ranges::any_of(join.key_filters, &KeyFilterSource::is_partial);
  });
  return has_any;
}

}  // namespace

NodeRun::NodeRun(NodeJob job, Scheduler& scheduler)
    : query_(job.query),
      plan_(std::move(job.plan)),
      node_(job.node),
      workers_(std::move(job.workers)),
      deadline_(job.context->deadline),
      scheduler_(scheduler),
      context_(job.context),
      stats_(plan_->fragments.size()),
      on_finished_(std::move(job.on_finished)) {
  const auto fragment_count = static_cast<uint32_t>(plan_->fragments.size());
  for (uint32_t fragment = fragment_count; fragment-- > 0;) {
    if (!runsHere(fragment)) continue;
    FragmentJob& own =
        jobs_[fragment] = {.plan = plan_, .fragment = fragment, .context = job.context};
    if (fragment == 0) own.outputs = {job.result};
    if (plan_->fragments[fragment].delivery == Delivery::kKeep) {
      own.kept[fragment] = std::make_shared<KeptRows>(job.context);
    }
    const PlanNode& root = plan_->fragments[fragment].root;
    forEachOf<ScanNode>(root, [&](const ScanNode& scan, const PlanNode& /*node*/) {
      own.segments[scan.id] = std::move(job.segments[scan.id]);
    });
    forEachOf<KeptRowsNode>(root, [&](const KeptRowsNode& kept, const PlanNode& /*node*/) {
      own.kept[kept.fragment] = jobs_.at(kept.fragment).kept.at(kept.fragment);
    });
  }
  for (uint32_t fragment = 0; fragment < fragment_count; ++fragment) {
    forEachOf<ReceiveNode>(
        plan_->fragments[fragment].root,
        [&](const ReceiveNode& receive, const PlanNode& /*node*/) { connect(receive, fragment); });
  }
  shareKeyFilters();
  for (const auto& [key, outlet] : outlets_) unpulled_.insert(key);
  running_count_ = jobs_.size();
}

std::vector<NodeNumber> NodeRun::nodesOf(uint32_t fragment) const {
  const Placement placement = plan_->fragments[fragment].placement;
  if (placement == Placement::kCoordinator || workers_.empty()) return {kCoordinatorNode};
  std::vector<NodeNumber> nodes(placement == Placement::kFirstWorker ? 1 : workers_.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

bool NodeRun::runsHere(uint32_t fragment) const {
  return std::ranges::count(nodesOf(fragment), node_) > 0;
}

void NodeRun::connect(const ReceiveNode& receive, uint32_t receiving_fragment) {
  if (runsHere(receive.fragment)) {
    for (const NodeNumber receiver : nodesOf(receiving_fragment)) {
      const auto outlet = outlets_[{receive.fragment, receiver}] = std::make_shared<StreamOutlet>();
      jobs_.at(receive.fragment).outputs.push_back(outlet);
    }
  }
  if (!runsHere(receiving_fragment)) return;
  const size_t sender_count = nodesOf(receive.fragment).size();
  auto& queues = jobs_.at(receiving_fragment).inputs[receive.fragment];
  if (receive.order.empty()) {
    queues.push_back(std::make_shared<ExchangeQueue>(sender_count, kQueueBytes));
    return;
  }
  while (queues.size() < sender_count) {
    queues.push_back(std::make_shared<ExchangeQueue>(1, kOrderedQueueBytes));
  }
}

void NodeRun::shareKeyFilters() {
  std::shared_ptr<KeyFilterBoard>& board = context_.lock()->key_filters;
  shares_key_filters_ =
      node_ != kCoordinatorNode && workers_.size() > 1 && hasPartialKeyFilters(*plan_);
  if (!shares_key_filters_) {
    board = std::make_shared<KeyFilterBoard>();
    return;
  }
  std::vector<std::shared_ptr<StreamOutlet>> others;
  for (NodeNumber other = 0; other < workers_.size(); ++other) {
    if (other == node_) continue;
    others.push_back(std::make_shared<StreamOutlet>());
    outlets_[{StreamRequest::kKeyFilters, other}] = others.back();
  }
  board = std::make_shared<KeyFilterBoard>(
      node_, static_cast<uint32_t>(workers_.size()), [others](const std::string& message) {
        for (const std::shared_ptr<StreamOutlet>& outlet : others) sendKeyFilter(*outlet, message);
      });
}

void NodeRun::pullInputs() {
  for (const auto& [receiving_fragment, job] : jobs_) {
    for (const auto& [fragment, queues] : job.inputs) pullRows(fragment, queues);
  }
  for (NodeNumber other = 0; shares_key_filters_ && other < workers_.size(); ++other) {
    if (other == node_) continue;
    pull(StreamRequest::kKeyFilters, other,
         {std::make_shared<KeyFilterInlet>(context_), [](const Status& /*status*/) {}});
  }
}

void NodeRun::pullRows(uint32_t fragment,
                       const std::vector<std::shared_ptr<ExchangeQueue>>& queues) {
  const std::vector<NodeNumber> senders = nodesOf(fragment);
  for (size_t i = 0; i < senders.size(); ++i) {
    const std::shared_ptr<ExchangeQueue>& queue = queues[queues.size() == 1 ? 0 : i];
    pull(fragment, senders[i],
         {std::make_shared<RowInlet>(queue, plan_->fragments[fragment].root.output_types),
          [queue](const Status& status) { queue->finishSender(status); }});
  }
}

// Only stop() cancels a pull. A call that is cancelled early may never run, and its sender would
// then hold up the other receivers. So a fragment that needs no more just says so at the next
// batch.
void NodeRun::pull(uint32_t fragment, NodeNumber sender, StreamReceiver receiver) {
  const StreamRequest request{query_, fragment, node_, deadline_};
  // The fragment that receives may be busy with another input for long.
  receiver.on_end = [weak = weak_from_this(),
                     on_end = std::move(receiver.on_end)](const Status& status) {
    if (const std::shared_ptr<NodeRun> self = weak.lock(); self && !status.ok()) self->stop(status);
    on_end(status);
  };
  if (sender == node_) return serve(request, std::move(receiver));
  FragmentCanceller cancel = workers_[sender]->pull(request, std::move(receiver));
  if (!cancel) return;
  std::unique_lock lock(mutex_);
  if (!outcome_) return pull_cancellers_.push_back(std::move(cancel));
  lock.unlock();
  cancel();
}

void NodeRun::serve(const StreamRequest& request, StreamReceiver receiver) {
  const StreamKey key(request.fragment, request.receiver);
  std::unique_lock lock(mutex_);
  const bool is_first = unpulled_.erase(key) > 0;
  lock.unlock();
  if (!is_first) return receiver.on_end({ErrorCode::kCorrupt, "the query has no such stream"});
  outlets_.at(key)->attach(std::move(receiver));
  reportIfDone();
}

void NodeRun::start() {
  const SteadyClock::time_point begin = SteadyClock::now();
  // Senders go first, so that each fragment of a small query finds all its input waiting.
  for (const auto& [fragment, job] : std::views::reverse(jobs_)) {
    if (SteadyClock::now() - begin < kStartingTimeMax) {
      startOne(fragment);
    } else {
      scheduler_.post(*job.context,
                      [self = shared_from_this(), fragment] { self->startOne(fragment); });
    }
  }
  reportIfDone();
}

// A run that was stopped starts its fragments all the same: they end at once, and tidy up.
void NodeRun::startOne(uint32_t fragment) {
  FragmentJob job = std::move(jobs_.at(fragment));
  job.on_finished = [self = shared_from_this(), fragment](const Status& status,
                                                          FragmentStats stats) {
    self->finishOne(fragment, status, std::move(stats));
  };
  std::function<void()> stop_fragment = startFragment(std::move(job), scheduler_);
  std::unique_lock lock(mutex_);
  if (running_count_ == 0) return;
  if (!outcome_) return fragment_stoppers_.push_back(std::move(stop_fragment));
  lock.unlock();
  stop_fragment();
}

void NodeRun::finishOne(uint32_t fragment, const Status& status, FragmentStats stats) {
  if (status.ok()) {
    finishOutlets(fragment, status);
  } else {
    stop(status);
  }
  std::unique_lock lock(mutex_);
  stats_[fragment] = std::move(stats);
  const bool is_last = --running_count_ == 0;
  const bool completes_result = fragment == 0 && !outcome_;
  if (completes_result) outcome_.emplace();
  if (is_last) fragment_stoppers_.clear();
  const Status outcome = outcome_.value_or(Status());
  lock.unlock();
  if (is_last) {
    finishOutlets(StreamRequest::kKeyFilters, outcome);
  } else if (completes_result) {
    stopFragments();
  }
  reportIfDone();
}

void NodeRun::finishOutlets(uint32_t fragment, const Status& status) {
  for (auto outlet = outlets_.lower_bound({fragment, 0});
       outlet != outlets_.end() && outlet->first.first == fragment; ++outlet) {
    outlet->second->finish(status);
  }
}

void NodeRun::stop(const Status& cause) {
  std::unique_lock lock(mutex_);
  const bool is_first = !outcome_;
  if (is_first) outcome_ = cause;
  const std::vector<FragmentCanceller> cancellers = std::exchange(pull_cancellers_, {});
  lock.unlock();
  if (is_first) {
    // First the streams, or a fragment that stops early could end one as if it were whole.
    for (const auto& [key, outlet] : outlets_) outlet->finish(cause);
    stopFragments();
  }
  for (const FragmentCanceller& cancel : cancellers) cancel();
  reportIfDone();
}

void NodeRun::stopFragments() {
  if (const std::shared_ptr<QueryContext> context = context_.lock()) context->cancelled = true;
  std::unique_lock lock(mutex_);
  const std::vector<std::function<void()>> stoppers = std::exchange(fragment_stoppers_, {});
  lock.unlock();
  for (const std::function<void()>& stop_fragment : stoppers) stop_fragment();
}

void NodeRun::reportIfDone() {
  std::unique_lock lock(mutex_);
  if (running_count_ > 0 || (!unpulled_.empty() && !outcome_) || !on_finished_) return;
  const auto on_finished = std::exchange(on_finished_, nullptr);
  const Status outcome = outcome_.value_or(Status());
  lock.unlock();
  on_finished(outcome, stats_);
}

}  // namespace gamay
