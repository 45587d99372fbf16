// Plans and runs tasks on tables in memory, with no queue between.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "cluster/segment_summary.h"
#include "common/value_text.h"
#include "expr/sketches/hyper_log_log.h"
#include "segment/remote_rows.h"
#include "storage/string_file.h"
#include "storage/temporary_directory.h"
#include "support/segments.h"
#include "tasks/row_copy.h"
#include "tasks/row_times.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t kHour = 3'600'000;
constexpr int64_t kDay = 24 * kHour;
constexpr const char* kMerge = "MergeRollupTask";
constexpr const char* kMove = "RealtimeToOfflineSegmentsTask";

constexpr std::string_view kSchema = R"({"schemaName": "t",
    "dimensionFieldSpecs": [{"name": "id", "dataType": "INT"},
                            {"name": "tags", "dataType": "STRING", "singleValueField": false}],
    "metricFieldSpecs": [{"name": "total", "dataType": "INT"}, {"name": "peak", "dataType": "LONG"}],
    "dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "EPOCH|MILLISECONDS",
                            "granularity": "1:MILLISECONDS"}]})";

using Cell = std::optional<int64_t>;

struct Row {
  Cell id;
  std::vector<std::string> tags = {"x"};
  Cell total;
  Cell peak;
  Cell ts;

  friend auto operator<=>(const Row&, const Row&) = default;
};

class TaskTypesTest : public testing::Test, private TaskAttempt {
 protected:
  TaskTypesTest() { define(R"("nullHandlingEnabled": true)"); }

  void define(std::string_view index_config, std::string_view schema = kSchema,
              std::string_view batch_config = "{}") {
    schema_ = valueOrFail(parseSchema(schema));
    for (const TableType type : {TableType::kOffline, TableType::kRealtime}) {
      const TableConfig config = valueOrFail(parseTableConfig(fmt::format(
          R"({{"tableName": "t", "tableType": "{}", "segmentsConfig": {{"timeColumnName": "ts"}},
              "ingestionConfig": {{"batchIngestionConfig": {}}},
              "tableIndexConfig": {{"streamConfigs": {{"streamType": "local"}}, {}}}}})",
          tableTypeName(type), type == TableType::kOffline ? batch_config : "{}", index_config)));
      const auto table = std::make_shared<TableState>(std::make_shared<const TableDefinition>(
          static_cast<TableId>(type), config.nameWithType(), config, schema_));
      (type == TableType::kOffline ? offline_ : realtime_) = table.get();
      state_.tables[config.nameWithType()] = table;
    }
  }

  void dropRealtimeHalf() {
    state_.tables.erase("t_REALTIME");
    realtime_ = nullptr;
  }

  void add(TableState& table, const Batch& batch, bool is_moved = false) {
    const std::string name = fmt::format("in{}", files_.size());
    OutputWriter writer(*this, *table.definition);
    writer.append(batch.view());
    table.put(std::make_shared<const SegmentState>(SegmentRecord{.name = name,
                                                                 .phase = SegmentPhase::kDurable,
                                                                 .file = writer.store(name),
                                                                 .is_moved = is_moved}));
  }

  void add(TableState& table, const std::vector<Row>& rows, bool is_moved = false) {
    Batch batch(schema_.types());
    for (const Row& row : rows) {
      for (const auto& [column, cell] :
           {std::pair(0, row.id), {2, row.total}, {3, row.peak}, {4, row.ts}}) {
        batch.columns[column].push(
            cell.value_or(schema_.fields[column].default_value.as<int64_t>()));
        if (!cell) batch.columns[column].markLastNull();
      }
      for (const std::string& tag : row.tags) batch.columns[1].mutableElements().push(tag);
      batch.columns[1].pushArray();
    }
    batch.row_count = rows.size();
    add(table, batch, is_moved);
  }

  // Returns how many subtasks there were.
  size_t run(const char* type_name, TableState& table, std::string_view json) {
    const TaskType& type = *findTaskType(type_name);
    settings_.emplace(type, json);
    settings_->check(table.definition->config, schema_);
    table_ = &table;
    TaskPlanning planning{state_, table, settings_->node(), clock_.now()};
    planning.read_permissions = readPermissions();
    for (const auto& [name, segment] : table.segments)
      planning.free_segments.push_back(segment.get());
    const TaskPlan plan = type.plan(planning);
    for (const SubtaskPlan& subtask : plan.subtasks) {
      lease_.subtask = {.plan = subtask, .lease = lease_.subtask.lease + 1};
      const SubtaskOutcome outcome = type.run(*this);
      for (const std::string& name : outcome.removed) table.erase(name);
      for (const NewSegment& added : outcome.added) {
        (added.table == offline_->definition->id ? offline_ : realtime_)
            ->put(
                std::make_shared<const SegmentState>(SegmentRecord{.name = added.name,
                                                                   .phase = SegmentPhase::kDurable,
                                                                   .file = added.file,
                                                                   .is_moved = added.is_moved}));
      }
      for (SegmentRecord loaded : outcome.loaded) {
        loaded.phase = SegmentPhase::kDurable;
        table.put(std::make_shared<const SegmentState>(std::move(loaded)));
      }
      for (const NewFile& rewritten : outcome.rewritten) {
        table.put(std::make_shared<const SegmentState>(
            SegmentRecord{.name = rewritten.segment, .file = rewritten.file}));
      }
    }
    return plan.subtasks.size();
  }

  void runUntilDone(const char* type, TableState& table, std::string_view json) {
    for (int round = 0; run(type, table, json) > 0; ++round) ASSERT_LT(round, 10);
  }

  std::string errorOf(const char* type, TableState& table, std::string_view json) {
    return catchFailure([&] { run(type, table, json); }).message();
  }

  void forEachBatchOf(const TableState& table, const std::function<void(const BatchView&)>& visit) {
    RowReader reader(schema_);
    for (const auto& [name, segment] : table.segments) {
      const SealedSegment& sealed = *files_.at(segment->record.file->name);
      forEachBatch(sealed.rowCount(), [&](auto rows) { visit(reader.read(sealed, rows)); });
    }
  }

  std::multiset<Row> rowsOf(const TableState& table) {
    std::multiset<Row> rows;
    forEachBatchOf(table, [&](const BatchView& batch) {
      for (size_t i = 0; i < batch.rows.size; ++i) {
        const auto cell = [&](size_t column) {
          const Vector& values = *batch.columns[column];
          return values.isNull(i) ? Cell() : Cell(values.at<int64_t>(i));
        };
        Row row{cell(0), {}, cell(2), cell(3), cell(4)};
        const Vector& tags = *batch.columns[1];
        for (uint32_t tag = tags.offsets()[i]; tag < tags.offsets()[i + 1]; ++tag) {
          row.tags.emplace_back(tags.elements().at<std::string_view>(tag));
        }
        rows.insert(row);
      }
    });
    return rows;
  }

  Schema schema_;
  TableState* offline_ = nullptr;
  TableState* realtime_ = nullptr;
  ManualClock clock_{WallTime(std::chrono::days(100))};
  std::unique_ptr<MemoryBudget> memory_ = std::make_unique<MemoryBudget>(size_t{1} << 30);

 private:
  const Lease& lease() const override { return lease_; }
  ConfigNode settings() const override { return settings_->node(); }
  const ClusterState& state() const override { return state_; }
  const TableState& table() const override { return *table_; }
  ClusterMember& member() const override { fail(ErrorCode::kInternal, "there is no cluster"); }
  const Clock& clock() const override { return clock_; }
  MemoryBudget& memory() const override { return *memory_; }
  ReadPermissions readPermissions() const override { return {.is_open = true}; }
  void checkLease() const override {}
  std::shared_ptr<const SealedSegment> openOf(const TableState& /*table*/,
                                              const TaskInput& input) override {
    return files_.at(input.file_name);
  }
  PinnedSegment openLake(const TableState& /*table*/, const SegmentState& /*segment*/) override {
    fail(ErrorCode::kUnsupported, "these tests have no lake");
  }
  FetchRequest requestFor(std::vector<ColumnId> columns) const override {
    return {.columns = std::move(columns)};
  }
  SegmentFile store(const TableDefinition& table, const WriteSegment& write) override {
    StringFile output;
    failIfError(write(output).status());
    const std::string name = fmt::format("file{}", files_.size());
    const auto& segment = files_[name] = valueOrFail(openBytes(output.take()));
    return describeSegmentFile(name, segment->info(), *segment, table);
  }

  ClusterState state_;
  std::map<std::string, std::shared_ptr<const SealedSegment>> files_;
  const TableState* table_ = nullptr;
  Lease lease_;
  std::optional<TaskSettings> settings_;
};

std::vector<Row> randomRows(std::mt19937& random, size_t count, int64_t id_count, int64_t days) {
  const std::vector<std::string> kTags[] = {{"a"}, {"a", "b"}, {"b", "a"}, {"ab"}};
  const auto cell = [&](int64_t end) { return random() % 8 == 0 ? Cell() : Cell(random() % end); };
  std::vector<Row> rows(count);
  for (Row& row : rows) {
    row = {cell(id_count), kTags[random() % 4], cell(3), cell(3), cell(days * 4)};
    if (row.ts) *row.ts *= 6 * kHour;
  }
  return rows;
}

// By whole days, summing `total` and keeping the greatest `peak`.
std::multiset<Row> rolledUp(const std::multiset<Row>& rows) {
  std::map<Row, Row> groups;
  for (const Row& row : rows) {
    const Row key{row.id, row.tags, {}, {}, row.ts ? Cell(*row.ts / kDay * kDay) : Cell()};
    Row& group = groups.try_emplace(key, key).first->second;
    if (row.total) group.total = group.total.value_or(0) + *row.total;
    group.peak = std::max(group.peak, row.peak);
  }
  std::multiset<Row> result;
  for (const auto& [key, group] : groups) result.insert(group);
  return result;
}

TEST_F(TaskTypesTest, MergesAgreeWithAPlainMap) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    define(R"("nullHandlingEnabled": true, "segmentPartitionConfig": {"columnPartitionMap":
              {"id": {"functionName": "Modulo", "numPartitions": 2}}})");
    dropRealtimeHalf();
    const std::string_view type = std::array{"concat", "rollup", "dedup"}[seed % 3];
    const std::string json = fmt::format(
        R"({{"a.bucketTimePeriod": "1d", "a.bufferTimePeriod": "1d", "a.mergeType": "{0}",
            "b.bucketTimePeriod": "4d", "b.bufferTimePeriod": "2d", "b.mergeType": "{0}",
            "b.maxNumRecordsPerSegment": 70, "peak.aggregationType": "max" {1}}})",
        type, type == "rollup" ? R"(, "a.roundBucketTimePeriod": "1d")" : "");
    std::multiset<Row> all;
    for (int late = 0; late < 3; ++late) {
      for (int segment = 0; segment < 3; ++segment) {
        const std::vector<Row> rows = randomRows(random, 1 + (random() % 300), 5, 6);
        all.insert(rows.begin(), rows.end());
        add(*offline_, rows);
      }
      runUntilDone(kMerge, *offline_, json);
    }
    const std::set<Row> distinct(all.begin(), all.end());
    if (type == "dedup") all = {distinct.begin(), distinct.end()};
    EXPECT_EQ(rowsOf(*offline_), type == "rollup" ? rolledUp(all) : all);
    for (const auto& [name, segment] : offline_->segments) {
      const SegmentFile& file = *segment->record.file;
      EXPECT_LE(file.row_count, 70);
      EXPECT_EQ(file.marks.at(kMerge), "b");
      EXPECT_EQ(*file.time_min_ms / (4 * kDay), *file.time_max_ms / (4 * kDay));
      if (!file.partitions.empty()) EXPECT_EQ(file.partitions[0].partitions.size(), 1);
    }
  }
}

TEST_F(TaskTypesTest, ABucketLargerThanMemoryIsRolledUpInShares) {
  std::mt19937 random(1);
  const std::vector<Row> rows = randomRows(random, 150'000, 20'000, 1);
  add(*offline_, rows);
  dropRealtimeHalf();
  memory_ = std::make_unique<MemoryBudget>(size_t{6} << 20);
  run(kMerge, *offline_, R"({"a.bucketTimePeriod": "1d", "a.bufferTimePeriod": "1d",
      "a.mergeType": "rollup", "a.roundBucketTimePeriod": "1d", "a.peak.aggregationType": "MAX"})");
  EXPECT_TRUE(rowsOf(*offline_) == rolledUp({rows.begin(), rows.end()}));
  EXPECT_EQ(memory_->usedBytes(), 0);
}

TEST_F(TaskTypesTest, AMoveTakesOnlyPastBucketsHoweverManyThereAre) {
  std::vector<Row> rows;
  rows.reserve(600);
  for (int64_t hour = 0; hour < 600; ++hour) rows.push_back({.ts = (100 * kDay) - (hour * kHour)});
  add(*realtime_, rows);
  const auto json = R"({"bucketTimePeriod": "1h", "bufferTimePeriod": "90m"})";
  EXPECT_EQ(run(kMove, *realtime_, json), 1);
  EXPECT_EQ(offline_->segments.size(), 250);
  runUntilDone(kMove, *realtime_, json);
  EXPECT_EQ(rowsOf(*realtime_), std::multiset(rows.begin(), rows.begin() + 3));
  EXPECT_EQ(rowsOf(*offline_), std::multiset(rows.begin() + 3, rows.end()));
  for (const auto& [name, segment] : offline_->segments) EXPECT_TRUE(segment->record.is_moved);
}

TEST_F(TaskTypesTest, NoPushedRowIsRoundedAcrossTheTimeBoundary) {
  const auto at = [](int64_t day, int64_t hour) {
    return Row{.ts = (day * kDay) + (hour * kHour)};
  };
  const auto json = R"({"a.bucketTimePeriod": "1d", "a.bufferTimePeriod": "1d",
                        "a.roundBucketTimePeriod": "1d"})";
  add(*offline_, {at(8, 18), at(9, 18), at(10, 12)});
  runUntilDone(kMerge, *offline_, json);
  EXPECT_THAT(rowsOf(*offline_), ElementsAre(at(8, 0), at(9, 18), at(10, 12)));
  add(*offline_, {at(11, 12)});
  runUntilDone(kMerge, *offline_, json);
  EXPECT_THAT(rowsOf(*offline_), ElementsAre(at(8, 0), at(9, 0), at(10, 12), at(11, 12)));
}

TEST_F(TaskTypesTest, MovedAndPushedRowsNeverShareASegment) {
  for (const bool is_moved : {true, false, true, false})
    add(*offline_, {{.id = is_moved, .ts = 5}}, is_moved);
  runUntilDone(kMerge, *offline_, R"({"a.bucketTimePeriod": "1d", "a.bufferTimePeriod": "1d"})");
  std::multiset<bool> kinds;
  for (const auto& [name, segment] : offline_->segments) kinds.insert(segment->record.is_moved);
  EXPECT_THAT(kinds, ElementsAre(false, true));
}

class WatchedFolderTest : public TaskTypesTest {
 protected:
  void write(const char* name, int id) {
    std::ofstream(folder_.path() / name) << "id,ts\n" << id << "," << 99 * kDay << "\n";
  }

  // How many subtasks there were, or the error.
  std::string watch(std::string_view keys = "") {
    const std::string json = fmt::format(R"({{"inputDirURI": "{}", "inputFormat": "csv" {}}})",
                                         folder_.path().string(), keys);
    const Result<size_t> count =
        catchFailure([&] { return run("SegmentGenerationAndPushTask", *offline_, json); });
    return count.ok() ? fmt::to_string(*count) : count.status().message();
  }

  const TemporaryDirectory folder_ = valueOrFail(TemporaryDirectory::create());
};

TEST_F(WatchedFolderTest, AFileDoesNotTakeTheNameOfAnotherThatIsStillThere) {
  const auto by_time = R"(, "segmentNameGenerator.configs.exclude.sequence.id": "true")";
  write("a.csv", 1);
  EXPECT_EQ(watch(by_time), "1");
  write("b.csv", 2);
  EXPECT_THAT(watch(by_time), testing::ContainsRegex("b.csv: .*would become .*a.csv"));
  EXPECT_THAT(rowsOf(*offline_), ElementsAre(testing::Field(&Row::id, 1)));
  std::filesystem::remove(folder_.path() / "a.csv");
  EXPECT_EQ(watch(by_time), "1");
  EXPECT_THAT(rowsOf(*offline_), ElementsAre(testing::Field(&Row::id, 2)));
}

TEST_F(WatchedFolderTest, AConsistentTableIsLoadedAgainWhenAFileGoes) {
  define(R"("nullHandlingEnabled": true)", kSchema,
         R"({"segmentIngestionType": "REFRESH", "consistentDataPush": true})");
  write("a.csv", 1);
  write("b.csv", 2);
  EXPECT_EQ(watch(), "1");
  EXPECT_EQ(watch(), "0");
  std::filesystem::remove(folder_.path() / "b.csv");
  EXPECT_EQ(watch(), "1");
  std::filesystem::remove(folder_.path() / "a.csv");
  EXPECT_EQ(watch(), "0");
}

constexpr std::string_view kRollup = R"({"mergeType": "rollup", "peak.aggregationType": "min"})";

TEST_F(TaskTypesTest, ASumThatDoesNotFitIsAnError) {
  add(*realtime_, {{.total = INT32_MAX, .ts = 1}, {.total = 1, .ts = 1}});
  EXPECT_THAT(errorOf(kMove, *realtime_, kRollup), HasSubstr("total overflows INT"));
  define(R"("nullHandlingEnabled": true)");
  add(*realtime_, {{.peak = INT64_MAX, .ts = 1}, {.peak = 1, .ts = 1}});
  EXPECT_THAT(errorOf(kMove, *realtime_, R"({"mergeType": "rollup"})"),
              HasSubstr("peak overflows LONG"));
}

TEST_F(TaskTypesTest, WhereQueriesSeeNoNullsTheRollupTakesTheDefault) {
  define(R"("nullHandlingEnabled": false)");
  add(*realtime_, {{.peak = 5, .ts = 1}, {.ts = 1}});
  run(kMove, *realtime_, kRollup);
  EXPECT_THAT(rowsOf(*offline_), ElementsAre(Row{.peak = 0, .ts = 1}));
}

TEST_F(TaskTypesTest, RollsUpEveryTypeOfMetric) {
  define(R"("nullHandlingEnabled": true)", R"({"schemaName": "t", "metricFieldSpecs": [
      {"name": "f", "dataType": "FLOAT"}, {"name": "b", "dataType": "BIG_DECIMAL"},
      {"name": "d", "dataType": "DECIMAL", "scale": 2}, {"name": "users", "dataType": "BYTES"}],
      "dateTimeFieldSpecs": [{"name": "ts", "dataType": "TIMESTAMP", "format": "TIMESTAMP",
                              "granularity": "1:MILLISECONDS"}]})");
  Batch batch(schema_.types());
  HyperLogLog both(HyperLogLog::Variant::kClassic, 12);
  for (const uint64_t hash : {uint64_t{3} << 60, uint64_t{9} << 60}) {
    for (size_t i = 0; i < 3; ++i) {
      batch.columns[i].pushValue(valueOrFail(parseValue(schema_.fields[i].type, "1.25")));
    }
    HyperLogLog one(HyperLogLog::Variant::kClassic, 12);
    one.add(hash);
    both.add(hash);
    batch.columns[3].push(one.serialize());
    batch.columns[4].push(int64_t{7});
    ++batch.row_count;
  }
  add(*realtime_, batch);
  EXPECT_THAT(errorOf(kMove, *realtime_, R"({"mergeType": "rollup"})"),
              HasSubstr("users.aggregationType: a BYTES metric needs"));
  run(kMove, *realtime_, R"({"mergeType": "rollup", "users.aggregationType": "distinctCountHLL"})");
  std::vector<std::string> sums;
  forEachBatchOf(*offline_, [&](const BatchView& rows) {
    for (size_t i = 0; i < 3; ++i) sums.push_back(formatValue(rows.columns[i]->valueAt(0)));
    EXPECT_EQ(rows.columns[3]->at<std::string_view>(0), both.serialize());
  });
  EXPECT_THAT(sums, ElementsAre("2.5", "2.5", "2.50"));
}

TEST(TimeRounder, KeepsTheDayOfADateInAnyZone) {
  const Field field{.type = TypeId::kString,
                    .format = valueOrFail(DateTimeFormat::parse(
                        "SIMPLE_DATE_FORMAT|yyyy-MM-dd HH|America/Los_Angeles"))};
  Vector times(field.type);
  for (const std::string_view time : {"2024-03-05 00", "2024-03-05 23", "soon"}) times.push(time);
  TimeRounder rounder(field, 24h);
  const Vector& rounded = rounder.round(times);
  EXPECT_EQ(rounded.at<std::string_view>(0), "2024-03-05 00");
  EXPECT_EQ(rounded.at<std::string_view>(1), "2024-03-05 00");
  EXPECT_EQ(rounded.at<std::string_view>(2), "soon");
}

TEST_F(TaskTypesTest, APurgeKeepsRowsForWhichItsPredicateIsNullAndIsNotRepeated) {
  add(*offline_, {{.id = 1}, {.id = 7}, {}});
  add(*offline_, std::vector<Row>{{.id = 2}});
  add(*offline_, std::vector<Row>{{.id = 9, .tags = {"a", "b"}}});
  EXPECT_EQ(run("PurgeTask", *offline_, R"({"predicate": "id < 5"})"), 3);
  EXPECT_THAT(rowsOf(*offline_),
              ElementsAre(Row{}, Row{.id = 7}, Row{.id = 9, .tags = {"a", "b"}}));
  clock_.advance(24h * 30);
  EXPECT_EQ(run("PurgeTask", *offline_, R"({"predicate": "id < 5"})"), 0);
  EXPECT_EQ(run("PurgeTask", *offline_, R"({"predicate": "tags = 'b' OR id IS NULL"})"), 3);
  EXPECT_THAT(rowsOf(*offline_), ElementsAre(Row{.id = 7}));

  const auto by_age = R"({"predicate": "now() > ts"})";
  EXPECT_EQ(run("PurgeTask", *offline_, by_age), 3);
  EXPECT_EQ(run("PurgeTask", *offline_, by_age), 0);
  clock_.advance(24h);
  EXPECT_EQ(run("PurgeTask", *offline_, by_age), 3);
}

TEST_F(TaskTypesTest, ASegmentThatAPurgeEmptiesCanStillExpire) {
  add(*offline_, std::vector<Row>{{.id = 1, .ts = 50 * kDay}});
  run("PurgeTask", *offline_, R"({"predicate": "id = 1"})");
  const SegmentFile& file = *offline_->findSegment("in0")->record.file;
  EXPECT_EQ(file.row_count, 0);
  EXPECT_EQ(file.time_max_ms, 50 * kDay);
}

TEST_F(TaskTypesTest, BadSettingsAreNamed) {
  const std::tuple<const char*, std::string_view, std::string_view> kCases[] = {
      {kMove, R"({"bucketTimePeriod": "1 day"})", "bucketTimePeriod: '1 day' is not a period"},
      {kMove, R"({"bucketTimePeriod": "0d"})", "cannot be zero"},
      {kMove, R"({"mergeType": "sum"})", "concat, rollup, dedup"},
      {kMove, R"({"mergeType": "rollup", "id.aggregationType": "max"})", "metricFieldSpecs"},
      {kMove, R"({"mergeType": "rollup", "total.aggregationType": "avg"})",
       "total.aggregationType"},
      {kMove, R"({"schedule": "* * * * *"})", "schedule: "},
      {kMove, R"({"tableMaxNumTasks": "0"})", "tableMaxNumTasks"},
      {kMerge, R"({"1d.bucketTimePeriod": "1d"})", "1d.bufferTimePeriod: this key is required"},
      {"PurgeTask", R"({"predicate": "name = 'x'"})", "name"},
      {"PurgeTask", R"({"predicate": "id + 1"})", "not true or false"},
      {"PurgeTask", "{}", "predicate: this key is required"},
  };
  for (const auto& [type, json, cause] : kCases) {
    EXPECT_THAT(errorOf(type, *realtime_, json), HasSubstr(cause)) << json;
  }
  EXPECT_THAT(errorOf(kMove, *offline_, "{}"), HasSubstr("REALTIME"));
}

TEST(TaskSettings, AStoredConfigOpensWhateverItsTasksHold) {
  for (const std::string_view task : {"5", R"({"taskTypeConfigsMap": {"PurgeTask": [1]}})"}) {
    const std::string json =
        fmt::format(R"({{"tableName": "t", "tableType": "OFFLINE", "task": {}}})", task);
    EXPECT_THAT(parseTableConfig(json).status().message(), HasSubstr("task"));
    EXPECT_TRUE(valueOrFail(parseStoredTableConfig(json)).task_settings.empty());
  }
}

}  // namespace
}  // namespace gamay
