#include "query/routing.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "query/scan_routing.h"
#include "unit/query/routing_testing.h"

namespace gamay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using enum SegmentPhase;

// For each segment that is read by name, and as "<partition>:<from>-<through>" for each tail, the
// servers that may be asked. A last resort has a "?".
std::map<std::string, std::string> describe(const TableRoute& route) {
  std::map<std::string, std::string> described;
  const TableScan scan(route);
  for (const Demand& demand : scan.demands()) {
    std::string servers;
    for (const Replica& replica : demand.replicas) {
      servers += route.servers()[replica.server] + (replica.is_last_resort ? "?" : "");
    }
    const auto asked = scan.routesOf(std::array{Share{0, {demand.lot}}}).at(0);
    for (const std::string& name : asked->sealed_segments) described[name] += servers;
    for (const PartitionTail& tail : asked->tails) {
      EXPECT_EQ(tail.from_offset, StreamOffset{tail.sequence});
      described[fmt::format("{}:{}-{}", tail.partition, tail.sequence, tail.through_sequence)] =
          servers;
    }
  }
  return described;
}

SegmentState unannounced(SegmentState segment) {
  segment.replicas.clear();
  return segment;
}

class RoutingTest : public testing::Test {
 protected:
  // Each route is made from the last.
  std::map<std::string, std::string> routed() {
    route_ = std::make_unique<TableRoute>(std::make_shared<const TableState>(table_), route_.get());
    return describe(*route_);
  }
  void setSwap(SwapState state) {
    table_.swaps["swap"] = std::make_shared<const StoredSwap>(SwapRecord{"swap", state});
  }

  TableState table_ = emptyTable("t", TableType::kRealtime);
  std::unique_ptr<TableRoute> route_;
};

TEST_F(RoutingTest, NamesServedSegmentsAndAsksForTheRestByOffset) {
  put(table_, streamSegment(3, 8, {"A"}, kDurable));
  put(table_, unannounced(streamSegment(3, 9, {"A"}, kDurable)));
  put(table_, unannounced(streamSegment(3, 10, {"A"}, kDurable)));
  put(table_, streamSegment(3, 11, {"A"}, kEnded));
  put(table_, unannounced(streamSegment(3, 12, {"A"}, kConsuming)));
  EXPECT_THAT(routed(), ElementsAre(Pair("3:9-12", "A"), Pair("3_8", "A")));

  put(table_, streamSegment(3, 10, {"A"}, kDurable));
  EXPECT_THAT(routed(), ElementsAre(Pair("3:11-12", "A"), Pair("3_10", "A"), Pair("3_8", "A"),
                                    Pair("3_9", "")));
}

TEST_F(RoutingTest, ASegmentThatIsDurableBeforeItsPredecessorIsReadOnlyThroughTheTail) {
  put(table_, streamSegment(0, 1, {"A"}, kEnded));
  put(table_, streamSegment(0, 2, {"A"}, kDurable));
  put(table_, streamSegment(0, 3, {"A"}, kConsuming));
  EXPECT_THAT(routed(), ElementsAre(Pair("0:1-3", "A")));
  put(table_, streamSegment(0, 1, {"A"}, kDurable));
  EXPECT_THAT(routed(), ElementsAre(Pair("0:3-3", "A"), Pair("0_1", "A"), Pair("0_2", "A")));
}

TEST_F(RoutingTest, ATailGoesByWhatEachOfItsServersLastAnnounced) {
  const std::vector<InstanceId> servers = {"A", "B", "C", "D", "E"};
  SegmentState ended = streamSegment(0, 1, servers, kEnded);
  SegmentState consuming = streamSegment(0, 2, servers, kConsuming);
  consuming.replicas.erase("A");
  consuming.replicas["B"].state = ReplicaState::kStalled;
  ended.replicas["C"].state = ReplicaState::kError;
  ended.replicas.erase("D");
  consuming.replicas.erase("D");
  consuming.replicas["unassigned"] = {ReplicaState::kConsuming};
  put(table_, ended);
  put(table_, consuming);
  EXPECT_THAT(routed(), ElementsAre(Pair("0:1-2", "AB?D?E")));
}

TEST_F(RoutingTest, ASegmentGoesToServersThatAreAssignedItAndServeItsNewestServedFile) {
  put(table_, servedSegment("staged", {"A"}, kStaged));
  SegmentState segment = servedSegment("s", {"A", "B", "C", "D"});
  segment.record.servers.pop_back();
  segment.replicas["C"].state = ReplicaState::kError;
  segment.record.file->name = "new";
  put(table_, segment);
  EXPECT_THAT(routed(), ElementsAre(Pair("s", "AB")));
  segment.replicas["B"].file = "new";
  put(table_, segment);
  EXPECT_THAT(routed(), ElementsAre(Pair("s", "B")));
}

TEST_F(RoutingTest, ASwapFlipsWithoutAChangeToItsSegments) {
  SegmentState from = servedSegment("from", {"A"});
  SegmentState to = servedSegment("to", {"B"});
  from.record.removed_by = to.record.added_by = "swap";
  put(table_, from);
  put(table_, to);
  setSwap(SwapState::kInProgress);
  EXPECT_THAT(routed(), ElementsAre(Pair("from", "A")));
  setSwap(SwapState::kCompleted);
  EXPECT_THAT(routed(), ElementsAre(Pair("to", "B")));
  setSwap(SwapState::kReverted);
  EXPECT_THAT(routed(), ElementsAre(Pair("from", "A")));
}

TEST_F(RoutingTest, ACommitRebuildsOneBlockOfALargeTable) {
  for (uint32_t i = 0; i < 20'000; ++i) put(table_, streamSegment(0, i, {"A", "B"}, kDurable));
  const TableRoute before(std::make_shared<const TableState>(table_), nullptr);
  put(table_, streamSegment(0, 20'000, {"A", "B"}, kDurable));
  const TableRoute after(std::make_shared<const TableState>(table_), &before);
  ASSERT_GT(after.blocks().size(), 20);
  const auto is_new = [&](const auto& block) {
    return std::ranges::count(before.blocks(), block) == 0;
  };
  EXPECT_EQ(std::ranges::count_if(after.blocks(), is_new), 1);
}

TEST_F(RoutingTest, ARouteMadeFromTheLastIsTheSameAsOneMadeAfresh) {
  std::mt19937 random(7);
  const auto pick = [&](uint32_t count) { return static_cast<uint32_t>(random() % count); };
  size_t blocks_max = 0;
  for (int round = 0; round < 60; ++round) {
    const auto partition = static_cast<int32_t>(pick(3));
    const uint32_t first = pick(1500);
    const bool erases = pick(4) == 0;
    for (uint32_t i = first, end = first + pick(round % 2 == 0 ? 1500 : 4); i < end; ++i) {
      const std::vector<InstanceId> servers = {std::to_string(pick(30)), std::to_string(round)};
      SegmentState segment = streamSegment(partition, i, servers, kDurable);
      if (pick(10) == 0) segment.replicas.clear();
      if (pick(500) == 0) segment.record.added_by = "swap";
      erases ? table_.erase(segment.record.name) : put(table_, segment);
    }
    if (pick(3) == 0) put(table_, streamSegment(partition, 1000 + pick(2000), {"0"}, kEnded));
    if (pick(5) == 0) setSwap(static_cast<SwapState>(pick(3)));
    ASSERT_EQ(routed(), describe(TableRoute(std::make_shared<const TableState>(table_), nullptr)));
    blocks_max = std::max(blocks_max, route_->blocks().size());
  }
  EXPECT_GT(blocks_max, 4);

  table_.segments = table_.unsealed = {};
  EXPECT_THAT(routed(), IsEmpty());
  put(table_, servedSegment("again", {"A"}));
  EXPECT_THAT(routed(), ElementsAre(Pair("again", "A")));
}

TEST(RoutingSnapshot, FindsNamesInAnyCaseAndKeepsWhatHasNotChanged) {
  ClusterState state = clusterOf({emptyTable("Sales", TableType::kOffline)});
  const RoutingSnapshot single(state, {});
  EXPECT_EQ(single.findTable("SALES")->name, "Sales");
  EXPECT_EQ(single.findTable("sales_offline")->name, "Sales_OFFLINE");
  EXPECT_EQ(single.findTable("sales_realtime"), nullptr);
  EXPECT_TRUE(single.routeOf("Sales").status.ok());

  state.tables.merge(clusterOf({emptyTable("Sales", TableType::kRealtime)}).tables);
  const RoutingSnapshot hybrid(state, single);
  EXPECT_THAT(hybrid.tableNames(), ElementsAre("Sales"));
  EXPECT_EQ(hybrid.routeOf("Sales").route, hybrid.routeOf("Sales_REALTIME").route);
  EXPECT_EQ(hybrid.routeOf("Sales_OFFLINE").route, single.routeOf("Sales_OFFLINE").route);
}

TEST(RoutingSnapshot, ABrokerRoutesOnlyItsTenantsTablesAndNoHalfOfAHybridAlone) {
  TableState offline = emptyTable("t", TableType::kOffline);
  TableDefinition definition = *offline.definition;
  definition.config.broker_tenant = "reports";
  offline.definition = std::make_shared<const TableDefinition>(definition);
  const ClusterState state = clusterOf({offline, emptyTable("t", TableType::kRealtime)});

  NodeRecord broker{.id = "Broker_a", .tags = {"DefaultTenant_BROKER"}};
  const RoutingSnapshot before(state, {}, &broker);
  EXPECT_TRUE(before.routeOf("t_REALTIME").status.ok());
  EXPECT_THAT(before.routeOf("t").status.message(), HasSubstr("reports_BROKER"));
  broker.tags.emplace_back("reports_BROKER");
  EXPECT_TRUE(RoutingSnapshot(state, before, &broker).routeOf("t").status.ok());
  EXPECT_TRUE(RoutingSnapshot(state, before).routeOf("t").status.ok());
}

class HybridTest : public RoutingTest {
 protected:
  HybridTest() { table_ = emptyTable("t", TableType::kOffline); }

  static SegmentState endingAtDay(const std::string& name, SegmentPhase phase, int64_t day) {
    SegmentState segment = servedSegment(name, {"A"}, phase);
    segment.record.file->time_max_ms = day * 86'400'000;
    return segment;
  }
  const NamedRoute& routeOf(std::string_view name) {
    snapshot_ = {clusterOf({table_, emptyTable("t", TableType::kRealtime)}), snapshot_};
    return snapshot_.routeOf(name);
  }

  RoutingSnapshot snapshot_;
};

TEST_F(HybridTest, TheBoundaryMovesOnlyForRowsThatAreServedAndVisible) {
  put(table_, endingAtDay("old", kDurable, 10));
  put(table_, endingAtDay("next", kStaged, 20));
  EXPECT_EQ(routeOf("t").offline->boundary->text(), "9");

  SegmentState next = endingAtDay("next", kDurable, 20);
  next.record.added_by = "swap";
  put(table_, next);
  setSwap(SwapState::kInProgress);
  EXPECT_EQ(routeOf("t").offline->boundary->text(), "9");
  EXPECT_EQ(latestTimeMs(table_), 10 * 86'400'000);
  setSwap(SwapState::kCompleted);
  EXPECT_EQ(routeOf("t").offline->boundary->text(), "19");

  next.replicas["A"].file = "the file that it replaces";
  put(table_, next);
  EXPECT_EQ(routeOf("t").status.code(), ErrorCode::kUnavailable);
  EXPECT_TRUE(routeOf("t_OFFLINE").status.ok());
}

TEST_F(HybridTest, OfflineRowsWithoutTimesAreNotLeftOutInSilence) {
  put(table_, servedSegment("timeless", {"A"}));
  EXPECT_THAT(routeOf("t").status.message(), HasSubstr("has no time boundary"));
  EXPECT_EQ(routeOf("t").status.code(), ErrorCode::kUnsupported);
}

}  // namespace
}  // namespace gamay
