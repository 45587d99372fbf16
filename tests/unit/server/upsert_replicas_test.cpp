#include <gtest/gtest.h>

#include "unit/server/replica_cluster.h"

namespace gamay {
namespace {

// Rows that come out of order are not stored, so the count of stored rows shows each verdict.
class UpsertReplicas : public testing::Test {
 protected:
  void awaitStoredCount(const InstanceId& server, int64_t count) {
    waitUntil(fmt::format("{} stored rows on {}", count, server), [&] {
      const Result<Totals> totals = cluster_.totalsFrom(server, "skipUpsert=true;timeoutMs=1000");
      return totals.ok() && totals->count == count;
    });
  }
  void failCommits() {
    cluster_.intercept([](const InstanceId&, std::string_view method, const auto& deliver) {
      return method == "commitSegment" ? Status(ErrorCode::kUnavailable, "lost") : deliver();
    });
  }

  ReplicaCluster cluster_{{"A", "B"}, 1000, R"("upsertConfig": {"dropOutOfOrderRecord": true},)"};
};

TEST_F(UpsertReplicas, OnePastTheEndBringsBackTheRowsThatItsSurplusReplaced) {
  cluster_.limit("A", 10);
  cluster_.append(linesOf(1, 10) + linesOf(1, 5));
  cluster_.awaitOffset("A", 10);
  cluster_.awaitOffset("B", 15);
  cluster_.limit("B", 0);
  failCommits();
  cluster_.endSegmentOn("A");
  cluster_.awaitOffset("B", 10);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("B")), Totals::upTo(10));

  cluster_.intercept(nullptr);
  for (const char* server : {"A", "B"}) {
    cluster_.limit(server, INT64_MAX);
    cluster_.awaitState(server, 0, ReplicaState::kOnline);
    awaitStoredCount(server, 15);
    EXPECT_EQ(valueOrFail(cluster_.totalsFrom(server)), Totals::upTo(10));
  }
}

TEST_F(UpsertReplicas, OneThatFellBehindGoesOnFromTheFilesKeys) {
  cluster_.limit("B", 4);
  cluster_.append(linesOf(1, 10) + linesOf(1, 5));
  cluster_.awaitOffset("A", 15);
  cluster_.awaitOffset("B", 4);
  cluster_.endSegmentOn("A");
  cluster_.awaitOffset("B", 15);

  cluster_.limit("B", INT64_MAX);
  cluster_.append(linesOf(3, 12));
  awaitStoredCount("B", 25);
  EXPECT_EQ(valueOrFail(cluster_.totalsFrom("B")), Totals::upTo(12));
}

TEST_F(UpsertReplicas, OneThatReadOtherRowsAdoptsTheFileAndNeverOffersWhatFollowed) {
  // A row with no time gets each server's own, so the next is out of order on B alone.
  const int64_t between = cluster_.clock("A").nowMillis() + 1000;
  cluster_.clock("B").advance(std::chrono::seconds(2));
  cluster_.append("{\"id\":1}\n");
  for (const char* server : {"A", "B"}) cluster_.awaitOffset(server, 1);
  failCommits();
  cluster_.endSegmentOn("A");
  cluster_.awaitState("B", 1, ReplicaState::kConsuming);
  cluster_.append(fmt::format("{{\"id\":1,\"ts\":{}}}\n", between));
  for (const char* server : {"A", "B"}) cluster_.awaitOffset(server, 2);
  awaitStoredCount("B", 1);
  cluster_.endSegmentOn("B");
  ASSERT_EQ(cluster_.segment(1).record.stream.value().sealer, "B");

  cluster_.intercept([](const InstanceId& caller, std::string_view method, const auto& deliver) {
    return caller == "B" && method == "commitSegment" ? Status(ErrorCode::kUnavailable, "lost")
                                                      : deliver();
  });
  cluster_.awaitState("B", 0, ReplicaState::kOnline);
  cluster_.intercept(nullptr);
  for (const char* server : {"A", "B"}) {
    cluster_.awaitState(server, 1, ReplicaState::kOnline);
    awaitStoredCount(server, 2);
    EXPECT_EQ(valueOrFail(cluster_.totalsFrom(server)), Totals::upTo(1));
  }
}

TEST(UpsertConsumer, TakesEachMessageOnceWhereMergingSplitsItsBatch) {
  ReplicaCluster cluster({"A"}, 100'000, R"("upsertConfig": {"mode": "PARTIAL"},)");
  const HttpResponse reply = cluster.send("PUT", "/schemas/t", R"({"schemaName": "t",
    "primaryKeyColumns": ["id"],
    "dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"},
                            {"name": "text", "dataType": "STRING"}],
    "dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH",
                            "granularity": "1:MILLISECONDS"}]})");
  ASSERT_EQ(reply.status, 200) << reply.body;
  std::string lines =
      fmt::format(R"({{"id":1,"ts":1700000000000,"text":"{}"}})", std::string(100'000, 'x')) + "\n";
  for (int i = 1; i < 200; ++i) lines += linesOf(1, 1);
  cluster.append(lines);
  cluster.awaitOffset("A", 200);
  EXPECT_EQ(valueOrFail(cluster.totalsFrom("A", "skipUpsert=true")).count, 200);
  EXPECT_EQ(valueOrFail(cluster.totalsFrom("A")), Totals::upTo(1));
}

}  // namespace
}  // namespace gamay
