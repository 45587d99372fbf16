// What the planner is told of tables, and the reads that each worker is then given.
#include "query/worker_choice.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "query/table_layout.h"
#include "unit/query/routing_testing.h"

namespace gamay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Servers = std::vector<InstanceId>;
using Spreads = std::vector<std::pair<std::string, Spread>>;

constexpr int32_t kPartitions = 4;

TableState partitionedTable(const std::string& name, int32_t partition_count = kPartitions) {
  TableState table = emptyTable(name, TableType::kOffline);
  TableDefinition definition = *table.definition;
  definition.id = TableId{std::hash<std::string>()(name)};
  const std::string json = fmt::format(
      R"({{"tableName": "t", "tableType": "OFFLINE", "tableIndexConfig": {{"segmentPartitionConfig":
        {{"columnPartitionMap": {{"id": {{"functionName": "Modulo", "numPartitions": {}}}}}}}}}}})",
      partition_count);
  definition.config.pruning = valueOrFail(parseTableConfig(json)).pruning;
  table.definition = std::make_shared<const TableDefinition>(std::move(definition));
  return table;
}

class WorkerChoiceTest : public testing::Test {
 protected:
  // A segment's name starts with its first partition.
  void add(const std::string& name, const Servers& servers,
           std::vector<int32_t> partitions = {0, 1}, uint32_t rows = 1) {
    if (!tables_.contains(name)) tables_.emplace(name, partitionedTable(name));
    TableState& table = tables_.at(name);
    const PartitionFunction& function =
        table.definition->config.pruning.partitioned_columns[0].function;
    SegmentState segment =
        servedSegment(fmt::format("{}_{}", partitions[0], table.segments.size()), servers);
    segment.record.file->row_count = rows;
    segment.record.file->partitions = {{"id", std::string(function.name()),
                                        function.partitionCount(), function.settingsChecksum(),
                                        std::move(partitions)}};
    put(table, std::move(segment));
  }

  TableLayout layout() {
    std::vector<TableState> tables;
    std::vector<std::string> names;
    for (const auto& [name, table] : tables_) {
      names.push_back(name);
      tables.push_back(table);
    }
    routing_.emplace(clusterOf(tables), RoutingSnapshot());
    replicas_.emplace(ServerPicker(*routing_, monitor_), Standing::kSilent, doubted_);
    return findLayout(*routing_, names, *replicas_);
  }

  // After layout(). The scans are numbered in this order.
  Result<WorkerChoice> choose(const Spreads& spreads, Placement placement = Placement::kWorkers) {
    Fragment fragment{.placement = placement, .root = {.operation = UnionNode()}};
    uint32_t id = 0;
    for (const auto& [table, spread] : spreads) {
      fragment.root.inputs.push_back({ScanNode{.table = table, .id = id++, .spread = spread}});
    }
    PlannedQuery query{std::make_shared<const Plan>(Plan{{std::move(fragment)}})};
    const std::vector<std::vector<TableScan>> scans = {routePlan(*routing_, query)[0].scans};
    return chooseWorkers(*query.plan, scans, *replicas_);
  }

  static Servers serversOf(const Result<WorkerChoice>& choice) {
    Servers servers;
    for (const WorkerShare& worker : (*choice).workers) servers.push_back(worker.server);
    std::ranges::sort(servers);
    return servers;
  }

  void expectExact(const Spreads& spreads, const WorkerChoice& choice) {
    std::map<std::pair<uint32_t, std::string>, size_t> read_counts;
    std::map<char, InstanceId> server_of_partition;
    for (const WorkerShare& worker : choice.workers) {
      for (const TableRead& read : worker.reads) {
        const auto& [table, spread] = spreads[read.scan];
        const bool is_relied_on = spread == Spread::kByPartition ||
                                  (spread == Spread::kWhole && choice.workers.size() > 1);
        EXPECT_EQ(read.checksums.size(), is_relied_on ? read.route->sealed_segments.size() : 0);
        for (const std::string& name : read.route->sealed_segments) {
          const SegmentState& segment = *tables_.at(table).findSegment(name);
          EXPECT_TRUE(segment.isAssignedTo(worker.server));
          ++read_counts[{read.scan, name}];
          if (spread != Spread::kByPartition) continue;
          EXPECT_EQ(segment.record.file->partitions[0].partitions.size(), 1);
          EXPECT_EQ(server_of_partition.emplace(name[0], worker.server).first->second,
                    worker.server);
        }
      }
    }
    for (uint32_t scan = 0; scan < spreads.size(); ++scan) {
      for (const auto& [name, segment] : tables_.at(spreads[scan].first).segments) {
        EXPECT_EQ((read_counts[{scan, name}]),
                  spreads[scan].second == Spread::kWhole ? choice.workers.size() : 1);
      }
    }
  }

  FakePeers peers_;
  ServerMonitor monitor_{peers_};
  std::set<InstanceId> doubted_;
  std::map<std::string, TableState> tables_;
  std::optional<RoutingSnapshot> routing_;
  std::optional<ReplicaMap> replicas_;
};

TEST_F(WorkerChoiceTest, AnyPlanForALayoutIsRoutedExactly) {
  std::mt19937 random(5);
  std::map<Spread, int> shared_counts;
  for (int round = 0; round < 800; ++round) {
    tables_.clear();
    for (const std::string name : {"a", "b", "c"}) {
      const size_t copies = 1 + (random() % 3);
      const uint32_t rows = random() % 2 == 0 ? 10 : 900'000;
      const bool is_placed_by_partition = random() % 4 > 0;
      for (size_t left = 1 + (random() % 6); left > 0; --left) {
        std::vector<int32_t> partitions = {static_cast<int32_t>(random() % kPartitions)};
        if (random() % 20 == 0) partitions.push_back(kPartitions - 1);
        Servers servers = {"A", "B", "C"};
        const size_t first = (is_placed_by_partition ? partitions[0] : random()) % 3;
        std::ranges::rotate(servers, servers.begin() + static_cast<ptrdiff_t>(first));
        servers.resize(copies);
        add(name, servers, partitions, rows);
      }
    }
    const TableLayout found = layout();
    Spreads spreads;
    for (int scan = 0; scan < 4; ++scan) {
      const size_t table = random() % 3;
      Spread spread = Spread::kAny;
      if (found.tables[table].is_on_every_worker && random() % 2 == 0) spread = Spread::kWhole;
      if (!found.tables[table].partitioning.empty() && random() % 2 == 0)
        spread = Spread::kByPartition;
      spreads.emplace_back(std::string(1, static_cast<char>('a' + table)), spread);
    }
    const Result<WorkerChoice> choice = choose(spreads);
    ASSERT_TRUE(choice.ok()) << round;
    expectExact(spreads, *choice);
    for (const auto& [table, spread] : spreads) shared_counts[spread] += choice->workers.size() > 1;
  }
  for (const Spread spread : {Spread::kAny, Spread::kByPartition, Spread::kWhole}) {
    EXPECT_GT(shared_counts[spread], 100);
  }
}

TEST_F(WorkerChoiceTest, SmallWorkStaysOnOneServerAndLargeWorkIsShared) {
  add("a", {"A", "B", "C"});
  add("b", {"B", "C"});
  add("b", {"C", "A"});
  EXPECT_EQ(layout().worker_count, 1);
  const Spreads whole = {{"a", Spread::kWhole}, {"b", Spread::kWhole}};
  EXPECT_THAT(serversOf(choose(whole, Placement::kFirstWorker)), ElementsAre("C"));

  for (int i = 0; i < 30; ++i) add("a", {"A", "B", "C"}, {0, 1}, 1'000'000);
  const TableLayout large = layout();
  EXPECT_EQ(large.worker_count, 3);
  EXPECT_TRUE(large.tables[0].is_on_every_worker);
  EXPECT_FALSE(large.tables[1].is_on_every_worker);
}

TEST_F(WorkerChoiceTest, APlanThatAssumesTooMuchIsRefused) {
  add("a", {"A"}, {0});
  add("a", {"B"}, {1});
  add("b", {"B"}, {0});
  add("c", {"A"}, {0, 1});
  const TableLayout found = layout();
  EXPECT_EQ(found.tables[0].partition_column, "id");
  EXPECT_EQ(found.tables[1].partition_column, "");
  EXPECT_EQ(found.tables[2].partition_column, "");
  for (const Spreads& spreads :
       {Spreads{{"a", Spread::kByPartition}, {"b", Spread::kByPartition}},
        Spreads{{"c", Spread::kByPartition}}, Spreads{{"a", Spread::kWhole}},
        Spreads{{"a", Spread::kAny}, {"b", Spread::kWhole}}}) {
    EXPECT_EQ(choose(spreads).status().code(), ErrorCode::kConflict);
  }
}

TEST_F(WorkerChoiceTest, OtherPartitionCountsAreOtherPartitionings) {
  tables_.emplace("b", partitionedTable("b", kPartitions + 1));
  for (const std::string name : {"a", "b"}) {
    add(name, {"A"}, {0});
    add(name, {"B"}, {1});
  }
  const TableLayout found = layout();
  EXPECT_NE(found.tables[0].partitioning, found.tables[1].partitioning);
}

TEST_F(WorkerChoiceTest, ATailIsReadOnOneServerByAllItsScans) {
  add("a", {"A"});
  add("a", {"B"});
  TableState& stream = tables_.emplace("s", emptyTable("s", TableType::kRealtime)).first->second;
  put(stream, streamSegment(0, 0, {"A", "B"}, SegmentPhase::kConsuming));
  EXPECT_FALSE(layout().tables[1].is_on_every_worker);
  EXPECT_EQ(choose({{"a", Spread::kAny}, {"s", Spread::kWhole}}).status().code(),
            ErrorCode::kConflict);

  const Result<WorkerChoice> choice =
      choose({{"s", Spread::kAny}, {"a", Spread::kAny}, {"s", Spread::kAny}});
  std::multiset<size_t> tail_counts;
  for (const WorkerShare& worker : choice->workers) {
    tail_counts.insert(std::ranges::count_if(
        worker.reads, [](const TableRead& read) { return !read.route->tails.empty(); }));
  }
  EXPECT_THAT(tail_counts, ElementsAre(0, 2));
}

TEST_F(WorkerChoiceTest, ADoubtedServerWorksOnlyIfNoOtherCan) {
  add("a", {"A", "B"});
  add("b", {"A"});
  doubted_ = {"A"};
  layout();
  EXPECT_THAT(serversOf(choose({{"a", Spread::kAny}})), ElementsAre("B"));
  EXPECT_THAT(serversOf(choose({{"b", Spread::kAny}})), ElementsAre("A"));
}

TEST_F(WorkerChoiceTest, RowsThatNobodyServesAreToldOfOnce) {
  add("a", {"A"});
  add("a", {"B"});
  peers_.running.erase("B");
  EXPECT_EQ(layout().worker_count, 1);
  const Result<WorkerChoice> choice =
      choose({{"a", Spread::kWhole}, {"a", Spread::kWhole}}, Placement::kFirstWorker);
  EXPECT_THAT(serversOf(choice), ElementsAre("A"));
  ASSERT_EQ(choice->shortfalls.size(), 1);
  EXPECT_THAT(choice->shortfalls[0].status.message(), HasSubstr("B is not running"));
}

}  // namespace
}  // namespace gamay
