// One attempt at a query, over servers that fail at each point of a call.
#include "query/query_run.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "exec/query_resources.h"
#include "unit/query/routing_testing.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Call = FakeServer::Call;

Status refusal() { return {ErrorCode::kUnavailable, "not loaded"}; }
void hold(Call& /*call*/) {}

// Where A and B can both answer, A is asked first.
class QueryRunTest : public testing::Test {
 protected:
  void add(int id, const std::vector<InstanceId>& servers) {
    put(table_, servedSegment(std::to_string(id), servers));
  }

  Status run(std::string_view options = "", Span timeout = 1h) {
    ClusterState state = clusterOf({table_});
    state.nodes = nodes_;
    const RoutingSnapshot routing(state, {});
    PlannedQuery query =
        valueOrFail(planQuery("SELECT id FROM t", options, Dialect::kStandard, routing));
    Span silence_max = monitor_.patience().for_ping;
    const QueryRun run{query,
                       {{}, routeFragment(routing.routeOf("t"), query, 1).scans},
                       {routing, monitor_},
                       [this] { return is_route_outdated_; },
                       silence_max,
                       timeout,
                       std::chrono::steady_clock::now() + timeout,
                       queries_,
                       [this] { return check_; },
                       stream_wait_,
                       is_retry_};
    result_ = {};
    const RunOutcome outcome = runQuery(run, result_);
    is_hopeless_ = outcome.is_hopeless;
    for (const auto& [id, report] : monitor_.reports()) EXPECT_EQ(report.calls_in_flight, 0) << id;
    return outcome.status;
  }

  std::multiset<int64_t> ids() const {
    std::multiset<int64_t> ids;
    for (const Batch& batch : result_.batches) {
      for (size_t row = 0; row < batch.row_count; ++row) {
        ids.insert(batch.columns[0].at<int64_t>(row));
      }
    }
    return ids;
  }

  void expectExactly(const std::multiset<int64_t>& expected, Span timeout = 1h) {
    const Status status = run("", timeout);
    ASSERT_TRUE(status.ok()) << status.message();
    EXPECT_EQ(ids(), expected);
    EXPECT_EQ(result_.counters.total_docs, expected.size());
    EXPECT_EQ(result_.servers_queried, result_.servers_responded);
    EXPECT_TRUE(result_.omissions.empty());
  }

  // Lets the server answer its held call, but only once it has been pinged so many times.
  static void answerAfterPings(FakeServer& server, int count) {
    server.on_call = hold;
    server.on_ping = [&server, count]() mutable {
      if (--count == 0) server.calls.back()->answer();
    };
  }

  MemoryBudget memory_{size_t{64} << 20};
  FakePeers peers_;
  FakeServer& a_ = peers_.a;
  FakeServer& b_ = peers_.b;
  FakeServer& c_ = peers_.c;
  QueryResources queries_{memory_, {.thread_count = 1}};
  ServerMonitor monitor_{peers_, {.before_ping = 1ms, .for_ping = 5ms, .before_slow = 1ms}};
  StreamWait stream_wait_{monitor_};
  TableState table_ = emptyTable("t", TableType::kOffline);
  SharedByName<NodeState> nodes_;
  Status check_;
  bool is_route_outdated_ = false;
  bool is_retry_ = false;
  bool is_hopeless_ = false;
  QueryResult result_;
};

TEST_F(QueryRunTest, GathersTheRowsAndCountersOfEveryServer) {
  add(1, {"A"});
  add(2, {"B"});
  expectExactly({1, 2});
  EXPECT_EQ(result_.servers_responded, 2);
  EXPECT_EQ(result_.calls_repeated, 0);
}

TEST_F(QueryRunTest, AnEmptyTableAsksNobody) {
  expectExactly({});
  EXPECT_EQ(result_.servers_queried, 0);
}

TEST_F(QueryRunTest, OnlyADeadServersShareIsAskedForAgainAndLaterQueriesAvoidIt) {
  add(1, {"A", "B"});
  add(2, {"C"});
  a_.die();
  expectExactly({1, 2});
  EXPECT_EQ(c_.calls.size(), 1);
  EXPECT_EQ(result_.servers_responded, 2);
  EXPECT_EQ(result_.calls_repeated, 1);

  expectExactly({1, 2});
  EXPECT_EQ(a_.calls.size(), 1);
}

TEST_F(QueryRunTest, AServerThatFailsAfterSendingRowsEndsTheAttempt) {
  add(1, {"A", "B"});
  add(2, {"C"});
  a_.on_call = [](Call& call) {
    call.sendRows();
    call.finish(refusal());
  };
  c_.on_call = hold;
  EXPECT_EQ(run().code(), ErrorCode::kUnavailable);
  EXPECT_TRUE(b_.calls.empty());
  EXPECT_TRUE(c_.calls.at(0)->is_cancelled);
  EXPECT_TRUE(result_.batches.empty());
  EXPECT_EQ(result_.servers_queried, 2);
  EXPECT_EQ(result_.servers_responded, 0);
}

TEST_F(QueryRunTest, AServerThatFreezesAfterSendingRowsEndsTheAttemptAndTheNextAvoidsIt) {
  add(1, {"A", "B"});
  a_.freeze();
  a_.on_call = [](Call& call) { call.sendRows(); };
  EXPECT_THAT(run().message(), HasSubstr("A does not answer"));
  EXPECT_TRUE(a_.calls.at(0)->is_cancelled);
  expectExactly({1});
  EXPECT_EQ(a_.calls.size(), 1);
}

TEST_F(QueryRunTest, AFrozenServersLateRowsDoNotCount) {
  add(1, {"A", "B"});
  a_.freeze();
  b_.on_call = [this](Call& call) {
    EXPECT_TRUE(a_.calls.at(0)->is_cancelled);
    a_.calls.at(0)->answer();
    call.answer();
  };
  expectExactly({1});
}

TEST_F(QueryRunTest, AFrozenServerIsAvoidedUntilItAnswersAPing) {
  add(1, {"A", "B"});
  a_.freeze();
  expectExactly({1});
  expectExactly({1});
  EXPECT_EQ(a_.calls.size(), 1);
  EXPECT_EQ(monitor_.reports().at("A").load.standing, Standing::kSilent);

  a_.thaw();
  b_.on_call = [](Call& call) { call.finish(refusal()); };
  expectExactly({1});
  EXPECT_EQ(a_.calls.size(), 2);
}

TEST_F(QueryRunTest, AReplicaThatRefusedIsAskedAgainIfTheOtherIsFrozen) {
  add(1, {"A", "B"});
  a_.on_call = [this](Call& call) {
    a_.calls.size() == 1 ? call.finish(refusal()) : call.answer();
  };
  b_.freeze();
  expectExactly({1});
}

TEST_F(QueryRunTest, AServerThatRefusesATailStillAnswersForWhatOnlyItHas) {
  add(1, {"A"});
  put(table_, streamSegment(0, 0, {"A", "B"}, SegmentPhase::kConsuming));
  a_.on_call = [](Call& call) {
    call.request.route->tails.empty() ? call.answer() : call.finish(refusal());
  };
  expectExactly({1, FakeServer::kTailId});
  EXPECT_EQ(a_.calls.size(), 2);
}

TEST_F(QueryRunTest, AStalledTailIsReadOnlyWhenNoOtherAnswers) {
  SegmentState tail = streamSegment(0, 0, {"A", "B"}, SegmentPhase::kConsuming);
  tail.replicas["A"].state = ReplicaState::kStalled;
  put(table_, tail);
  expectExactly({FakeServer::kTailId});
  EXPECT_TRUE(a_.calls.empty());
  b_.die();
  expectExactly({FakeServer::kTailId});
  EXPECT_EQ(a_.calls.size(), 1);
}

TEST_F(QueryRunTest, EachReplicaIsTriedOnceAndTheErrorNamesTheSegments) {
  add(17, {"A", "B"});
  a_.on_call = b_.on_call = [](Call& call) { call.finish(refusal()); };
  EXPECT_EQ(run().message(), "segment 17 of t_OFFLINE is unavailable: B: not loaded");
  EXPECT_EQ(a_.calls.size() + b_.calls.size(), 2);
}

TEST_F(QueryRunTest, AnUnreadableCopyIsPassedOverButAQuerysOwnErrorIsNot) {
  add(1, {"A", "B"});
  a_.on_call = [](Call& call) { call.finish({ErrorCode::kSqlRuntime, "overflow"}); };
  EXPECT_EQ(run().code(), ErrorCode::kSqlRuntime);
  EXPECT_TRUE(b_.calls.empty());

  a_.on_call = [](Call& call) { call.answer(); };
  b_.on_call = [](Call& call) { call.finish({ErrorCode::kCorrupt, "bad block"}); };
  add(2, {"B", "C"});
  expectExactly({1, 2});
  EXPECT_FALSE(b_.calls.empty());
}

TEST_F(QueryRunTest, ADisabledServerIsNotAsked) {
  add(1, {"A", "B"});
  nodes_["A"] = std::make_shared<const NodeState>(NodeRecord{.id = "A", .is_enabled = false});
  expectExactly({1});
  peers_.running.erase("B");
  EXPECT_THAT(run().message(), HasSubstr("A is disabled; B is not running"));
  EXPECT_TRUE(a_.calls.empty());
}

TEST_F(QueryRunTest, WaitingIsHopelessOnlyOnceEveryReplicaHasRefusedThePresentFile) {
  SegmentState segment = servedSegment("1", {"A", "B"});
  segment.replicas = {{"A", {ReplicaState::kError, "file", "wrong checksum"}}};
  put(table_, segment);
  EXPECT_THAT(run().message(), AllOf(HasSubstr("wrong checksum"), HasSubstr("B is still loading")));
  EXPECT_FALSE(is_hopeless_);

  segment.replicas["B"] = segment.replicas["A"];
  put(table_, segment);
  EXPECT_EQ(run().code(), ErrorCode::kUnavailable);
  EXPECT_TRUE(is_hopeless_);

  segment.record.file->name = "another";
  put(table_, segment);
  EXPECT_EQ(run().code(), ErrorCode::kUnavailable);
  EXPECT_FALSE(is_hopeless_);
}

TEST_F(QueryRunTest, AHeavyQueryOnAServerThatAnswersPingsIsLeftAlone) {
  add(1, {"A", "B"});
  answerAfterPings(a_, 3);
  expectExactly({1});
  EXPECT_TRUE(b_.calls.empty());
}

class SlowCallTest : public QueryRunTest {
 protected:
  // C's quick answer shows that A is slow.
  SlowCallTest() {
    add(1, {"A", "B"});
    add(2, {"C"});
    a_.on_call = hold;
  }
};

TEST_F(SlowCallTest, ASpareOvertakesIt) {
  b_.on_call = [this](Call& call) {
    call.sendRows();
    a_.calls.at(0)->answer();
    call.finish();
  };
  expectExactly({1, 2});
  EXPECT_TRUE(a_.calls.at(0)->is_cancelled);
}

TEST_F(SlowCallTest, ItMayStillWin) {
  b_.on_call = [this](Call& call) {
    a_.calls.at(0)->sendRows();
    call.answer();
    a_.calls.at(0)->finish();
  };
  expectExactly({1, 2});
  EXPECT_TRUE(b_.calls.at(0)->is_cancelled);
}

TEST_F(SlowCallTest, ItGoesOnIfItsSpareFailsAndGetsNoOther) {
  b_.on_call = [this](Call& call) {
    call.finish({ErrorCode::kResourceLimit, "no memory"});
    answerAfterPings(a_, 3);
  };
  expectExactly({1, 2});
  EXPECT_EQ(b_.calls.size(), 1);
}

TEST_F(SlowCallTest, ItsSpareGoesOnIfItFails) {
  b_.on_call = [this](Call& /*call*/) {
    a_.calls.at(0)->finish(refusal());
    b_.on_ping = [this] { b_.calls.at(0)->answer(); };
  };
  expectExactly({1, 2});
  EXPECT_EQ(b_.calls.size(), 1);
}

TEST_F(SlowCallTest, ItGetsNoSpareOnceThoseHaveUsedTheirTime) {
  monitor_.spendSpareTime(1h);
  answerAfterPings(a_, 3);
  expectExactly({1, 2});
  EXPECT_TRUE(b_.calls.empty());
}

TEST_F(QueryRunTest, AHeavyQueryIsCancelledAtTheDeadline) {
  add(1, {"A"});
  add(2, {"B"});
  b_.on_call = hold;
  EXPECT_EQ(run("", 20ms).code(), ErrorCode::kTimeout);
  EXPECT_TRUE(b_.calls.at(0)->is_cancelled);
  EXPECT_TRUE(result_.batches.empty());
}

TEST_F(QueryRunTest, AFrozenLastReplicaIsWaitedForUntilTheDeadlineOrANewerRoute) {
  add(1, {"A"});
  a_.freeze();
  is_route_outdated_ = true;
  EXPECT_EQ(run().message(), "segment 1 of t_OFFLINE is unavailable: A does not answer");
  is_route_outdated_ = false;
  EXPECT_EQ(run("", 60ms).message(), "segment 1 of t_OFFLINE is unavailable: A does not answer");
  EXPECT_TRUE(a_.calls.at(1)->is_cancelled);
}

TEST_F(QueryRunTest, RowsAreLeftOutOnlyWhenAskedAndThenReported) {
  constexpr std::string_view kSkip = "skipUnavailableServers=true";
  add(1, {"A"});
  add(2, {"B"});
  add(3, {"C"});
  peers_.running.erase("C");
  EXPECT_THAT(run().message(), HasSubstr("C is not running"));
  EXPECT_TRUE(a_.calls.empty());

  b_.freeze();
  EXPECT_EQ(run(kSkip).code(), ErrorCode::kUnavailable);
  ASSERT_TRUE(run(kSkip).ok());
  EXPECT_THAT(ids(), ElementsAre(1));
  EXPECT_THAT(result_.omissions, ElementsAre("segments 2, 3 of t_OFFLINE are unavailable: B does "
                                             "not answer; C is not running"));
  EXPECT_THAT(result_.silent_servers, ElementsAre("B"));
  EXPECT_EQ(result_.servers_queried, 2);
  EXPECT_EQ(result_.servers_responded, 1);
}

TEST_F(QueryRunTest, ARetryKeepsNoServerBusyWhileOneThatItNeedsIsDead) {
  add(1, {"A"});
  add(2, {"B"});
  b_.die();
  EXPECT_THAT(run().message(), HasSubstr("B: connection refused"));
  is_retry_ = true;
  EXPECT_THAT(run().message(), HasSubstr("B does not answer"));
  EXPECT_EQ(a_.calls.size(), 1);
}

TEST_F(QueryRunTest, ALargeQueryUsesEveryReplicaUnlessItsTableKeepsToAGroup) {
  for (int id = 0; id < 20; ++id) {
    SegmentState segment = servedSegment(std::to_string(id), {"A", "B"});
    segment.record.file.value().row_count = 100'000'000;
    put(table_, segment);
  }
  ASSERT_TRUE(run().ok());
  EXPECT_EQ(result_.servers_responded, 2);

  TableDefinition grouped = *table_.definition;
  grouped.config.routes_by_replica_group = true;
  table_.definition = std::make_shared<const TableDefinition>(grouped);
  ASSERT_TRUE(run().ok());
  EXPECT_EQ(result_.servers_responded, 1);
  EXPECT_EQ(result_.row_count, 20);
}

TEST_F(QueryRunTest, AnAnswerHasEachRowOnceWhateverServersDoOnTheirOwnThreads) {
  std::mt19937 random(11);
  const std::vector<InstanceId> servers = {"A", "B", "C", "A"};
  std::multiset<int64_t> all;
  for (int id = 0; id < 12; ++id) {
    add(id, {servers[id % 3], servers[(id % 3) + 1]});
    all.insert(id);
  }
  std::vector<std::jthread> threads;
  a_.on_call = b_.on_call = c_.on_call = [&](Call& call) {
    const bool sends = random() % 2 == 0;
    const bool fails = random() % 4 == 0;
    const auto delay = random() % 16 == 0 ? 40ms : 0ms;  // Long enough to be overtaken.
    threads.emplace_back([copy = call, sends, fails, delay] {
      std::this_thread::sleep_for(delay);
      if (sends || !fails) copy.sendRows();
      copy.finish(fails ? refusal() : Status());
    });
  };
  int repeated_count = 0;
  for (int round = 0; round < 200; ++round) {
    const Status status = run();
    threads.clear();
    ASSERT_EQ(ids(), status.ok() ? all : std::multiset<int64_t>());
    if (status.ok() && result_.calls_repeated > 0) ++repeated_count;
  }
  EXPECT_GT(repeated_count, 5);
}

TEST_F(QueryRunTest, AnOverloadedServersRefusalGoesToNoOtherReplica) {
  add(1, {"A", "B"});
  a_.on_call = b_.on_call = [](FakeServer::Call& call) { call.finish(overloaded("it is full")); };
  EXPECT_TRUE(isOverloaded(run()));
  EXPECT_EQ(a_.calls.size() + b_.calls.size(), 1);
}

TEST_F(QueryRunTest, ShuttingDownCancelsAWaitingQuery) {
  add(1, {"A"});
  a_.on_call = hold;
  check_ = {ErrorCode::kCancelled, "the broker is shutting down"};
  EXPECT_EQ(run().code(), ErrorCode::kCancelled);
  EXPECT_TRUE(a_.calls.at(0)->is_cancelled);
}

class StreamWaitTest : public QueryRunTest {
 protected:
  StreamWaitTest() {
    put(table_, streamSegment(0, 0, {"A", "B"}, SegmentPhase::kConsuming));
    b_.stream.extent = StreamExtent{"topic", {{0, StreamOffset{0}, StreamOffset{9}}}};
  }

  Status prepare() {
    const TableRoute route(std::make_shared<const TableState>(table_), nullptr);
    return stream_wait_.prepare(route, std::vector<InstanceId>{"A", "B"},
                                std::chrono::steady_clock::now() + 1h);
  }
};

TEST_F(StreamWaitTest, AFrozenServerDoesNotHoldUpFindingTheEnd) {
  a_.freeze();
  ASSERT_TRUE(prepare().ok());
  ASSERT_TRUE(prepare().ok());
  EXPECT_EQ(a_.stream_request_count, 1);
  EXPECT_EQ(b_.stream_request_count, 1);
  expectExactly({FakeServer::kTailId});
  EXPECT_EQ(b_.calls.at(0)->request.must_reach.value().find(0)->latest, StreamOffset{9});
}

TEST_F(StreamWaitTest, AFrozenServerIsNotWaitedForWhenTheOtherHasFailed) {
  a_.stream.stall_reason = "not opened yet";
  b_.freeze();
  EXPECT_THAT(prepare().message(), HasSubstr("not opened yet"));
}

TEST_F(StreamWaitTest, AServerThatCannotReachTheStreamIsPassedOver) {
  a_.stream.stall_reason = "login refused";
  const std::optional<StreamExtent> extent = std::exchange(b_.stream.extent, std::nullopt);
  b_.stream.stall_reason = "Kafka is down";
  EXPECT_THAT(prepare().message(), HasSubstr("Kafka is down"));
  b_.stream.extent = extent;
  EXPECT_TRUE(prepare().ok());
}

TEST_F(StreamWaitTest, ARouteThatLacksAPartitionIsNotUsed) {
  b_.stream.extent.value().partitions.push_back({1});
  EXPECT_THAT(prepare().message(), HasSubstr("partition 1 of t_OFFLINE is not being read yet"));
  put(table_, streamSegment(1, 0, {"A", "B"}, SegmentPhase::kConsuming));
  EXPECT_TRUE(prepare().ok());
}

}  // namespace
}  // namespace gamay
