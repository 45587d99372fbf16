// Routes real segments, and compares the rows of those kept with the rows of them all.
#include "query/scan_routing.h"

#include <gtest/gtest.h>

#include <future>

#include "cluster/segment_summary.h"
#include "common/value_text.h"
#include "exec/fragment.h"
#include "segment/table_spec.h"
#include "support/random_rows.h"
#include "support/segments.h"

namespace gamay {
namespace {

constexpr std::string_view kSchema = R"({"schemaName": "t",
  "dimensionFieldSpecs": [
    {"name": "id", "dataType": "INT"}, {"name": "tenant", "dataType": "INT"},
    {"name": "city", "dataType": "STRING"}, {"name": "price", "dataType": "DOUBLE"},
    {"name": "tags", "dataType": "LONG", "singleValueField": false}],
  "dateTimeFieldSpecs": [
    {"name": "ts", "dataType": "LONG", "format": "EPOCH|DAYS", "granularity": "DAYS"},
    {"name": "label", "dataType": "STRING", "format": "EPOCH|DAYS", "granularity": "DAYS"}]})";

constexpr int kSegments = 24;
constexpr int kValues = 40;

std::shared_ptr<TableDefinition> define(std::string_view time_column, int count, int seed = 0) {
  const std::string json = fmt::format(
      R"({{"tableName": "t", "tableType": "OFFLINE", "segmentsConfig": {{"timeColumnName": "{0}"}},
          "routing": {{"segmentPrunerTypes": ["time", "partition", "empty"]}},
          "tableIndexConfig": {{"nullHandlingEnabled": true, "noDictionaryColumns": ["tags", "price"],
            "segmentPartitionConfig": {{"columnPartitionMap": {{
              "tenant": {{"functionName": "Modulo", "numPartitions": {1}}},
              "city": {{"functionName": "Murmur3", "numPartitions": {1}, "functionConfig": {{"seed": {2}}}}},
              "price": {{"functionName": "HashCode", "numPartitions": {1}}},
              "tags": {{"functionName": "Murmur", "numPartitions": {1}}}}}}}}}}})",
      time_column, count, seed);
  return std::make_shared<TableDefinition>(
      TableDefinition{.name = "t_OFFLINE",
                      .config = valueOrFail(parseTableConfig(json)),
                      .schema = valueOrFail(parseSchema(kSchema))});
}

Value nthValue(Type type, int64_t number) {
  if (type.physical() == Physical::kText) return Value::of(type, std::to_string(number));
  if (type.physical() == Physical::kReal) return Value::of(type, static_cast<double>(number));
  return Value::of(type, number);
}

struct Rows final : Exchange {
  Flow send(Batch batch, const Waker& /*waker*/) override {
    for (std::string& row : describeRows(batch)) rows.insert(std::move(row));
    return Flow::kMore;
  }
  std::multiset<std::string> rows;
};

class ScanRoutingTest : public testing::Test {
 protected:
  int64_t pick(int64_t count) { return static_cast<int64_t>(random_() % count); }

  // Each column holds a few neighbouring values, and at times a null.
  Vector randomValues(const Field& field, size_t row_count) {
    Vector column(field.type);
    Vector& values = field.type.is_array ? column.mutableElements() : column;
    const int64_t first = pick(kValues);
    for (size_t row = 0; row < row_count; ++row) {
      const bool is_null = pick(25) == 0 && makes_nulls_;
      for (int64_t left = field.type.is_array && !is_null ? 1 + pick(2) : 1; left > 0; --left) {
        const int64_t number = field.name == "id" ? next_id_++ : first + pick(3);
        values.pushValue(is_null ? field.default_value : nthValue(field.type.element(), number));
      }
      if (field.type.is_array) column.pushArray();
      if (is_null) column.markLastNull();
    }
    return column;
  }

  // The segment is older than the table's last `lacking` columns.
  void addSegment(TableDefinition built_under, size_t row_count, size_t lacking = 0) {
    const TableDefinition described_under = built_under;
    std::vector<Field>& fields = built_under.schema.fields;
    fields.resize(fields.size() - lacking);
    Batch rows;
    rows.row_count = row_count;
    for (const Field& field : fields) rows.columns.push_back(randomValues(field, row_count));
    const SegmentSpec spec = segmentSpecFor(built_under.schema, built_under.config);
    const auto consuming = consumingSegmentOf(rows, spec);
    const auto sealed = valueOrFail(openBytes(sealToBytes(*consuming, row_count, spec).bytes));

    const std::string name = std::to_string(segments_.size());
    const InstanceId server = pick(2) == 0 ? "A" : "B";
    SegmentRecord record{name, SegmentPhase::kDurable, {server}};
    record.file = describeSegmentFile(name, sealed->info(), *sealed, described_under);
    EXPECT_EQ(record.file, describeSegmentFile(name, sealed->info(), *consuming, described_under));
    auto state = std::make_shared<SegmentState>(*decodeRecord<SegmentRecord>(encodeRecord(record)));
    state->replicas[server] = {ReplicaState::kOnline, name};
    table_.put(state);
    segments_[name] = sealed;
  }

  void publish(std::shared_ptr<const TableDefinition> definition) {
    table_.definition = std::move(definition);
    ClusterState state;
    state.tables["t_OFFLINE"] = std::make_shared<TableState>(table_);
    routing_ = RoutingSnapshot(state, routing_);
  }

  struct Answer {
    std::multiset<std::string> rows;
    uint64_t pruned_count = 0;
  };
  Answer ask(std::string_view filter, std::string_view options = "") {
    const std::string sql = fmt::format("SELECT id FROM t WHERE {} LIMIT 100000", filter);
    PlannedQuery query = valueOrFail(planQuery(sql, options, Dialect::kSingleStage, routing_));
    const TableScan scan = routeFragment(routing_.routeOf("t"), query, 1).scans.at(0);
    const std::vector<ServerLoad> loads(scan.table().servers().size(), {Standing::kAnswering});
    const std::vector<Share> shares = chooseReplicas(scan.demands(), loads, {}).shares;
    const auto routes = scan.routesOf(shares);
    std::vector<PinnedSegment> pinned;
    for (size_t i = 0; i < shares.size(); ++i) {
      EXPECT_FALSE(routes[i]->sealed_segments.empty());
      for (const std::string& name : routes[i]->sealed_segments) {
        EXPECT_TRUE(
            table_.findSegment(name)->isAssignedTo(scan.table().servers()[shares[i].server]));
        pinned.push_back(PinnedSegment::whole(segments_.at(name)));
      }
    }
    EXPECT_EQ(pinned.size() + scan.prunedCount(), segments_.size());

    const auto context = std::make_shared<QueryContext>();
    context->parameters = query.parameters;
    context->memory = &memory_;
    context->accelerate = query.options.accelerate;
    const auto output = std::make_shared<Rows>();
    const auto outcome = std::make_shared<std::promise<Status>>();
    std::future<Status> finished = outcome->get_future();
    FragmentJob job{.plan = query.plan, .fragment = 1, .context = context, .outputs = {output}};
    job.segments[scan.node().id] = std::move(pinned);
    job.on_finished = [outcome](Status status, const FragmentStats&) {
      outcome->set_value(std::move(status));
    };
    startFragment(std::move(job), scheduler_);
    failIfError(finished.get());
    return {std::move(output->rows), scan.prunedCount()};
  }

  std::string randomTest() {
    const Field& field = table_.definition->schema.fields.at(1 + pick(6));
    const auto literal = [&]() -> std::string {
      const bool is_text = field.type.physical() == Physical::kText;
      if (pick(12) == 0 && is_text) return "'null'";
      if (pick(12) == 0 && field.type.physical() == Physical::kInteger)
        return formatValue(field.default_value);
      if (is_text) return fmt::format("'{}'", pick(kValues));
      return fmt::format("{}{}", pick(kValues), pick(12) == 0 ? ".5" : "");
    };
    const std::string_view maybe_not = pick(4) == 0 ? "NOT" : "";
    switch (pick(8)) {
      case 0:
        return fmt::format("{} IS {} NULL", field.name, maybe_not);
      case 1:
        return fmt::format("{} {} BETWEEN {} AND {}", field.name, maybe_not, literal(), literal());
      case 2:
      case 3:
        return fmt::format("{} {} IN ({}, {})", field.name, maybe_not, literal(), literal());
      default:
        return fmt::format("{} {} {}", field.name,
                           std::array{"=", "=", "=", "<>", "<", "<=", ">", ">="}.at(pick(8)),
                           literal());
    }
  }

  std::string randomFilter(int depth) {
    if (depth == 0) return randomTest();
    if (pick(4) == 0) return fmt::format("NOT ({})", randomFilter(depth - 1));
    const std::string left = randomFilter(depth - 1);
    const std::string right = randomFilter(depth - 1);
    return fmt::format("({} {} {})", left, pick(2) == 0 ? "AND" : "OR", right);
  }

  std::mt19937_64 random_{3};
  bool makes_nulls_ = true;
  int64_t next_id_ = 0;
  TableState table_;
  std::map<std::string, std::shared_ptr<const Segment>> segments_;
  RoutingSnapshot routing_;
  MemoryBudget memory_{size_t{256} << 20};
  Scheduler scheduler_{1};
};

TEST_F(ScanRoutingTest, PruningNeverChangesAnAnswer) {
  // Each segment is recorded under one of these, and each is the table's config in turn.
  const std::array configs = {define("ts", 7), define("label", 7), define("ts", 5),
                              define("ts", 7, 1)};
  for (int i = 0; i < kSegments; ++i) {
    addSegment(*configs.at(i % configs.size()), i == 0 ? 0 : 1 + pick(8), i % 7 == 6 ? 3 : 0);
  }
  int pruned_with_rows = 0;
  for (const auto& config : configs) {
    publish(config);
    for (int round = 0; round < 500; ++round) {
      const std::string filter = randomFilter(round % 4);
      const std::string options = fmt::format("enableNullHandling={}", pick(2) == 0);
      const Answer whole = ask(filter, options + ";accelerate=false");
      const Answer pruned = ask(filter, options);
      ASSERT_EQ(whole.pruned_count, 0);
      ASSERT_EQ(pruned.rows, whole.rows) << filter << " with " << options;
      if (pruned.pruned_count > 1 && !pruned.rows.empty()) ++pruned_with_rows;
    }
  }
  EXPECT_GT(pruned_with_rows, 200);
}

TEST_F(ScanRoutingTest, ReadsOnlyTheSegmentsThatMatchWhereRecordsTellThemApart) {
  makes_nulls_ = false;  // A record says nothing of a column of nulls, which a transform may fill.
  const auto config = define("ts", INT32_MAX);
  for (int i = 0; i < kSegments; ++i) addSegment(*config, 1);
  publish(config);
  for (const std::string_view filter :
       {"tenant = 20", "city IN ('3', '4', '30')", "price = 7", "tags = 12", "ts > 20", "ts <> 20",
        "NOT (ts BETWEEN 10 AND 30)", "ts < 9 OR tenant IN (1, 2, 3)", "NOT (ts < 9 OR ts > 30)"}) {
    const Answer answer = ask(filter);
    EXPECT_EQ(answer.pruned_count, kSegments - answer.rows.size()) << filter;
  }
}

TEST_F(ScanRoutingTest, PrunesByTimeAcrossManyBlocks) {
  const auto config = define("ts", 7);
  constexpr int64_t kCount = 5000;
  for (int64_t day = 0; day < kCount; ++day) {
    const Value time = Value::of(TypeId::kLong, day);
    SegmentRecord record{fmt::format("{:04}", day), SegmentPhase::kDurable, {"A"}};
    record.file = {.row_count = 1, .time_extremes = ColumnExtremes{columnIdFor("ts"), time, time}};
    table_.put(std::make_shared<SegmentState>(record));
  }
  publish(config);
  for (const auto& [filter, kept] :
       std::map<std::string, int64_t>{{"ts >= 4990", 10},
                                      {"ts IN (3, 2500, 9999)", 2},
                                      {"ts BETWEEN 500 AND 2999", 2500},
                                      {"NOT (ts BETWEEN 2 AND 4996)", 5},
                                      {"ts <> 1700", kCount - 1}}) {
    PlannedQuery query = valueOrFail(
        planQuery("SELECT id FROM t WHERE " + filter, "", Dialect::kSingleStage, routing_));
    EXPECT_EQ(routeFragment(routing_.routeOf("t"), query, 1).scans.at(0).prunedCount(),
              kCount - kept)
        << filter;
  }
}

TEST_F(ScanRoutingTest, AFilterOfVeryManyTestsIsStillAnswered) {
  const auto config = define("ts", 7);
  for (int i = 0; i < kSegments; ++i) addSegment(*config, 3);
  publish(config);
  std::string filter = "ts > 20";
  for (int i = 1; i <= 1500; ++i) filter = fmt::format("ts = -{} OR {}", i, filter);
  EXPECT_EQ(ask(filter).rows, ask("ts > 20", "accelerate=false").rows);
}

}  // namespace
}  // namespace gamay
