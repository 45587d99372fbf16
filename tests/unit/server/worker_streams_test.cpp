// The streams between a query's nodes, whichever of them starts first or fails.
#include <gtest/gtest.h>

#include <future>
#include <random>

#include "cluster/node_run.h"
#include "server/worker_queries.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr QueryId kQuery{7};
constexpr uint32_t kWorkerCount = 3;
constexpr int64_t kValues = 32;
constexpr Type kLong = TypeId::kLong;

struct Counts final : Exchange {
  Flow send(Batch batch, const Waker& /*waker*/) override {
    const std::scoped_lock lock(mutex);
    for (size_t row = 0; row < batch.row_count; ++row) {
      values.push_back(batch.columns[0].at<int64_t>(row));
    }
    return Flow::kMore;
  }
  std::mutex mutex;
  std::vector<int64_t> values;
};

Batch batchOf(int64_t value, size_t rows) {
  Batch batch(std::vector{kLong});
  while (batch.row_count++ < rows) batch.columns[0].push(value);
  batch.row_count = rows;
  return batch;
}

PlanNode over(PlanNode input, decltype(PlanNode::operation) operation) {
  return {std::move(operation), {std::move(input)}, {kLong}};
}

PlanNode received(uint32_t fragment, std::vector<SortKey> order = {}) {
  return {ReceiveNode{fragment, std::move(order)}, {}, {kLong}};
}

// Each of the values, kValues^(levels - 1) times.
PlanNode values(int levels) {
  ExpandNode expand;
  for (uint32_t i = 0; i < kValues; ++i) expand.lists.push_back({{ExprKind::kParameter, kLong, i}});
  PlanNode node{SingleRowNode()};
  while (levels-- > 0) node = over(std::move(node), expand);
  return node;
}

class PulledWorker final : public WorkerService {
 public:
  FragmentCanceller run(WorkerRequest /*request*/, OnReport /*on_report*/) override { return {}; }
  FragmentCanceller pull(const StreamRequest& request, StreamReceiver receiver) override {
    return queries->pull(request, std::move(receiver), SteadyClock::now());
  }
  void conclude(QueryId /*query*/) override {}

  const std::shared_ptr<WorkerQueries> queries = std::make_shared<WorkerQueries>();
};

// The workers, and then the coordinator.
class Nodes {
 public:
  explicit Nodes(std::vector<Fragment> fragments)
      : plan_(std::make_shared<const Plan>(Plan{std::move(fragments)})) {}
  Nodes(const Nodes&) = delete;
  Nodes& operator=(const Nodes&) = delete;
  ~Nodes() {
    for (const std::shared_ptr<NodeRun>& run : runs_) {
      if (run) run->stop({ErrorCode::kCancelled, "the test is over"});
    }
  }

  void start(NodeNumber node) {
    NodeJob job{.query = kQuery,
                .plan = plan_,
                .node = node < kWorkerCount ? node : kCoordinatorNode,
                .context = std::make_shared<QueryContext>(),
                .result = result};
    for (PulledWorker& worker : workers_) job.workers.push_back(&worker);
    job.context->memory = &memory_;
    for (int64_t i = 0; i < kValues; ++i) job.context->parameters.push_back(Value::of(kLong, i));
    job.on_finished = [this, node](const Status& status, const std::vector<FragmentStats>&) {
      outcomes_[node].set_value(status);
    };
    runs_[node] = std::make_shared<NodeRun>(std::move(job), scheduler_);
    if (node < kWorkerCount) failIfError(workers_[node].queries->add(kQuery, runs_[node]));
    runs_[node]->pullInputs();
    runs_[node]->start();
  }

  void startAll(std::mt19937& random) {
    std::array<NodeNumber, kWorkerCount + 1> order = {0, 1, 2, 3};
    std::ranges::shuffle(order, random);
    for (const NodeNumber node : order) start(node);
  }

  void stop(NodeNumber node, const Status& cause) { runs_[node]->stop(cause); }
  Status outcomeOf(NodeNumber node) { return outcomes_[node].get_future().get(); }

  const std::shared_ptr<Counts> result = std::make_shared<Counts>();

 private:
  const std::shared_ptr<const Plan> plan_;
  MemoryBudget memory_{size_t{256} << 20};
  std::array<PulledWorker, kWorkerCount> workers_;
  std::array<std::promise<Status>, kWorkerCount + 1> outcomes_;
  std::array<std::shared_ptr<NodeRun>, kWorkerCount + 1> runs_;
  Scheduler scheduler_{2};
};

std::vector<Fragment> relay(Delivery delivery, int levels, PlanNode top = received(1)) {
  return {{Placement::kCoordinator, std::move(top)},
          {Placement::kWorkers, received(2)},
          {Placement::kWorkers, values(levels), delivery, {0}}};
}

TEST(WorkerStreams, EachRowArrivesWhicheverNodeStartsFirst) {
  std::mt19937 random(3);
  for (int round = 0; round < 12; ++round) {
    const Delivery delivery = round % 2 == 0 ? Delivery::kHash : Delivery::kBroadcast;
    Nodes nodes(relay(delivery, 3));
    nodes.startAll(random);
    for (NodeNumber node = 0; node <= kWorkerCount; ++node) ASSERT_TRUE(nodes.outcomeOf(node).ok());
    const int64_t copies = kWorkerCount * (delivery == Delivery::kHash ? 1 : kWorkerCount);
    for (int64_t value = 0; value < kValues; ++value) {
      EXPECT_EQ(std::ranges::count(nodes.result->values, value), copies * kValues * kValues);
    }
  }
}

TEST(WorkerStreams, AnOrderedGatherMergesItsSenders) {
  std::mt19937 random(3);
  Nodes nodes({{Placement::kCoordinator, received(1, {SortKey()})},
               {Placement::kWorkers, over(values(3), SortNode{{SortKey()}})}});
  nodes.startAll(random);
  ASSERT_TRUE(nodes.outcomeOf(kWorkerCount).ok());
  EXPECT_EQ(nodes.result->values.size(), kWorkerCount * kValues * kValues * kValues);
  EXPECT_TRUE(std::ranges::is_sorted(nodes.result->values));
}

TEST(WorkerStreams, ALimitEndsEndlessSenders) {
  std::mt19937 random(3);
  for (int round = 0; round < 6; ++round) {
    Nodes nodes(relay(Delivery::kHash, 10, over(received(1), LimitNode{.count = 5})));
    nodes.startAll(random);
    for (NodeNumber node = 0; node <= kWorkerCount; ++node) EXPECT_TRUE(nodes.outcomeOf(node).ok());
    EXPECT_EQ(nodes.result->values.size(), 5);
  }
}

// The coordinator comes last, so every fragment is blocked by then, or soon.
TEST(WorkerStreams, EveryNodeEndsWithTheFirstError) {
  Nodes nodes(relay(Delivery::kHash, 10));
  for (NodeNumber node = 0; node < kWorkerCount; ++node) nodes.start(node);
  nodes.stop(1, {ErrorCode::kSqlRuntime, "the cause"});
  nodes.stop(1, {ErrorCode::kCancelled, "a consequence"});
  nodes.start(kWorkerCount);
  for (NodeNumber node = 0; node <= kWorkerCount; ++node) {
    EXPECT_EQ(nodes.outcomeOf(node).message(), "the cause") << node;
  }
}

TEST(WorkerStreams, AnOutletHoldsLittleAndKeepsItsOrderUntilItIsPulled) {
  StreamOutlet outlet;
  bool is_woken = false;
  int64_t sent = 0;
  while (outlet.send(batchOf(sent++, 1000), [&] { is_woken = true; }) == Flow::kMore) {
    ASSERT_LT(sent * 8000, StreamOutlet::kHeldBytesMax);
  }
  const auto rows = std::make_shared<Counts>();
  std::optional<Status> end;
  outlet.attach({rows, [&](const Status& status) { end = status; }});
  EXPECT_TRUE(is_woken);
  EXPECT_EQ(outlet.send(batchOf(sent++, 1000), [] {}), Flow::kMore);
  EXPECT_EQ(rows->values.size(), sent * 1000);
  EXPECT_TRUE(std::ranges::is_sorted(rows->values));
  EXPECT_FALSE(end);
  outlet.finish({ErrorCode::kIoError, "first"});
  outlet.finish({});
  EXPECT_EQ(end->message(), "first");
}

TEST(WorkerStreams, APullWhoseQueryNeverComesFails) {
  const auto queries = std::make_shared<WorkerQueries>();
  std::vector<ErrorCode> ends;
  const StreamReceiver receiver{std::make_shared<Counts>(),
                                [&](const Status& status) { ends.push_back(status.code()); }};
  const SteadyClock::time_point now = SteadyClock::now();
  queries->pull({kQuery}, receiver, now)();
  queries->pull({kQuery}, receiver, now);
  queries->pull({kQuery}, receiver, now + WorkerQueries::kEarlinessMax - 1s);
  EXPECT_EQ(ends, std::vector{ErrorCode::kCancelled});
  queries->pull({kQuery}, receiver, now + WorkerQueries::kEarlinessMax);
  EXPECT_EQ(ends, (std::vector{ErrorCode::kCancelled, ErrorCode::kUnavailable}));
  queries->close({ErrorCode::kUnavailable, "stopping"});
  EXPECT_EQ(ends.size(), 4);
}

}  // namespace
}  // namespace gamay
