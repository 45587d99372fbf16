// Nothing acknowledged is lost, whichever disk operation fails, fills the disk or is the last.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "unit/server/test_cluster.h"

namespace gamay {
namespace {

using testing::AnyOf;

// Ids 1 to 7, in requests that end before, within and past segments of three rows.
constexpr std::array<std::pair<int64_t, int64_t>, 3> kRequests = {{{1, 2}, {3, 4}, {5, 7}}};

// Returns how many were acknowledged before one failed.
size_t sendRequests(TestCluster& cluster) {
  size_t acknowledged = 0;
  for (const auto& [first, last] : kRequests) {
    if (cluster.ingest(linesOf(first, last), std::to_string(first)).status != 200) break;
    ++acknowledged;
  }
  return acknowledged;
}

Totals totalsAfter(size_t requests) {
  return Totals::upTo(requests == 0 ? 0
                                    : kRequests[std::min(requests, kRequests.size()) - 1].second);
}

// The disk operations from the first request to the last swap and trim. Threads make it vary a
// little, so the sweeps below go somewhat past it.
uint64_t countOperations() {
  constexpr uint64_t kMargin = 4;
  TestCluster cluster;
  cluster.createLocalTable(3);
  const uint64_t before = cluster.files().operationCount();
  sendRequests(cluster);
  waitUntil("the trim", [&] { return cluster.logOffsets().earliest == StreamOffset{6}; });
  return cluster.files().operationCount() - before + kMargin;
}

TEST(DiskFaults, ThroughAPowerCutAtEveryStepOfIngestSealAndSwap) {
  const uint64_t operation_count = countOperations();
  ASSERT_GT(operation_count, 30);
  for (uint64_t cut = 0; cut <= operation_count; ++cut) {
    SCOPED_TRACE(fmt::format("cut after {} operations", cut));
    TestCluster cluster;
    ASSERT_EQ(cluster.createLocalTable(3).status, 200);
    const uint64_t last = cluster.files().operationCount() + cut;
    cluster.files().failFrom(cut);
    const size_t acknowledged = sendRequests(cluster);
    waitUntil("the cut", [&] {
      return cluster.files().operationCount() > last ||
             cluster.logOffsets().earliest == StreamOffset{6};
    });
    cluster.cutPower();

    cluster.start();
    EXPECT_THAT(valueOrFail(cluster.totals()),
                AnyOf(totalsAfter(acknowledged), totalsAfter(acknowledged + 1)));
    ASSERT_EQ(sendRequests(cluster), kRequests.size());
    expectRecovery(cluster);
    EXPECT_EQ(cluster.filesUnder(TestCluster::kDeepStore).size(), 3);
    EXPECT_EQ(cluster.filesUnder(TestCluster::kServerSegments).size(), 3);
  }
}

TEST(DiskFaults, ThroughOneFailedDiskOperationAtEveryStep) {
  const uint64_t operation_count = countOperations();
  for (uint64_t failure = 0; failure <= operation_count; ++failure) {
    SCOPED_TRACE(fmt::format("failure after {} operations", failure));
    TestCluster cluster;
    ASSERT_EQ(cluster.createLocalTable(3).status, 200);
    cluster.files().failOnce(failure);
    if (sendRequests(cluster) < kRequests.size()) {
      ASSERT_EQ(sendRequests(cluster), kRequests.size());
    }
    cluster.awaitSealed(2);
    cluster.files().stopFailing();
    cluster.cutPower();
    cluster.start();
    expectRecovery(cluster);
  }
}

// It has room again without a restart. What is written after a torn write must be readable too.
TEST(DiskFaults, ThroughADiskThatFillsAtEveryStep) {
  const uint64_t operation_count = countOperations();
  for (uint64_t room = 0; room <= operation_count; ++room) {
    SCOPED_TRACE(fmt::format("full after {} operations", room));
    TestCluster cluster;
    ASSERT_EQ(cluster.createLocalTable(3).status, 200);
    const uint64_t last = cluster.files().operationCount() + room;
    cluster.files().fillAfter(room);
    const size_t acknowledged = sendRequests(cluster);
    waitUntil("the disk to fill", [&] {
      return cluster.files().operationCount() > last ||
             cluster.logOffsets().earliest == StreamOffset{6};
    });
    // Rows that cannot get a segment yet wait in the log.
    const Totals seen = valueOrFail(cluster.totals());
    EXPECT_EQ(seen, Totals::upTo(std::min(seen.count, totalsAfter(acknowledged + 1).count)));

    cluster.files().stopFailing();
    waitUntil("the acknowledged rows", [&] {
      return valueOrFail(cluster.totals()).count >= totalsAfter(acknowledged).count;
    });
    ASSERT_EQ(sendRequests(cluster), kRequests.size());
    cluster.awaitSealed(2);
    cluster.cutPower();
    cluster.start();
    expectRecovery(cluster);
  }
}

TEST(DiskFaults, AnUploadIsWholeOrAbsentAfterAPowerCutAtEveryStep) {
  for (const char* second_name : {"first", "second"}) {
    const bool replaces = std::string_view(second_name) == "first";
    const std::string second = segmentOf(second_name, replaces ? 1 : 4, 5);
    bool is_acknowledged = false;
    for (uint64_t cut = 0; !is_acknowledged; ++cut) {
      SCOPED_TRACE(fmt::format("{}, cut after {} operations", second_name, cut));
      TestCluster cluster;
      ASSERT_EQ(cluster.createOfflineTable().status, 200);
      ASSERT_EQ(cluster.upload(segmentOf("first", 1, 3)).status, 200);
      cluster.files().failFrom(cut);
      is_acknowledged = cluster.upload(second).status == 200;
      cluster.cutPower();

      cluster.start();
      EXPECT_THAT(valueOrFail(cluster.totals()),
                  AnyOf(Totals::upTo(5), Totals::upTo(is_acknowledged ? 5 : 3)));
      EXPECT_EQ(cluster.segmentCount(SegmentPhase::kStaged), 0);
      EXPECT_EQ(cluster.filesUnder(TestCluster::kDeepStore).size(),
                cluster.table().segments.size());
    }
  }
}

// Puts ids 1 to 5, in two segments, in the place of the segment "old". True if that is
// acknowledged.
bool replaceOld(TestCluster& cluster) {
  const HttpResponse started =
      cluster.send({.method = "POST",
                    .path = "/segments/t/startReplaceSegments",
                    .query = {{"type", "OFFLINE"}},
                    .body = R"({"segmentsFrom": ["old"], "segmentsTo": ["a", "b"]})"});
  return started.status == 200 && cluster.upload(segmentOf("a", 1, 2)).status == 200 &&
         cluster.upload(segmentOf("b", 3, 5)).status == 200 &&
         cluster.send({.method = "POST",
                       .path = "/segments/t/endReplaceSegments",
                       .query = {{"type", "OFFLINE"},
                                 {"segmentLineageEntryId", cluster.table().swaps.begin()->first}}})
                 .status == 200;
}

TEST(DiskFaults, AReplacementIsWholeOrAbsentAfterAFaultAtEveryStep) {
  for (const auto strike :
       {&FakeFileSystem::failFrom, &FakeFileSystem::failOnce, &FakeFileSystem::fillAfter}) {
    bool has_struck = true;
    for (uint64_t step = 0; has_struck; ++step) {
      SCOPED_TRACE(fmt::format("after {} operations", step));
      TestCluster cluster;
      ASSERT_EQ(cluster.createOfflineTable().status, 200);
      ASSERT_EQ(cluster.upload(segmentOf("old", 1, 3)).status, 200);
      const uint64_t last = cluster.files().operationCount() + step;
      (cluster.files().*strike)(step);
      const Result<bool> replaced = catchFailure([&] { return replaceOld(cluster); });
      const bool is_acknowledged = replaced.ok() && *replaced;
      has_struck = cluster.files().operationCount() > last;
      ASSERT_TRUE(has_struck || is_acknowledged);
      cluster.cutPower();

      cluster.start();
      EXPECT_THAT(valueOrFail(cluster.totals()),
                  AnyOf(Totals::upTo(5), Totals::upTo(is_acknowledged ? 5 : 3)));
    }
  }
}

}  // namespace
}  // namespace gamay
