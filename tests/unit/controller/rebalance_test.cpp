#include "controller/rebalance.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "controller/node_admin.h"
#include "unit/controller/paper_cluster.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

constexpr TableType kOffline = TableType::kOffline;
constexpr TableType kRealtime = TableType::kRealtime;

void runRebalance(PaperCluster& cluster, const RebalanceOptions& options = {}) {
  cluster.startRebalance(options);
  cluster.settle();
}

void setReplica(PaperCluster& cluster, const std::string& name, const InstanceId& server,
                const ReplicaRecord& replica) {
  SegmentState segment = *cluster.table().findSegment(name);
  segment.replicas[server] = replica;
  cluster.put(std::move(segment));
}

TEST(Rebalance, DropsTheOldCopyOnlyOnceTheNewOneIsServed) {
  PaperCluster cluster(kOffline, "A", 1);
  cluster.upload(2);
  cluster.addServer("B");
  cluster.startRebalance();
  EXPECT_EQ(cluster.rebalance().total, (MoveCounts{1, 1}));
  EXPECT_TRUE(cluster.step());
  EXPECT_THAT(cluster.serversOf("s0"), ElementsAre("B", "A"));
  for (const ReplicaRecord& replica :
       {ReplicaRecord{ReplicaState::kError, "s0"}, {ReplicaState::kOnline, "an older file"}}) {
    setReplica(cluster, "s0", "B", replica);
    EXPECT_FALSE(cluster.step());
    EXPECT_EQ(cluster.rebalance().state, RebalanceState::kInProgress);
  }
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "A1 B1");
  EXPECT_EQ(cluster.rebalance().state, RebalanceState::kDone);
  EXPECT_EQ(cluster.rebalance().remaining, MoveCounts());
}

TEST(Rebalance, KeepsToItsBatchAndAfterACancelEndsOnlyThat) {
  PaperCluster cluster(kOffline, "A", 1);
  cluster.upload(20);
  cluster.addServer("B");
  cluster.startRebalance({.loading_per_server_max = 3});
  EXPECT_TRUE(cluster.step());
  EXPECT_FALSE(cluster.step());
  EXPECT_EQ(cluster.loads(), "A20 B3");
  EXPECT_EQ(cluster.rebalance().message, "waiting for B to load 3 segments");
  EXPECT_EQ(cluster.rebalance().remaining, (MoveCounts{10, 10}));
  cluster.cancelRebalance();
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "A17 B3");
}

TEST(Rebalance, KeepsEachStepWithinACommit) {
  PaperCluster cluster(kOffline, "A", 1);
  cluster.upload(8000);
  cluster.addServer("B");
  cluster.startRebalance({.loading_per_server_max = 100'000});
  const MoveStep step = onMoveTick(cluster.state, cluster.table(), cluster.conditions);
  EXPECT_GT(step.writes.size(), 100);
  EXPECT_LE(step.writes.size(), 1000);
}

TEST(Rebalance, MakesTheCopiesOfARaisedReplication) {
  PaperCluster cluster(kOffline, "ABC", 1);
  cluster.upload(6);
  cluster.configure(2);
  EXPECT_FALSE(cluster.step());
  runRebalance(cluster);
  EXPECT_EQ(cluster.loads(), "A4 B4 C4");
  EXPECT_EQ(cluster.addition_count, 6);

  cluster.configure(4);
  runRebalance(cluster);
  EXPECT_EQ(cluster.loads(), "A6 B6 C6");
  EXPECT_EQ(cluster.rebalance().state, RebalanceState::kFailed);
  EXPECT_THAT(cluster.rebalance().message, HasSubstr("too few servers"));
}

TEST(Rebalance, MovesATableToItsNewTenant) {
  PaperCluster cluster(kOffline, "AB", 2);
  cluster.upload(3);
  for (const char* id : {"X", "Y", "Z"}) cluster.addServer(id, {"hot_OFFLINE"});
  cluster.configure(2, R"("tenants": {"server": "hot"})");
  EXPECT_FALSE(cluster.step());
  runRebalance(cluster);
  EXPECT_EQ(cluster.loads(), "X2 Y2 Z2");
}

TEST(Rebalance, InLowDiskModeDropsFirstButOnlyDownToTheMinimum) {
  for (const auto& [min, left] : std::map<int32_t, size_t>{{-1, 2}, {1, 1}, {3, 3}, {0, 0}}) {
    PaperCluster cluster(kOffline, "ABC", 3);
    cluster.upload();
    for (const char* id : {"X", "Y", "Z"}) cluster.addServer(id, {"hot_OFFLINE"});
    cluster.configure(3, R"("tenants": {"server": "hot"})");
    cluster.startRebalance({.drops_first = true, .serving_replicas_min = min});
    cluster.step();
    cluster.step();
    EXPECT_EQ(cluster.servingCount(*cluster.table().findSegment("s0")), left) << min;
    cluster.settle();
    EXPECT_EQ(cluster.loads(), "X1 Y1 Z1");
  }
}

TEST(Rebalance, FillsNoDiskPastItsThreshold) {
  PaperCluster cluster(kOffline, "A", 1);
  cluster.upload(20);
  cluster.addServer("B");
  DiskSpace& disk = cluster.conditions.disks["B"];
  disk = {.total_bytes = 10'000, .free_bytes = 1350};
  cluster.startRebalance();
  cluster.step();
  EXPECT_FALSE(cluster.step()) << "what is on its way counts as stored";
  disk.free_bytes -= 3 * PaperCluster::kSegmentBytes;
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "A17 B3");
  EXPECT_EQ(cluster.rebalance().state, RebalanceState::kFailed);
  EXPECT_EQ(cluster.rebalance().message, "too little disk is free on B");
}

TEST(Rebalance, WaitsForAServerThatDiedAndFailsOnceNothingHappens) {
  PaperCluster cluster(kOffline, "A", 1);
  cluster.upload(4);
  cluster.addServer("B");
  cluster.startRebalance({.loading_per_server_max = 1, .stall_timeout_ms = 60'000});
  cluster.step();
  cluster.kill("B");
  cluster.conditions.now += 59s;
  cluster.settle();
  EXPECT_THAT(cluster.rebalance().message, HasSubstr("waiting for B to return"));
  cluster.conditions.now += 61s;
  cluster.settle();
  EXPECT_EQ(cluster.rebalance().state, RebalanceState::kFailed);
  EXPECT_EQ(cluster.loads(), "A4 B1");

  cluster.conditions.lost_servers = {"B"};
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "A4");
}

TEST(Rebalance, MovesAPartitionWholeAndItsUnsealedSegmentsAsOne) {
  PaperCluster cluster(kRealtime, "A", 1);
  cluster.openPartitions(2);
  const std::string durable = cluster.endSegment(0);
  cluster.commit(durable);
  const std::string ended = cluster.endSegment(0);
  cluster.converge();
  cluster.addServer("B");
  runRebalance(cluster, {.includes_consuming = false});
  EXPECT_EQ(cluster.loads(), "A4");

  cluster.startRebalance();
  cluster.step();
  EXPECT_EQ(cluster.loads(), "A4 B3");
  const std::string later = cluster.endSegment(0);
  setReplica(cluster, later, "B", {.state = ReplicaState::kStalled, .is_catching_up = true});
  EXPECT_FALSE(cluster.step());
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "A1 B4");
  for (const std::string& name : {durable, ended, later}) {
    EXPECT_THAT(cluster.serversOf(name), ElementsAre("B"));
  }
}

TEST(Rebalance, LeavesEachConsumerOfAnUpsertPartitionAllItsSegments) {
  PaperCluster cluster(kRealtime, "A", 1, R"("upsertConfig": {})");
  cluster.openPartitions(2);
  const std::string first = cluster.endSegment(0);
  cluster.commit(first);
  const std::string second = cluster.endSegment(0);
  cluster.commit(second);
  cluster.converge();
  cluster.addServer("B");

  cluster.startRebalance({.loading_per_server_max = 1});
  while (cluster.step()) {
  }
  for (const std::string& name : {first, second}) {
    ASSERT_THAT(cluster.serversOf(name), ElementsAre("B", "A")) << "B waits for both";
    setReplica(
        cluster, name, "B",
        {ReplicaState::kOnline, cluster.table().findSegment(name)->record.file.value().name});
  }
  while (cluster.step()) {
  }
  EXPECT_EQ(cluster.loads(), "A4 B3") << "A answers until B has caught up";
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "A1 B3");
}

TEST(Upkeep, MovesSealedSegmentsToTheCompletedServers) {
  PaperCluster cluster(kRealtime, "A", 1,
                       R"("tenants": {"tagOverrideConfig": {"realtimeCompleted": "old_OFFLINE"}})");
  cluster.addServer("X", {"old_OFFLINE"});
  cluster.openPartitions(1);
  cluster.commit(cluster.endSegment(0));
  cluster.endSegment(0);
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "A2 X1");
}

TEST(Upkeep, EmptiesADrainingServerAndMovesNothingElse) {
  PaperCluster cluster(kOffline, "ABC", 2);
  cluster.upload(6);
  cluster.addServer("D");
  cluster.node("A").is_draining = true;
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "B4 C4 D4");
  EXPECT_EQ(cluster.addition_count, 4);
}

TEST(Upkeep, SaysAtOnceThatADrainWouldLeaveTooFewCopies) {
  PaperCluster cluster(kOffline, "A", 2);
  cluster.upload();
  cluster.addServer("B");
  const auto check = [&] {
    return catchFailure([&] { checkMayDrain(cluster.state, "A", cluster.conditions); }).code();
  };
  EXPECT_EQ(check(), ErrorCode::kConflict);
  cluster.addServer("C");
  EXPECT_EQ(check(), ErrorCode::kOk);
}

TEST(Upkeep, RemakesALostServersReplicasOnlyWhereThereIsRoom) {
  PaperCluster cluster(kRealtime, "AB", 2);
  cluster.openPartitions(2);
  cluster.commit(cluster.endSegment(1));
  cluster.addServer("X", {"other_REALTIME"});
  cluster.kill("A");
  cluster.conditions.lost_servers = {"A"};
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "A3 B3");
  EXPECT_THAT(cluster.shortfall, HasSubstr("too few servers with the tag DefaultTenant_REALTIME"));

  cluster.addServer("C");
  cluster.addServer("D");
  cluster.conditions.disks["C"].free_bytes = 0;
  cluster.conditions.lost_servers.clear();
  EXPECT_FALSE(cluster.step()) << "it is within its grace";
  cluster.conditions.lost_servers = {"A"};
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "B3 D3");
  EXPECT_EQ(cluster.shortfall, "");
}

TEST(Upkeep, LetsALostServerGoThoughAnotherReplicaIsDisabled) {
  PaperCluster cluster(kOffline, "AB", 2);
  cluster.upload();
  cluster.addServer("C");
  cluster.node("B").is_enabled = false;
  cluster.kill("A");
  cluster.conditions.lost_servers = {"A"};
  cluster.settle();
  EXPECT_EQ(cluster.loads(), "B1 C1");
}

// Seeded properties.

class Dice {
 public:
  explicit Dice(uint32_t seed) : random_(seed) {}
  // From `min` to `max`, both included.
  int roll(int min, int max) {
    return min + static_cast<int>(random_() % static_cast<uint32_t>(max - min + 1));
  }

 private:
  std::mt19937 random_;
};

std::string letters(int count) { return std::string("ABCDEFGHIJKL").substr(0, count); }

size_t spreadOf(const std::map<InstanceId, size_t>& counts, const std::string& servers) {
  std::vector<size_t> loads;
  for (const char server : servers) {
    loads.push_back(counts.contains({server}) ? counts.at({server}) : 0);
  }
  return std::ranges::max(loads) - std::ranges::min(loads);
}

// The fewest copies that any way of levelling must make.
size_t fewestMoves(const std::map<InstanceId, size_t>& counts, size_t server_count) {
  std::vector<size_t> loads;
  size_t total = 0;
  for (const auto& [server, count] : counts) {
    loads.push_back(count);
    total += count;
  }
  std::ranges::sort(loads, std::greater());
  size_t moves = 0;
  for (size_t i = 0; i < loads.size(); ++i) {
    const size_t share = (total + server_count - 1 - i) / server_count;
    moves += loads[i] - std::min(loads[i], share);
  }
  return moves;
}

TEST(RebalanceProperty, LevelsTheServersWithTheFewestMoves) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int replication = dice.roll(1, 3);
    int count = dice.roll(replication, 5);
    PaperCluster cluster(kOffline, letters(count), replication);
    // Servers that join while the table is loaded leave it uneven in many ways.
    for (int joins = dice.roll(1, 4); joins > 0; --joins) {
      cluster.upload(dice.roll(0, 25));
      cluster.addServer({letters(++count).back()});
    }
    const size_t fewest = fewestMoves(cluster.table().assigned_counts, count);
    runRebalance(cluster, {.loading_per_server_max = static_cast<uint32_t>(dice.roll(1, 20))});
    ASSERT_EQ(cluster.rebalance().state, RebalanceState::kDone);
    ASSERT_LE(spreadOf(cluster.table().assigned_counts, letters(count)), 1);
    ASSERT_EQ(cluster.rebalance().total.additions, fewest);
    ASSERT_EQ(cluster.addition_count, fewest);
  }
}

// Takes a step, and checks what must hold whatever else is going on.
void stepSafely(PaperCluster& cluster, size_t serving_min) {
  const TableState before = cluster.table();
  cluster.step();
  for (const auto& [name, segment] : cluster.table().segments) {
    const std::vector<InstanceId>& servers = segment->record.servers;
    ASSERT_THAT(std::set(servers.begin(), servers.end()), SizeIs(servers.size()));
    ASSERT_GE(cluster.servingCount(*segment),
              std::min(serving_min, cluster.servingCount(*before.findSegment(name))))
        << name;
  }
  for (const auto& [partition, chain] : cluster.table().unsealedPartitions()) {
    for (const SegmentState* segment : chain) {
      ASSERT_EQ(segment->record.servers, chain.back()->record.servers);
    }
  }
}

void sealOrEnd(PaperCluster& cluster, int32_t partition) {
  const SegmentChain chain = cluster.table().unsealedPartitions().at(partition);
  if (chain.size() > 2) {
    cluster.commit(std::string(chain.front()->record.name));
  } else if (const InstanceId first = chain.back()->record.servers.front();
             cluster.state.instances.contains(first)) {
    cluster.endSegment(partition);
  }
  // A replica that has a segment follows it into the next.
  for (const auto& [server, replica] :
       std::map(cluster.table().unsealedPartitions().at(partition).front()->replicas)) {
    cluster.converge(server);
  }
}

TEST(RebalanceProperty, KeepsTheMinimumServingThroughFaultsAndThenConverges) {
  constexpr std::string_view kGroups = R"("segmentAssignmentConfigMap": {
      "OFFLINE": {"segmentAssignmentStrategy": "replicaGroup"},
      "CONSUMING": {"segmentAssignmentStrategy": "replicaGroup"}})";
  constexpr int kPartitions = 5;
  for (uint32_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const bool is_realtime = seed % 2 == 0;
    const bool has_groups = seed % 3 == 0;
    const int replication = dice.roll(1, 3);
    int count = replication + dice.roll(1, 2);
    PaperCluster cluster(is_realtime ? kRealtime : kOffline, letters(count), replication,
                         has_groups ? kGroups : "");
    is_realtime ? cluster.openPartitions(kPartitions) : cluster.upload(dice.roll(1, 30));
    const RebalanceOptions options{
        .drops_first = dice.roll(0, 1) == 1,
        .serving_replicas_min = dice.roll(1, replication),
        .loading_per_server_max = static_cast<uint32_t>(dice.roll(1, 5))};
    cluster.startRebalance(options);
    for (int turn = 0; turn < 80; ++turn) {
      const InstanceId server = {letters(dice.roll(1, count)).back()};
      switch (dice.roll(0, 13)) {
        case 0:
          if (count < 8) cluster.addServer({letters(++count).back()});
          break;
        case 1:
          cluster.kill(server);
          if (dice.roll(0, 1) == 1) cluster.conditions.lost_servers.insert(server);
          break;
        case 2:
          cluster.revive(server);
          break;
        case 3:
          cluster.node("A").is_draining = true;
          break;
        case 4:
          dice.roll(0, 3) == 0 ? cluster.cancelRebalance() : cluster.startRebalance(options);
          break;
        case 5:
        case 6:
          if (is_realtime) sealOrEnd(cluster, dice.roll(0, kPartitions - 1));
          break;
        default:
          cluster.converge(server);
      }
      ASSERT_NO_FATAL_FAILURE(
          stepSafely(cluster, static_cast<size_t>(options.serving_replicas_min)));
    }

    for (const char server : letters(count)) cluster.revive({server});
    cluster.node("A").is_draining = true;
    runRebalance(cluster, options);
    ASSERT_EQ(cluster.rebalance().state, RebalanceState::kDone) << cluster.rebalance().message;
    ASSERT_FALSE(cluster.table().assigned_counts.contains("A"));
    std::map<InstanceId, size_t> loads;
    std::map<InstanceId, size_t> groups;
    const auto partitions = cluster.table().unsealedPartitions();
    for (const auto& [name, segment] : cluster.table().segments) {
      const SegmentRecord& record = segment->record;
      ASSERT_THAT(record.servers, SizeIs(replication));
      ASSERT_EQ(cluster.servingCount(*segment), replication);
      for (size_t i = 0; i < record.servers.size(); ++i) {
        if (!is_realtime || record.phase == SegmentPhase::kConsuming) ++loads[record.servers[i]];
        ASSERT_TRUE(!has_groups || groups.try_emplace(record.servers[i], i).first->second == i);
      }
      ASSERT_TRUE(!is_realtime ||
                  record.servers == partitions.at(record.stream->partition).back()->record.servers);
    }
    ASSERT_TRUE(has_groups || spreadOf(loads, letters(count).substr(1)) <= 1);
  }
}

}  // namespace
}  // namespace gamay
