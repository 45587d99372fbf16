// Replicas of one partition agree on its segments, in each order in which things can happen.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>

#include "unit/server/replica_cluster.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;
using Line = ReplicaCluster::Line;
using enum ReplicaState;

constexpr int64_t kNoLimit = INT64_MAX;
constexpr int64_t kManyRows = 10'000;
const Status kCutOff(ErrorCode::kUnavailable, "the connection broke");

class Replicas : public testing::Test {
 protected:
  // Of the ids 1 to 120, A has read the first 100, and B that many.
  void readUnevenly(int64_t rows_on_b) {
    cluster_.limit("A", 100);
    cluster_.limit("B", rows_on_b);
    cluster_.append(1, 120);
    cluster_.awaitOffset("A", 100);
    cluster_.awaitOffset("B", rows_on_b);
  }
  void failCommitsOf(const InstanceId& server) {
    cluster_.intercept([server](const InstanceId& caller, auto method, const auto& deliver) {
      return caller == server && method == "commitSegment" ? kCutOff : deliver();
    });
  }
  // A ends the first segment at 100 and uploads it, but cannot commit it. B holds it too.
  void leaveUncommittedByA() {
    failCommitsOf("A");
    readUnevenly(120);
    cluster_.endSegmentOn("A");
    cluster_.awaitState("B", 1, kConsuming);
    waitUntil("the upload", [&] { return !cluster_.uploaders().empty(); });
  }
  void expectBothComeToHold(int64_t last_id) {
    for (const char* server : {"A", "B"}) {
      cluster_.limit(server, kNoLimit);
      cluster_.awaitTotals(server, Totals::upTo(last_id));
    }
  }
  SegmentFile awaitFileOn(const InstanceId& server, uint32_t sequence = 0) {
    cluster_.awaitState(server, sequence, kOnline);
    return cluster_.segment(sequence).record.file.value();
  }
  // Its line gives nothing before `earliest`. Returns once it has found that out.
  void expireOn(const InstanceId& server, int64_t earliest) {
    cluster_.changeLine(server, [&](Line& line) { line = {.earliest = earliest}; });
    waitUntil("the gap", [&] {
      const std::optional<ConsumerStatus> consumer = cluster_.consumer(server);
      return consumer && (consumer->offset >= StreamOffset{earliest} ||
                          consumer->stall_reason.find("no longer in") != std::string::npos);
    });
  }
  // As a rebalance begins to. C reads nothing yet.
  void addCBesideA() {
    cluster_.limit("C", 0);
    cluster_.start("C");
    cluster_.assign({"A", "C"});
  }
  void finishMoveToC() {
    waitUntil("the file", [&] {
      cluster_.clock("A").advance(100ms);
      return cluster_.segment(0).record.file.has_value();
    });
    awaitFileOn("C");
    cluster_.awaitState("C", 1, kConsuming);
    cluster_.assign({"C"});
    cluster_.kill("A");
  }
  uint64_t lossOn(const InstanceId& server) {
    return cluster_.consumer(server).value().rejections.lost_offset_count;
  }
  std::string status() { return cluster_.send("GET", "/tables/t/status").body; }
  void awaitHealthy() {
    waitUntil("health", [&] { return status().find("\"HEALTHY") != std::string::npos; });
  }

  ReplicaCluster cluster_{{"A", "B"}, kManyRows};
};

TEST_F(Replicas, OnePastTheEndKeepsTheRowsBeforeItAndReadsOnlyTheSurplusAgain) {
  failCommitsOf("A");
  readUnevenly(120);
  cluster_.limit("B", 0);
  cluster_.endSegmentOn("A");
  cluster_.awaitOffset("B", 100);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("B")), Totals::upTo(100));
  EXPECT_FALSE(cluster_.totalsFrom("B", "waitForStream=true;timeoutMs=200").ok());

  expectBothComeToHold(120);
  EXPECT_EQ(cluster_.line("B").delivered_count, 140);
  cluster_.intercept(nullptr);
  EXPECT_EQ(awaitFileOn("B").row_count, 100);
  expectBothComeToHold(120);
}

TEST_F(Replicas, OnlyTheFirstToEndASegmentUploadsIt) {
  readUnevenly(120);
  cluster_.endSegmentOn("A");
  EXPECT_EQ(awaitFileOn("B").row_count, 100);
  EXPECT_EQ(cluster_.segment(0).record.stream.value().sealer, "A");
  EXPECT_THAT(cluster_.uploaders(), ElementsAre("A"));
  EXPECT_EQ(cluster_.storedFileCount(), 1);
}

TEST_F(Replicas, OneShortOfTheEndRefusesQueriesUntilItHasReadOnToIt) {
  failCommitsOf("A");
  readUnevenly(80);
  cluster_.endSegmentOn("A");
  EXPECT_FALSE(cluster_.totalsFrom("B", "timeoutMs=200").ok());
  expectBothComeToHold(120);
  EXPECT_EQ(cluster_.line("B").delivered_count, 120);
  EXPECT_EQ(cluster_.segment(0).record.phase, SegmentPhase::kEnded);
}

TEST_F(Replicas, OneStillShortOfTheEndAdoptsTheFile) {
  readUnevenly(80);
  cluster_.endSegmentOn("A");
  awaitFileOn("B");
  cluster_.awaitOffset("B", 100);
  expectBothComeToHold(120);
  EXPECT_EQ(cluster_.line("B").delivered_count, 100);
}

TEST_F(Replicas, AnotherSealsWhenTheSealerIsDeadAndItsFileHasNoTraceOfItsSurplus) {
  leaveUncommittedByA();
  cluster_.kill("A");
  const SegmentFile file = awaitFileOn("B");
  EXPECT_EQ(file.row_count, 100);
  EXPECT_EQ(file.time_max_ms.value() - file.time_min_ms.value(), 99);
  cluster_.awaitTotals("B", Totals::upTo(120));
  cluster_.start("A");
  expectBothComeToHold(120);
}

TEST_F(Replicas, AnotherSealsWhenTheSealerIsTakenOffThePartition) {
  leaveUncommittedByA();
  cluster_.assign({"B"});
  EXPECT_EQ(awaitFileOn("B").row_count, 100);
  EXPECT_EQ(cluster_.segment(0).record.stream.value().sealer, "B");
}

TEST_F(Replicas, AnotherSealsWhenTheSealerKeepsFailingWhichThenWithdrawsItsFile) {
  leaveUncommittedByA();
  EXPECT_THAT(cluster_.awaitState("A", 0, kStalled).error, HasSubstr("cannot seal"));
  EXPECT_THAT(cluster_.uploaders(), ElementsAre("A"));
  waitUntil("the takeover", [&] {
    cluster_.clock("B").advance(1s);
    return cluster_.segment(0).record.stream.value().sealer == "B";
  });
  awaitFileOn("A");
  EXPECT_THAT(cluster_.uploaders(), UnorderedElementsAre("A", "B"));
  waitUntil("the withdrawal", [&] { return cluster_.storedFileCount() == 1; });
  expectBothComeToHold(120);
}

TEST_F(Replicas, AnotherSealsWhenTheSealerHangsButOnlyAfterAGoodWhile) {
  const auto may_go_on = std::make_shared<std::atomic<bool>>();
  cluster_.intercept([may_go_on](const InstanceId& caller, auto method, const auto& deliver) {
    if (caller == "A" && method == "commitSegment") {
      waitUntil("the release", [&] { return may_go_on->load(); });
    }
    return deliver();
  });
  readUnevenly(120);
  cluster_.endSegmentOn("A");
  for (const char* server : {"A", "B"}) cluster_.awaitState(server, 1, kConsuming);
  const WallTime ended = cluster_.clock("B").now();
  waitUntil("the file", [&] {
    cluster_.clock("B").advance(20ms);
    return cluster_.segment(0).record.file.has_value();
  });
  EXPECT_GE(cluster_.clock("B").now() - ended, 15s);
  EXPECT_EQ(cluster_.segment(0).record.stream.value().sealer, "B");
  *may_go_on = true;
  waitUntil("the withdrawal", [&] { return cluster_.storedFileCount() == 1; });
  expectBothComeToHold(120);
}

TEST_F(Replicas, ABadMessageInTheSurplusIsCountedOnce) {
  cluster_.limit("A", 4);
  cluster_.append(linesOf(1, 2) + "{oops\n" + linesOf(3, 4) + "{oops\n" + linesOf(5, 5));
  cluster_.awaitOffset("A", 4);
  cluster_.awaitOffset("B", 7);
  failCommitsOf("A");
  cluster_.endSegmentOn("A");
  cluster_.awaitState("B", 1, kConsuming);
  expectBothComeToHold(5);
  for (const char* server : {"A", "B"}) {
    cluster_.awaitOffset(server, 7);
    EXPECT_EQ(cluster_.consumer(server).value().rejections.count, 2);
  }
}

TEST_F(Replicas, OnePastTheEndOfAnAggregatedSegmentReadsItAgain) {
  const HttpResponse reply = cluster_.send("PUT", "/tables/t", R"({
      "tableName": "t", "tableType": "REALTIME", "tenants": {},
      "segmentsConfig": {"timeColumnName": "ts", "replication": "2"},
      "tableIndexConfig": {"aggregateMetrics": true, "streamConfigs": {"streamType": "local"}}})");
  ASSERT_EQ(reply.status, 200) << reply.body;
  failCommitsOf("A");
  cluster_.limit("A", 15);
  cluster_.append(linesOf(1, 10));
  cluster_.awaitOffset("B", 10);
  cluster_.append(linesOf(1, 5) + linesOf(11, 20) + linesOf(11, 20));
  cluster_.awaitOffset("A", 15);
  cluster_.awaitOffset("B", 35);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("B")), Totals::upTo(20));
  cluster_.endSegmentOn("A");
  cluster_.awaitState("B", 1, kConsuming);
  expectBothComeToHold(20);
  cluster_.kill("A");
  EXPECT_EQ(awaitFileOn("B").row_count, 10);
  cluster_.awaitTotals("B", Totals::upTo(20));
}

TEST_F(Replicas, OffsetsThatOnlyOneHasMissedAreNoLoss) {
  readUnevenly(40);
  cluster_.changeLine("B", [](Line& line) { line = {.earliest = 90}; });
  waitUntil("the takeover", [&] {
    cluster_.clock("A").advance(100ms);
    return cluster_.segment(0).record.file.has_value();
  });
  EXPECT_EQ(awaitFileOn("B").row_count, 90);
  expectBothComeToHold(120);
  EXPECT_EQ(lossOn("B"), 0);
}

TEST_F(Replicas, AMoveKeepsRowsThatTheStreamHasDeleted) {
  readUnevenly(120);
  addCBesideA();
  expireOn("C", 90);
  cluster_.limit("A", kNoLimit);
  finishMoveToC();
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("C")), Totals::upTo(120));
  EXPECT_EQ(lossOn("C"), 0);
}

TEST_F(Replicas, AMoveKeepsRowsThatOnlyAStalledOneHolds) {
  readUnevenly(120);
  cluster_.changeLine("A", [](Line& line) { line.outage = kCutOff; });
  cluster_.awaitState("A", 0, kStalled);
  addCBesideA();
  expireOn("C", 90);
  ASSERT_EQ(lossOn("C"), 0);
  cluster_.awaitState("C", 0, kError);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("A")), Totals::upTo(100));

  cluster_.changeLine("A", [](Line& line) { line = {.earliest = 90}; });
  finishMoveToC();
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("C")), Totals::upTo(120));
  EXPECT_EQ(lossOn("C"), 0);
}

TEST_F(Replicas, AMoveKeepsTheRowsOfASegmentThatHasAGapAlready) {
  cluster_.assign({"A"});
  waitUntil("the withdrawal", [&] { return !cluster_.segment(0).replicas.contains("B"); });
  cluster_.limit("A", 0);
  cluster_.append(1, 120);
  expireOn("A", 10);
  cluster_.awaitOffset("A", 120);
  expireOn("A", 90);
  addCBesideA();
  expireOn("C", 90);
  finishMoveToC();
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("C")), (Totals{110, 110, 7205}));
  EXPECT_EQ(lossOn("C"), 10);
}

TEST_F(Replicas, OneThatHasMissedOffsetsWaitsForAnotherThatHoldsThemButCannotSealYet) {
  failCommitsOf("A");
  readUnevenly(40);
  cluster_.endSegmentOn("A");
  cluster_.awaitState("A", 0, kStalled);
  expireOn("B", 90);
  ASSERT_EQ(lossOn("B"), 0);

  cluster_.intercept(nullptr);
  EXPECT_EQ(awaitFileOn("B").row_count, 100);
  expectBothComeToHold(120);
}

TEST_F(Replicas, ANewOneDoesNotWaitForGoodForOffsetsThatNoOneHolds) {
  cluster_.changeLine("A", [](Line& line) { line.outage = kCutOff; });
  cluster_.awaitState("A", 0, kStalled);
  cluster_.limit("B", 0);
  cluster_.append(1, 10);
  addCBesideA();
  expireOn("C", 6);
  cluster_.changeLine("A", [](Line& line) { line = {.earliest = 6}; });
  waitUntil("the rest", [&] {
    cluster_.clock("A").advance(100ms);
    return cluster_.consumer("C").value().offset == StreamOffset{10};
  });
  EXPECT_EQ(lossOn("C"), 6);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("C")), (Totals{4, 4, 34}));
}

TEST_F(Replicas, OffsetsThatBothHaveMissedAreReportedOnce) {
  for (const char* server : {"A", "B"}) cluster_.limit(server, 0);
  cluster_.append(1, 10);
  for (const char* server : {"A", "B"}) {
    cluster_.changeLine(server, [](Line& line) { line = {.earliest = 6}; });
  }
  for (const char* server : {"A", "B"}) {
    waitUntil("the rest", [&] {
      for (const char* each : {"A", "B"}) cluster_.clock(each).advance(100ms);
      // The offset is not enough: the peer may yet end the segment at 6, and the rest is read
      // again.
      const Result<Totals> totals = cluster_.totalsFrom(server, "timeoutMs=1000");
      return totals.ok() && *totals == Totals{4, 4, 34} &&
             cluster_.consumer(server).value().offset == StreamOffset{10};
    });
    EXPECT_EQ(lossOn(server), 6);
  }
}

TEST_F(Replicas, ANewOneStartsAtTheFirstSegmentThatIsNotDurableAndAnOldOneDropsItsRows) {
  leaveUncommittedByA();
  cluster_.limit("C", 110);
  cluster_.start("C");
  cluster_.assign({"A", "B", "C"});
  cluster_.awaitOffset("C", 110);
  EXPECT_TRUE(cluster_.awaitState("C", 1, kStalled).is_catching_up);
  EXPECT_FALSE(cluster_.totalsFrom("C", "timeoutMs=200").ok());
  cluster_.limit("C", kNoLimit);
  cluster_.awaitState("C", 1, kConsuming);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("C")), Totals::upTo(120));

  cluster_.assign({"A", "C"});
  waitUntil("the withdrawal", [&] {
    return cluster_.memory("B").usedBytes() == 0 && !cluster_.segment(0).replicas.contains("B") &&
           !cluster_.segment(1).replicas.contains("B");
  });
  EXPECT_FALSE(cluster_.consumer("B"));
  EXPECT_FALSE(cluster_.totalsFrom("B", "timeoutMs=200").ok());

  cluster_.assign({"A", "B"});
  cluster_.awaitState("B", 1, kConsuming);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("B")), Totals::upTo(120));
}

TEST_F(Replicas, WithoutTheStreamTheySayWhyAndAnswerFromTheRowsThatTheyHold) {
  readUnevenly(100);
  for (const char* server : {"A", "B"}) {
    cluster_.changeLine(server, [](Line& line) { line.outage = kCutOff; });
    const ReplicaRecord replica = cluster_.awaitState(server, 0, kStalled);
    EXPECT_EQ(replica.error, kCutOff.message());
    EXPECT_FALSE(replica.is_catching_up);
    EXPECT_EQ(valueOrFail(cluster_.totalsFrom(server)), Totals::upTo(100));
  }
  EXPECT_THAT(status(), AllOf(HasSubstr("UNHEALTHY"), HasSubstr("on A: the connection broke")));
  EXPECT_THAT(cluster_.send("GET", "/debug/tables/t").body,
              HasSubstr(R"("externalView":"OFFLINE")"));

  // One that can read again is not healthy until it has caught up.
  cluster_.changeLine("A", [](Line& line) { line = {.limit = 110}; });
  cluster_.awaitOffset("A", 110);
  EXPECT_EQ(cluster_.segment(0).replicas.at("A").state, kStalled);
  for (const char* server : {"A", "B"}) cluster_.changeLine(server, [](Line& line) { line = {}; });
  awaitHealthy();
  expectBothComeToHold(120);
  EXPECT_THAT(cluster_.send("GET", "/debug/tables/t").body, HasSubstr(R"("segmentDebugInfos":[])"));
}

TEST_F(Replicas, AConsumerThatThrowsReadsItsSegmentAgain) {
  readUnevenly(120);
  cluster_.changeLine("B", [](Line& line) { line.throws_once = true; });
  waitUntil("the second reading", [&] { return cluster_.line("B").delivered_count == 240; });
  expectBothComeToHold(120);
  awaitHealthy();
}

TEST_F(Replicas, AReaderThatHasGoneSilentIsReplaced) {
  cluster_.changeLine("B", [](Line& line) { line.muted_reader_count = line.reader_count; });
  cluster_.append(1, 5);
  expectBothComeToHold(5);
}

TEST_F(Replicas, OneWithoutMemorySaysSoAndCatchesUpOnceItHasSome) {
  {
    std::deque<MemoryReservation> taken;
    cluster_.assign({"A"});
    waitUntil("the withdrawal", [&] { return cluster_.memory("B").usedBytes() == 0; });
    for (bool has_room = true; has_room;) {
      has_room = taken.emplace_back(cluster_.memory("B"), MemoryUse::kIngestion).resize(4096).ok();
    }
    cluster_.assign({"A", "B"});
    cluster_.awaitState("B", 0, kConsuming);
    cluster_.append(1, 5);
    EXPECT_THAT(cluster_.awaitState("B", 0, kStalled).error, HasSubstr("memory budget"));
  }
  awaitHealthy();
  expectBothComeToHold(5);
}

TEST_F(Replicas, OneThatIsBehindWhenTheSchemaChangesBeginsItsSegmentAgain) {
  cluster_.append(1, 2);
  cluster_.awaitOffset("B", 2);
  cluster_.changeLine("B", [](Line& line) { line.outage = kCutOff; });
  cluster_.awaitState("B", 0, kStalled);
  // A cannot end the segment, though it goes on saying that it is healthy.
  const auto may_go_on = std::make_shared<std::atomic<bool>>();
  cluster_.intercept([may_go_on](const InstanceId& caller, auto, const auto& deliver) {
    if (caller == "A") waitUntil("the release", [&] { return may_go_on->load(); });
    return deliver();
  });
  ASSERT_EQ(cluster_
                .send("PUT", "/schemas/t", R"({"schemaName": "t", "dimensionFieldSpecs": [
      {"name": "id", "dataType": "LONG"}, {"name": "n", "dataType": "INT"}],
    "dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH",
                            "granularity": "1:MILLISECONDS"}]})")
                .status,
            200);
  cluster_.append(3, 3);
  cluster_.awaitOffset("B", 0);
  cluster_.changeLine("B", [](Line& line) { line = {}; });
  cluster_.awaitOffset("B", 3);
  *may_go_on = true;
  expectBothComeToHold(3);
}

TEST_F(Replicas, AForcedCommitSealsAllThatAnyHasRead) {
  readUnevenly(120);
  ASSERT_EQ(cluster_.send("POST", "/tables/t/forceCommit").status, 200);
  EXPECT_EQ(awaitFileOn("A").row_count, 120);
}

TEST_F(Replicas, APauseIsAnsweredByTheHealthyOne) {
  readUnevenly(40);
  cluster_.changeLine("B", [](Line& line) { line.outage = kCutOff; });
  cluster_.awaitState("B", 0, kStalled);
  ASSERT_EQ(cluster_.send("POST", "/tables/t/pauseConsumption").status, 200);
  EXPECT_EQ(awaitFileOn("B").row_count, 100);
  cluster_.awaitState("B", 1, kConsuming);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("B")), Totals::upTo(100));

  cluster_.changeLine("B", [](Line& line) { line = {}; });
  ASSERT_EQ(cluster_.send("POST", "/tables/t/resumeConsumption").status, 200);
  expectBothComeToHold(120);
}

TEST_F(Replicas, OneThatHasLostItsRowsLeavesAPauseToOneThatHasThemThoughNeitherCanRead) {
  readUnevenly(100);
  cluster_.kill("B");
  for (const char* server : {"A", "B"}) {
    cluster_.changeLine(server, [](Line& line) { line.outage = kCutOff; });
  }
  cluster_.start("B");
  cluster_.awaitState("A", 0, kStalled);
  cluster_.awaitState("B", 0, kError);
  // B would be first, if it asked at all.
  const auto calls_by_a = std::make_shared<std::atomic<int>>();
  cluster_.intercept([calls_by_a](const InstanceId& caller, auto, const auto& deliver) {
    return caller == "A" && ++*calls_by_a < 6 ? kCutOff : deliver();
  });
  ASSERT_EQ(cluster_.send("POST", "/tables/t/pauseConsumption").status, 200);
  EXPECT_EQ(awaitFileOn("B").row_count, 100);
}

TEST_F(Replicas, RowsInASegmentThatAnotherHasHeldAreDroppedAndReadAgainAfterTheResume) {
  cluster_.limit("A", 0);
  cluster_.append(1, 20);
  cluster_.awaitOffset("B", 20);
  cluster_.intercept([](const InstanceId& caller, auto, const auto& deliver) {
    return caller == "B" ? kCutOff : deliver();
  });
  ASSERT_EQ(cluster_.send("POST", "/tables/t/pauseConsumption").status, 200);
  cluster_.awaitOffset("B", 0);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("B")).count, 0);
  ASSERT_EQ(cluster_.send("POST", "/tables/t/resumeConsumption").status, 200);
  expectBothComeToHold(20);
}

TEST_F(Replicas, TheStreamRoutesDoWithoutOneThatIsDead) {
  readUnevenly(120);
  cluster_.kill("A");
  EXPECT_THAT(cluster_.send("GET", "/tables/t/consumingSegmentsInfo").body,
              AllOf(HasSubstr(R"("serversFailingToRespond":1)"), HasSubstr(R"("serverName":"B")")));
  EXPECT_THAT(status(), HasSubstr("A is not running"));
  ASSERT_EQ(cluster_.send("POST", "/tables/t/forceCommit").status, 200);
  EXPECT_EQ(awaitFileOn("B").row_count, 120);
  ASSERT_EQ(cluster_.send("POST", "/tables/t/pauseConsumption").status, 200);
  waitUntil("the hold", [&] { return cluster_.segment(1).record.stream.value().is_held; });
  ASSERT_EQ(cluster_.send("POST", "/tables/t/resumeConsumption").status, 200);
  cluster_.limit("B", kNoLimit);
  cluster_.append(121, 125);
  cluster_.awaitTotals("B", Totals::upTo(125));

  cluster_.kill("B");
  const HttpResponse refusal = cluster_.send("POST", "/tables/t/forceCommit");
  EXPECT_EQ(refusal.status, 503);
  EXPECT_THAT(refusal.body, HasSubstr("no replica of partition 0 answers"));
}

TEST_F(Replicas, OneThatWasStoppedKeepsNothingOfATableThatWasDroppedAndMadeAgain) {
  cluster_.limit("A", 50);
  cluster_.append(101, 200);
  cluster_.awaitOffset("A", 50);
  cluster_.endSegmentOn("A");
  awaitFileOn("B");
  cluster_.kill("B");

  ASSERT_EQ(cluster_.send("DELETE", "/tables/t").status, 200);
  ASSERT_EQ(cluster_.send("DELETE", "/schemas/t").status, 200);
  cluster_.createTable({"A", "B"}, 2);
  cluster_.append(1, 3);
  awaitFileOn("A");
  cluster_.start("B");
  expectBothComeToHold(3);
}

TEST(ManyReplicas, EachAnswersWithAPrefixOfTheStreamWhileAllRaceToEndSegments) {
  constexpr int64_t kRows = 300;
  ReplicaCluster cluster({"A", "B", "C"}, 7);
  for (int64_t last = 5; last <= kRows; last += 5) {
    cluster.append(last - 4, last);
    if (last % 20 == 0) ASSERT_EQ(cluster.send("POST", "/tables/t/forceCommit").status, 200);
    cluster.awaitTotals(std::string(1, "ABC"[last % 3]), Totals::upTo(last));
  }
  waitUntil("the seals", [&] { return cluster.table().unsealed.size() == 1; });
  EXPECT_EQ(cluster.uploaders().size(), cluster.table().segments.size() - 1);
}

enum class Fault : uint8_t { kLostCall, kServerKilled, kControllerKilled };

// The replication, the fault, which call it strikes, and whether that call was delivered.
class CommitFaultWithReplicas : public testing::TestWithParam<std::tuple<int, Fault, int, bool>> {};

// Two segments make at least four calls: an end and a commit each.
TEST_P(CommitFaultWithReplicas, LeavesSevenRowsAndEachReplicaConsuming) {
  const auto [replication, fault, faulty_call, is_delivered] = GetParam();
  std::vector<InstanceId> replicas = {"A", "B"};
  replicas.resize(replication);
  std::mutex mutex;
  int calls = 0;
  InstanceId victim;
  ReplicaCluster cluster(replicas, 3);
  cluster.intercept([&](const InstanceId& caller, auto, const auto& deliver) {
    const std::scoped_lock lock(mutex);
    if (calls++ == faulty_call) {
      victim = caller;
      if (is_delivered) std::ignore = deliver();
      return kCutOff;
    }
    const bool is_cut_off =
        !victim.empty() &&
        (fault == Fault::kControllerKilled || (fault == Fault::kServerKilled && caller == victim));
    return is_cut_off ? kCutOff : deliver();
  });

  cluster.append(1, 7);
  waitUntil("the fault", [&] {
    const std::scoped_lock lock(mutex);
    return !victim.empty();
  });
  if (fault == Fault::kControllerKilled) cluster.restartController();
  if (fault == Fault::kServerKilled) cluster.kill(victim);
  cluster.intercept(nullptr);
  if (fault == Fault::kServerKilled) {
    for (const InstanceId& survivor : replicas) {
      if (survivor == victim) continue;
      cluster.awaitState(survivor, 1, kOnline);
      cluster.awaitTotals(survivor, {7, 7, 28});
    }
    cluster.start(victim);
  }

  for (const InstanceId& server : replicas) cluster.awaitTotals(server, {7, 7, 28});
  cluster.append(8, 9);
  for (const InstanceId& server : replicas) {
    EXPECT_EQ(cluster.awaitState(server, 2, kOnline).file,
              cluster.segment(2).record.file.value().name);
    cluster.awaitState(server, 3, kConsuming);
    cluster.awaitTotals(server, Totals::upTo(9));
  }
}

INSTANTIATE_TEST_SUITE_P(AtEachCall, CommitFaultWithReplicas,
                         testing::Combine(testing::Values(1, 2),
                                          testing::Values(Fault::kLostCall, Fault::kServerKilled,
                                                          Fault::kControllerKilled),
                                          testing::Range(0, 4), testing::Bool()));

}  // namespace
}  // namespace gamay
