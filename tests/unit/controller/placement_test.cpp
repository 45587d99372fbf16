#include "controller/placement.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "controller/server_roster.h"
#include "unit/controller/paper_cluster.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Servers = std::vector<InstanceId>;

constexpr TableType kOffline = TableType::kOffline;
constexpr std::string_view kPartitioned = R"(
    "tableIndexConfig": {"segmentPartitionConfig": {"columnPartitionMap":
      {"k": {"functionName": "Modulo", "numPartitions": 4}}}})";

std::string grouped(std::string_view groups, std::string_view pools = "") {
  return fmt::format(R"({}, "instanceAssignmentConfigMap": {{"OFFLINE": {{
      "tagPoolConfig": {{{} "tag": "DefaultTenant_OFFLINE"}},
      "replicaGroupPartitionConfig": {{{}}}}}}})",
                     kPartitioned, pools, groups);
}

SegmentFile ofPartition(int32_t partition) {
  return {.partitions = {{.column = "k", .partitions = {partition}}}};
}

// The servers that hold each position, which for replica groups are the groups.
std::vector<std::set<InstanceId>> groupsOf(const PaperCluster& cluster) {
  std::vector<std::set<InstanceId>> groups;
  for (const auto& [name, segment] : cluster.table().segments) {
    const Servers& servers = segment->record.servers;
    groups.resize(std::max(groups.size(), servers.size()));
    for (size_t i = 0; i < servers.size(); ++i) groups[i].insert(servers[i]);
  }
  return groups;
}

Status check(const PaperCluster& cluster) {
  TableConfig config = cluster.table().definition->config;
  return catchFailure([&] { checkPlaceable(cluster.state, config); });
}

TEST(Placement, SpreadsCopiesEvenlyOverTheTenantsServers) {
  PaperCluster cluster(kOffline, "ABC", 2);
  cluster.addServer("X", {"other_OFFLINE"});
  cluster.addServer("Y", {"DefaultTenant_REALTIME"});
  cluster.upload(9);
  EXPECT_EQ(cluster.loads(), "A6 B6 C6");
  for (const auto& [name, segment] : cluster.table().segments) {
    EXPECT_THAT(segment->replicas, SizeIs(2));
  }
}

TEST(Placement, PassesOverServersThatAreDisabledDrainingOrDead) {
  PaperCluster cluster(kOffline, "ABCD", 1);
  cluster.node("A").is_enabled = false;
  cluster.node("B").is_draining = true;
  cluster.kill("C");
  cluster.upload(3);
  EXPECT_EQ(cluster.loads(), "D3");

  cluster.configure(3);
  EXPECT_THAT(cluster.serversOf(cluster.upload()), ElementsAre("D", "C"));
  cluster.kill("D");
  EXPECT_EQ(catchFailure([&] { cluster.upload(); }).code(), ErrorCode::kUnavailable);
}

TEST(Placement, GivesEachReplicaGroupOneCopyOfEverything) {
  PaperCluster cluster(kOffline, "ABCDE", 2, grouped(R"("replicaGroupBased": true,
      "numReplicaGroups": 2, "numInstancesPerReplicaGroup": 2)"));
  cluster.upload(8);
  EXPECT_THAT(groupsOf(cluster), ElementsAre(SizeIs(2), SizeIs(2)));
  ASSERT_THAT(cluster.table().assigned_counts, SizeIs(4));
  for (const auto& [server, count] : cluster.table().assigned_counts) EXPECT_EQ(count, 4);
}

TEST(Placement, KeepsEachReplicaGroupInItsPool) {
  PaperCluster cluster(kOffline, "", 2,
                       grouped(R"("replicaGroupBased": true)", R"("poolBased": true,)"));
  for (const char* id : {"A", "B", "C", "D", "E"}) cluster.addServer(id);
  EXPECT_THAT(check(cluster).message(), HasSubstr("no server is in a wanted pool"));
  for (const char* id : {"A", "C", "D"}) cluster.node(id).pools["DefaultTenant_OFFLINE"] = 7;
  cluster.node("B").pools["DefaultTenant_OFFLINE"] = 9;
  cluster.upload(6);
  EXPECT_THAT(groupsOf(cluster), ElementsAre(ElementsAre("A", "C", "D"), ElementsAre("B")));
}

TEST(Placement, KeepsAnUploadedPartitionTogetherWhenAServerJoins) {
  PaperCluster cluster(kOffline, "ABCD", 2, grouped(R"("replicaGroupBased": true,
      "partitionColumn": "k", "numPartitions": 4, "numInstancesPerPartition": 1)"));
  std::vector<Servers> homes;
  homes.reserve(4);
  for (int32_t p = 0; p < 4; ++p)
    homes.push_back(cluster.serversOf(cluster.upload(ofPartition(p))));
  EXPECT_EQ(cluster.loads(), "A2 B2 C2 D2");
  cluster.addServer("E");
  cluster.addServer("F");
  for (int32_t p = 4; p-- > 0;) {
    EXPECT_EQ(cluster.serversOf(cluster.upload(ofPartition(p))), homes[static_cast<size_t>(p)]);
  }

  // One partition of each group moves, with both its segments.
  cluster.startRebalance();
  cluster.settle();
  EXPECT_EQ(cluster.addition_count, 4);
  EXPECT_THAT(groupsOf(cluster), ElementsAre(SizeIs(3), SizeIs(3)));
  EXPECT_THAT(cluster.table().assigned_counts, SizeIs(6));
  for (int p = 0; p < 4; ++p) {
    EXPECT_EQ(cluster.serversOf(fmt::format("s{}", p)),
              cluster.serversOf(fmt::format("s{}", 7 - p)));
  }
}

TEST(Placement, LaysOutTablesAlikeIfTheirPartitionsReachEveryServer) {
  const auto count_layouts = [](std::string_view servers) {
    const PaperCluster cluster(kOffline, servers, 1, grouped(R"("replicaGroupBased": true,
        "partitionColumn": "k", "numPartitions": 4, "numInstancesPerPartition": 1)"));
    TableConfig config = cluster.table().definition->config;
    std::set<ServerLayout::Group> layouts;
    for (int table = 0; table < 10; ++table) {
      config.name = fmt::format("t{}", table);
      TableRecord record;
      placeTable(cluster.state, config, record);
      layouts.insert(record.layouts[0].groups[0]);
    }
    return layouts.size();
  };
  EXPECT_EQ(count_layouts("ABC"), 1);
  EXPECT_GT(count_layouts("ABCDEF"), 1);
}

TEST(Placement, UsesOnlyAsManyServersAsAskedFor) {
  PaperCluster cluster(kOffline, "ABCDE", 1, grouped(R"("numInstances": 2)"));
  cluster.upload(6);
  EXPECT_THAT(cluster.table().assigned_counts, SizeIs(2));
  cluster.addServer("F");
  cluster.startRebalance();
  cluster.settle();
  EXPECT_EQ(cluster.addition_count, 0);
}

TEST(Placement, CopiesADimensionTableToEveryServer) {
  PaperCluster cluster(kOffline, "ABC", 1, R"("isDimTable": true)");
  cluster.upload(2);
  EXPECT_EQ(cluster.loads(), "A2 B2 C2");
  cluster.node("A").is_draining = true;
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "B2 C2");
}

TEST(Placement, SpreadsPartitionsAndSendsUploadsToTheirs) {
  PaperCluster cluster(TableType::kRealtime, "ABC", 2, kPartitioned);
  cluster.openPartitions(2);
  cluster.openPartitions(6);
  EXPECT_EQ(cluster.loads(), "A4 B4 C4");
  for (int32_t partition = 0; partition < 4; ++partition) {
    EXPECT_EQ(cluster.serversOf(cluster.upload(ofPartition(partition))),
              cluster.serversOf(cluster.endSegment(partition)));
  }
}

TEST(Placement, PutsAnOldSegmentStraightIntoTheOldestTierThatTakesIt) {
  PaperCluster cluster(kOffline, "A", 1, R"("tierConfigs": [
      {"name": "warm", "segmentSelectorType": "time", "segmentAge": "7d", "serverTag": "w"},
      {"name": "cold", "segmentSelectorType": "time", "segmentAge": "30d", "serverTag": "c"},
      {"name": "pinned", "segmentSelectorType": "fixed", "segmentList": ["s3"], "serverTag": "p"}])");
  cluster.addServer("W", {"w"});
  cluster.addServer("C", {"c"});
  EXPECT_THAT(check(cluster).message(),
              HasSubstr("tierConfigs[2].serverTag: no server has the tag p"));
  cluster.addServer("P", {"p"});
  const auto upload = [&](int days) {
    const WallTime newest = cluster.conditions.now - std::chrono::days(days);
    return cluster.serversOf(cluster.upload({.time_max_ms = newest.time_since_epoch().count()}));
  };
  EXPECT_THAT(upload(1), ElementsAre("A"));
  EXPECT_THAT(upload(8), ElementsAre("W"));
  EXPECT_THAT(upload(31), ElementsAre("C"));
  EXPECT_THAT(upload(31), ElementsAre("P"));
  cluster.kill("C");
  EXPECT_THAT(upload(31), ElementsAre("A"));

  cluster.revive("C");
  cluster.conditions.now += std::chrono::days(7);
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "C2 P1 W2");
}

TEST(Placement, RefusesATenantThatHasNoNodeAndReportsOneThatIsTooSmall) {
  PaperCluster cluster(kOffline, "", 3, R"("tenants": {"server": "hot"})");
  EXPECT_THAT(check(cluster).message(), HasSubstr("tenants.server: no server has the tag hot_OFF"));
  cluster.addServer("A", {"hot_OFFLINE"});
  TableConfig config = cluster.table().definition->config;
  checkPlaceable(cluster.state, config);
  EXPECT_THAT(config.ignored.back().reason, HasSubstr("only 1 of 3 copies"));
  cluster.configure(1, R"("tenants": {"server": "hot", "broker": "edge"})");
  EXPECT_THAT(check(cluster).message(), HasSubstr("no broker has the tag edge_BROKER"));
}

TEST(AbsenceWatch, LosesAServerOnlyAfterAnUnbrokenGrace) {
  PaperCluster cluster(kOffline, "AB", 1);
  AbsenceWatch watch(10s);
  AbsenceWatch never(0s);
  const WallTime start = cluster.conditions.now;
  cluster.kill("A");
  EXPECT_THAT(watch.lostServers(cluster.state, start), IsEmpty());
  cluster.revive("A");
  EXPECT_THAT(watch.lostServers(cluster.state, start + 9s), IsEmpty());
  cluster.kill("A");
  EXPECT_THAT(watch.lostServers(cluster.state, start + 11s), IsEmpty());
  EXPECT_THAT(never.lostServers(cluster.state, start), IsEmpty());
  EXPECT_THAT(watch.lostServers(cluster.state, start + 21s), ElementsAre("A"));
  EXPECT_THAT(never.lostServers(cluster.state, start + 100h), IsEmpty());
}

}  // namespace
}  // namespace gamay
