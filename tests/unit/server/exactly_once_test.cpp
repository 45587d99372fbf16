// Every row is counted once, whichever call is lost and whenever the process ends.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cluster/folder_deep_store.h"
#include "segment/sealed_segment.h"
#include "unit/server/test_cluster.h"

namespace gamay {
namespace {

using testing::HasSubstr;

const Status kCutOff(ErrorCode::kUnavailable, "the connection broke");

enum class Fault : uint8_t { kLostRequest, kLostReply, kKilledBefore, kKilledAfter };

class CommitFault : public testing::TestWithParam<std::tuple<Fault, int>> {};

// Two segments make four calls: an end and a commit each.
TEST_P(CommitFault, LeavesSevenRowsAndAConsumer) {
  const auto [fault, faulty_call] = GetParam();
  const bool is_fatal = fault == Fault::kKilledBefore || fault == Fault::kKilledAfter;
  const bool is_delivered = fault == Fault::kLostReply || fault == Fault::kKilledAfter;
  std::atomic<int> calls = 0;
  std::atomic<bool> has_struck = false;
  TestCluster cluster({.serialize_rpc = true});
  ASSERT_EQ(cluster.createLocalTable(3).status, 200);
  cluster.intercept([&](std::string_view, const auto& deliver) {
    const int call = calls++;
    if (call < faulty_call || (call > faulty_call && !is_fatal)) return deliver();
    if (call == faulty_call && is_delivered) failIfError(deliver());
    has_struck = true;
    return kCutOff;
  });

  ASSERT_EQ(cluster.ingest(linesOf(1, 7)).status, 200);
  waitUntil("the fault", [&] { return has_struck.load(); });
  if (is_fatal) {
    cluster.stop();
    cluster.intercept(nullptr);
    cluster.start();
  }
  expectRecovery(cluster);
}

INSTANTIATE_TEST_SUITE_P(AtEachCall, CommitFault,
                         testing::Combine(testing::Values(Fault::kLostRequest, Fault::kLostReply,
                                                          Fault::kKilledBefore,
                                                          Fault::kKilledAfter),
                                          testing::Range(0, 4)));

class WithAndWithoutWire : public testing::TestWithParam<bool> {};

TEST_P(WithAndWithoutWire, QueriesSeeAWholePrefixOfTheStreamWhileSegmentsAreSwapped) {
  constexpr int64_t kRows = 600;
  TestCluster cluster({.serialize_rpc = GetParam()});
  ASSERT_EQ(cluster.createLocalTable(7).status, 200);
  std::atomic<int64_t> acknowledged = 0;
  const std::jthread writer([&] {
    for (int64_t last = 5; last <= kRows; last += 5) {
      EXPECT_THAT(cluster.ingest(linesOf(last - 4, last)).body, HasSubstr(R"("queryable":true)"));
      acknowledged = last;
    }
  });
  for (int64_t seen = 0; seen < kRows;) {
    const int64_t at_least = std::max(seen, acknowledged.load());
    const Totals totals = valueOrFail(cluster.totals());
    ASSERT_EQ(totals, Totals::upTo(totals.count));
    ASSERT_GE(totals.count, at_least);
    seen = totals.count;
  }
}

INSTANTIATE_TEST_SUITE_P(ExactlyOnce, WithAndWithoutWire, testing::Bool());

TEST(ExactlyOnce, AServerWhoseEndDiffersFromTheAgreedOneReadsTheRangeAgain) {
  for (const int64_t agreed_end : {2, 6}) {
    TestCluster cluster;
    ASSERT_EQ(cluster.createLocalTable(4).status, 200);
    const EndSegmentRequest other_replica{cluster.table().definition->id,
                                          cluster.consumer().segment, StreamOffset{agreed_end}};
    ASSERT_TRUE(cluster.controller().endSegment(other_replica).ok());

    ASSERT_EQ(cluster.ingest(linesOf(1, 7)).status, 200);
    cluster.awaitSealed(agreed_end == 2 ? 2 : 1);
    EXPECT_EQ(cluster.table().findSegment(other_replica.segment)->record.file.value().row_count,
              agreed_end);
    EXPECT_EQ(valueOrFail(cluster.totals()), Totals::upTo(7));
  }
}

TEST(ExactlyOnce, AnEndedSegmentKeepsItsLogAndIsRebuiltFromIt) {
  TestCluster cluster;
  ASSERT_EQ(cluster.createLocalTable(3).status, 200);
  cluster.failUploads(true);
  ASSERT_EQ(cluster.ingest(linesOf(1, 7)).status, 200);
  waitUntil("a visible reason", [&] { return !cluster.consumer().stall_reason.empty(); });
  EXPECT_THAT(cluster.consumer().stall_reason, HasSubstr("the deep store is down"));
  EXPECT_EQ(cluster.segmentCount(SegmentPhase::kEnded), 2);
  EXPECT_EQ(cluster.logOffsets().earliest, StreamOffset{0});

  cluster.cutPower();
  cluster.start();
  EXPECT_EQ(valueOrFail(cluster.totals()), Totals::upTo(7));

  cluster.failUploads(false);
  waitUntil("the trim", [&] { return cluster.logOffsets().earliest == StreamOffset{6}; });
  expectRecovery(cluster);
}

HttpResponse addColumnsToSchema(TestCluster& cluster, std::string_view specs) {
  return cluster.send("PUT", "/schemas/t",
                      fmt::format(R"({{"schemaName": "t",
    "dimensionFieldSpecs": [{{"name": "id", "dataType": "LONG"}}, {}],
    "dateTimeFieldSpecs": [{{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH",
                             "granularity": "1:MILLISECONDS"}}]}})",
                                  specs));
}

TEST(ExactlyOnce, ALineStaysAcceptedOrRejectedWhenItIsReadAgainUnderANewSchema) {
  TestCluster cluster;
  ASSERT_EQ(cluster.createLocalTable(100).status, 200);
  ASSERT_EQ(addColumnsToSchema(cluster, R"({"name": "s", "dataType": "STRING", "maxLength": 1,
                                           "maxLengthExceedStrategy": "ERROR"})")
                .status,
            200);
  cluster.failUploads(true);
  std::string lines = R"({"id": 1, "n": "no number"})";
  for (int bad = 0; bad < 30; ++bad) lines += "\n{\"id\": 99, \"s\": \"too long\"}";
  ASSERT_THAT(cluster.ingest(lines, "key").body, HasSubstr(R"("accepted":1,"rejected":30)"));

  ASSERT_EQ(addColumnsToSchema(cluster, R"({"name": "s", "dataType": "STRING"},
                                          {"name": "n", "dataType": "INT"})")
                .status,
            200);
  cluster.cutPower();
  cluster.start();
  EXPECT_EQ(valueOrFail(cluster.totals()), Totals::upTo(1));
  EXPECT_THAT(cluster.ingest(lines, "key").body, HasSubstr(R"("repeated":true)"));
  const Rejections rejections = cluster.consumer().rejections;
  EXPECT_EQ(rejections.count, 30);
  for (const auto& rejection : rejections.latest)
    EXPECT_THAT(rejection.cause, HasSubstr("maxLength"));
}

TEST(ExactlyOnce, ACommittedFileOverridesAServersOwnRows) {
  TestCluster cluster;
  ASSERT_EQ(cluster.createLocalTable(3).status, 200);
  const TableId table = cluster.table().definition->id;
  const std::string name = cluster.consumer().segment;
  cluster.failUploads(true);
  ASSERT_EQ(cluster.ingest(linesOf(11, 13) + linesOf(4, 4)).status, 200);

  const std::string bytes = segmentOf(name, 1, 3);
  const uint64_t checksum = valueOrFail(SealedSegment::open(bytes, nullptr))->info().checksum;
  const CommitSegmentRequest other_replica{table, name, {"theirs", bytes.size(), checksum, 3}};
  EXPECT_EQ(cluster.controller().commitSegment(other_replica).status().code(),
            ErrorCode::kNotFound);
  failIfError(
      FolderDeepStore(cluster.files(), TestCluster::kDeepStore).put(table, "theirs", bytes));
  ASSERT_TRUE(cluster.controller().commitSegment(other_replica).ok());

  cluster.awaitSealed(1);
  EXPECT_EQ(valueOrFail(cluster.totals()), Totals::upTo(4));
}

TEST(ExactlyOnce, AnIdempotencyKeyOutlivesSealingAndRestarts) {
  TestCluster cluster;
  ASSERT_EQ(cluster.createLocalTable(3).status, 200);
  EXPECT_THAT(cluster.ingest(linesOf(1, 3), "key").body, HasSubstr(R"("repeated":false)"));
  cluster.awaitSealed(1);
  cluster.cutPower();
  cluster.start();

  EXPECT_EQ(cluster.ingest(linesOf(1, 3), "key").body,
            R"({"accepted":3,"rejected":0,"errors":[],"repeated":true,"queryable":true})");
  EXPECT_EQ(cluster.ingest(linesOf(4, 5), "key").status, 409);
  EXPECT_EQ(valueOrFail(cluster.totals()), Totals::upTo(3));
}

}  // namespace
}  // namespace gamay
