#include "upsert/keyed_partition.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "unit/upsert/test_partition.h"

namespace gamay {
namespace {

using Rows = std::vector<TestRow>;

constexpr std::string_view kFull = R"("upsertConfig": {"mode": "FULL"})";

// Merging and comparing.

TEST(UpsertTest, ATieGoesToTheLaterRowEvenOnceSealingHasSortedThem) {
  TestPartition partition("k STRING, s STRING, ts LONG", R"("upsertConfig": {},
      "tableIndexConfig": {"sortedColumn": ["s"]})");
  TestReplica replica(partition);
  replica.add({R"(["a","z",5])", R"(["a","b",5])", R"(["a","m",4])"});
  const Rows expected = {R"(["a","b",5])"};
  EXPECT_EQ(replica.rows(), expected);
  replica.seal();
  EXPECT_EQ(replica.rows(), expected);
  replica.loseDisk();
  EXPECT_EQ(replica.rows(), expected);
  EXPECT_EQ(replica.rows(/*with_every_version=*/true).size(), 3U);
  replica.add({R"(["a","y",5])"});
  EXPECT_EQ(replica.rows(), Rows{R"(["a","y",5])"});
}

TEST(UpsertTest, EachStrategyMergesWithinABatchAndAcrossSegments) {
  const Rows rows = {R"(["a","o1","f1",1,0.5,"0.1",[2],["y","x"],null,3,"m",1])",
                     R"(["a",null,null,2,null,"0.2",[1,2],["x"],"first",9,"c",2])",
                     R"(["a","o3","f3",null,0.25,null,null,["w"],"second",4,"d",3])",
                     R"(["a",null,null,4,1.0,"1e3",[7],null,null,null,null,4])"};
  for (size_t sealed_count = 0; sealed_count <= rows.size(); ++sealed_count) {
    TestPartition partition(
        "k STRING, o STRING, f STRING, n INT, x DOUBLE, d BIG_DECIMAL, l INT[], u STRING[], "
        "i STRING, hi LONG, lo STRING, ts LONG",
        R"("upsertConfig": {"mode": "PARTIAL", "partialUpsertStrategies": {"f": "FORCE_OVERWRITE",
          "n": "INCREMENT", "x": "INCREMENT", "d": "INCREMENT", "l": "APPEND", "u": "UNION",
          "i": "IGNORE", "hi": "MAX", "lo": "MIN"}})");
    TestReplica replica(partition);
    const auto split = rows.begin() + static_cast<ptrdiff_t>(sealed_count);
    replica.add({rows.begin(), split});
    replica.seal();
    replica.add({split, rows.end()});
    EXPECT_EQ(replica.rows(),
              Rows{R"(["a","o3",null,7,1.75,"1000.3",[2,1,2,7],["w","x","y"],"first",9,"c",4])"});
  }
}

TEST(UpsertTest, ASumStopsAtTheEndOfItsTypeAndIsCounted) {
  TestPartition partition("k STRING, n INT, ts LONG", R"("upsertConfig": {"mode": "PARTIAL",
      "defaultPartialUpsertStrategy": "INCREMENT"})");
  TestReplica replica(partition);
  replica.add({R"(["a",2147483640,1])", R"(["a",100,2])"});
  EXPECT_EQ(replica.rows(), Rows{R"(["a",2147483647,2])"});
  EXPECT_EQ(replica.overflowCount(), 1U);
}

TEST(UpsertTest, ABatchThatMergingWouldInflateIsTakenInParts) {
  TestPartition partition("k STRING, l INT[], ts LONG", R"("upsertConfig": {"mode": "PARTIAL",
      "defaultPartialUpsertStrategy": "APPEND", "dropOutOfOrderRecord": true})");
  TestReplica whole(partition);
  TestReplica in_parts(partition);
  in_parts.limitMergedBytes(10 * sizeof(int64_t));
  for (int i = 1; i <= 6; ++i) {
    partition.stream.push_back(fmt::format(R"(["a",[{0}],{0}])", i));
    partition.stream.emplace_back(R"(["a",[0],0])");
  }
  whole.read();
  in_parts.read();
  EXPECT_EQ(in_parts.declinedCount(), 1U);
  EXPECT_EQ(in_parts.rows(), Rows{R"(["a",[1,2,3,4,5,6],6])"});
  EXPECT_EQ(in_parts.rows(true), whole.rows(true));
  whole.seal();
  in_parts.end();
  EXPECT_TRUE(in_parts.follow());
}

TEST(UpsertTest, EachComparisonColumnOrdersTheRowsThatSetIt) {
  TestPartition partition("k STRING, v STRING, other STRING, ts LONG",
                          R"("upsertConfig": {"comparisonColumns": ["ts", "other"]})");
  TestReplica replica(partition);
  replica.add({R"(["a","1",null,10])", R"(["a","2","m",null])"});
  EXPECT_EQ(replica.rows(), Rows{R"(["a","2","m",10])"});
  replica.seal();
  replica.loseDisk();
  replica.add({R"(["a","late",null,9])", R"(["a","late","l",null])", R"(["a","late","z",9])"});
  EXPECT_EQ(replica.rows(), Rows{R"(["a","2","m",10])"});
  replica.add({R"(["a","3",null,10])"});
  EXPECT_EQ(replica.rows(), Rows{R"(["a","3","m",10])"});
}

TEST(UpsertTest, KeysThatOnlyLookAlikeStayApart) {
  TestPartition partition("a STRING, b STRING, x DOUBLE, ts LONG", kFull, R"(["a", "b", "x"])");
  TestReplica replica(partition);
  const std::string long_text(300, 'x');
  const auto rows_at = [&](int ts) {
    Rows rows = {fmt::format(R"(["ab","c",1.0,{}])", ts),
                 fmt::format(R"(["a","bc",1.0,{}])", ts),
                 fmt::format(R"(["a","bc",-1.0,{}])", ts),
                 fmt::format(R"(["","",1.0,{}])", ts),
                 fmt::format(R"(["{}","1",1.0,{}])", long_text, ts),
                 fmt::format(R"(["{}","2",1.0,{}])", long_text, ts)};
    std::ranges::sort(rows);
    return rows;
  };
  replica.add(rows_at(-1));
  replica.seal();
  replica.checkpoint();
  replica.add(rows_at(1));
  EXPECT_EQ(replica.rows(), rows_at(1));
}

TEST(UpsertTest, ARowOutOfOrderIsMarkedOrDropped) {
  TestPartition marking("k STRING, late BOOLEAN, ts LONG",
                        R"("upsertConfig": {"outOfOrderRecordColumn": "late"})");
  TestPartition dropping("k STRING, late BOOLEAN, ts LONG",
                         R"("upsertConfig": {"dropOutOfOrderRecord": true})");
  TestReplica marker(marking);
  TestReplica dropper(dropping);
  for (TestReplica* replica : {&marker, &dropper})
    replica->add({R"(["a",null,5])", R"(["a",0,4])"});
  EXPECT_EQ(marker.rows(true), (Rows{R"(["a",0,5])", R"(["a",1,4])"}));
  EXPECT_EQ(dropper.rows(true), Rows{R"(["a",null,5])"});
}

// Snapshots, files and checkpoints.

TEST(UpsertTest, ASnapshotDoesNotChange) {
  TestPartition partition("k STRING, ts LONG", kFull);
  TestReplica replica(partition);
  replica.add({R"(["a",1])", R"(["a",2])", R"(["b",1])"});
  replica.seal();
  replica.add({R"(["c",1])", R"(["c",2])"});
  const PartitionSnapshot before = replica.keys().snapshot(0, false).value();
  replica.add({R"(["a",3])", R"(["c",3])"});
  EXPECT_EQ(replica.rowsOf(before), (Rows{R"(["a",2])", R"(["b",1])", R"(["c",2])"}));
}

TEST(UpsertTest, ADeletedRowStaysDeletedOnceItsTombstoneIsCompactedAway) {
  TestPartition partition(
      "k STRING, gone BOOLEAN, ts LONG",
      R"("upsertConfig": {"deleteRecordColumn": "gone", "deletedKeysTTL": 10})");
  TestReplica replica(partition);
  replica.add({R"(["a",0,1])", R"(["b",0,1])"});
  replica.seal();
  replica.add({R"(["a",1,2])", R"(["c",0,100])"});
  replica.seal();
  EXPECT_EQ(partition.compact(1), 1U);
  replica.loseDisk();
  EXPECT_EQ(replica.rows(), (Rows{R"(["b",0,1])", R"(["c",0,100])"}));
}

TEST(UpsertTest, AReplicaWhoseRowsDifferAdoptsTheFileAndSealsNothingThatFollowed) {
  TestPartition partition("k STRING, ts LONG", kFull);
  TestReplica sealer(partition);
  TestReplica other(partition);
  partition.stream = {R"(["a",1])", R"(["b",1])", R"(["a",2])"};
  sealer.read(2);
  std::swap(partition.stream[0], partition.stream[1]);
  other.read(2);
  EXPECT_EQ(*other.end().lineage, Lineage::kSound);
  other.read(3);
  const EndedHistory following = other.end();
  EXPECT_EQ(*following.lineage, Lineage::kUnknown);

  sealer.seal();
  EXPECT_FALSE(other.follow());
  EXPECT_EQ(*following.lineage, Lineage::kVoid);
  other.read();
  EXPECT_EQ(other.rows(), (Rows{R"(["a",2])", R"(["b",1])"}));
}

TEST(UpsertTest, AReplicaThatMergedOtherValuesDoesNotHandThemOn) {
  TestPartition partition("k STRING, n INT, ts LONG", R"("upsertConfig": {"mode": "PARTIAL"})");
  TestReplica other(partition);
  partition.rules.strategies[1] = MergeStrategy::kIncrement;  // The other hears of it too late.
  TestReplica sealer(partition);
  sealer.add({R"(["a",1,1])", R"(["a",2,2])"});
  other.read();
  other.end();
  other.add({R"(["a",10,3])"});

  sealer.seal();
  other.follow();
  for (TestReplica* replica : {&sealer, &other}) {
    replica->read();
    EXPECT_EQ(replica->rows(), Rows{R"(["a",13,3])"});
  }
}

TEST(UpsertTest, AValueThatNoMergeUsesMayDifferBetweenReplicas) {
  TestPartition partition("k STRING, now LONG, ts LONG", R"("upsertConfig": {"mode": "PARTIAL"})");
  TestReplica sealer(partition);
  TestReplica other(partition);
  sealer.add({R"(["a",100,1])", R"(["a",101,2])"});
  partition.stream = {R"(["a",102,1])", R"(["a",103,2])"};
  other.read();
  sealer.seal();
  other.end();
  EXPECT_TRUE(other.follow());
  EXPECT_EQ(other.rows(), sealer.rows());
}

Rows keysFrom(int first, int count, int ts) {
  Rows rows;
  for (int key = first; key < first + count; ++key) rows.push_back(fmt::format("[{},{}]", key, ts));
  return rows;
}

TEST(UpsertTest, ARestartReadsNoKeyFromTheFilesThatItsCheckpointNames) {
  TestPartition partition("k LONG, ts LONG", kFull);
  TestReplica replica(partition);
  for (int segment = 0; segment < 3; ++segment) {
    replica.add(keysFrom(segment * 100, 100, 1));
    replica.seal();
  }
  replica.checkpoint();
  replica.add(keysFrom(0, 300, 2));

  replica.cutPower();
  replica.read();
  EXPECT_EQ(replica.keys().rebuiltRowCount(), 0U);
  EXPECT_EQ(replica.rows().size(), 300U);

  TestReplica peer(partition);
  peer.read();
  peer.seal();
  replica.cutPower();
  replica.checkpoint();
  EXPECT_EQ(replica.keys().rebuiltRowCount(), 300U) << "only the segment that it missed";
  replica.loseDisk();
  replica.checkpoint();
  EXPECT_EQ(replica.keys().rebuiltRowCount(), 600U);
}

TEST(UpsertTest, ACheckpointOfOtherSegmentsIsNotBelieved) {
  TestPartition partition("k LONG, ts LONG", kFull);
  TestReplica replica(partition);
  replica.add({"[1,9]", "[2,9]"});
  replica.seal();
  replica.checkpoint();

  // As after restoring a backup from before that segment, whose range is then read otherwise.
  partition.stream.clear();
  partition.starts = {0};
  partition.durable = {};
  TestReplica peer(partition);
  peer.add({"[2,1]", "[1,1]"});
  peer.seal();
  replica.cutPower();
  replica.add({"[1,2]"});
  EXPECT_EQ(replica.rows(), (Rows{"[1,2]", "[2,1]"}));
}

TEST(UpsertTest, ADamagedIndexIsBuiltAnew) {
  TestPartition partition("k LONG, ts LONG", kFull);
  TestReplica replica(partition);
  replica.add(keysFrom(0, 100, 1));
  replica.seal();
  replica.checkpoint();
  for (const std::string& name : valueOrFail(replica.files().list("/keys"))) {
    if (!name.ends_with(".sst")) continue;
    std::string bytes = valueOrFail(readFile(replica.files(), Path("/keys") / name));
    bytes[100] ^= 1;
    ASSERT_TRUE(writeAtomically(replica.files(), Path("/keys") / name, bytes).ok());
  }
  replica.cutPower();
  replica.add(keysFrom(0, 100, 2));
  EXPECT_EQ(replica.keys().rebuiltRowCount(), 100U);
  EXPECT_EQ(replica.rows().size(), 100U);
}

void expectNoKeyLostAtAnyStepOfACheckpoint(void (FakeFileSystem::*strike)(uint64_t)) {
  bool has_failed = true;
  for (uint64_t successes = 0; has_failed; ++successes) {
    TestPartition partition("k LONG, ts LONG", kFull);
    TestReplica replica(partition);
    replica.add(keysFrom(0, 10, 5));
    replica.seal();
    (replica.files().*strike)(successes);
    has_failed = !catchFailure([&] { replica.checkpoint(); }).ok();
    if (successes % 2 == 0) replica.cutPower();
    replica.files().stopFailing();
    replica.add(keysFrom(0, 10, 4));
    ASSERT_EQ(replica.rows(), keysFrom(0, 10, 5)) << successes;
    ASSERT_TRUE(has_failed || successes > 0);
  }
}

TEST(UpsertTest, ADiskThatFailsAtAnyStepOfACheckpointLosesNoKey) {
  expectNoKeyLostAtAnyStepOfACheckpoint(&FakeFileSystem::failFrom);
}

TEST(UpsertTest, ADiskThatFillsAtAnyStepOfACheckpointLosesNoKey) {
  expectNoKeyLostAtAnyStepOfACheckpoint(&FakeFileSystem::fillAfter);
}

TEST(UpsertTest, KeysThatOutgrowTheBudgetStayOnDisk) {
  constexpr int kSegmentKeys = 2000;
  constexpr int kKeys = 100'000;
  TestPartition partition("k LONG, ts LONG", kFull);
  TestReplica replica(partition, size_t{kKeys} * 8);
  for (int first = 0; first < kKeys; first += kSegmentKeys) {
    replica.add(keysFrom(first, kSegmentKeys, 1));
    replica.seal();
    replica.checkpoint();
  }
  replica.add(keysFrom(kKeys / 2, kSegmentKeys, 2));
  EXPECT_EQ(replica.rows().size(), size_t{kKeys});
}

// The model.

struct Event {
  int key = 0;
  std::optional<int> text;
  int amount = 0;
  bool is_delete = false;
  int ts = 0;

  TestRow row() const {
    return fmt::format(R"(["k{}",{},{},{},{}])", key,
                       text ? fmt::format(R"("s{}")", *text) : "null", amount, int{is_delete}, ts);
  }
};

// The rows that count after these events, by a plain map.
Rows modelRows(std::span<const Event> events, const TestPartition& partition) {
  const UpsertRules& rules = partition.rules;
  const bool is_dedup = rules.mode == UpsertMode::kDedup;
  Rows rows;
  std::map<int, Event> latest;
  int latest_ts = 0;
  const auto forget = [&](int now) {
    std::erase_if(latest, [&](const auto& entry) {
      const Event& event = entry.second;
      const auto outlives = [&](double lifetime) {
        return lifetime > 0 && event.ts < now - lifetime;
      };
      const bool is_tombstone = event.is_delete && !is_dedup;
      if (is_tombstone)
        return outlives(rules.lifetimes.any_key) || outlives(rules.lifetimes.deleted_key);
      if (outlives(rules.lifetimes.any_key)) rows.push_back(event.row());
      return outlives(rules.lifetimes.any_key);
    });
  };
  for (size_t offset = 0; offset < events.size(); ++offset) {
    Event event = events[offset];
    if (is_dedup) {
      const auto known = latest.find(event.key);
      const double lifetime = rules.lifetimes.any_key;
      const int now = std::max(latest_ts, event.ts);
      if (known != latest.end() && (lifetime == 0 || known->second.ts >= now - lifetime)) continue;
      forget(now);
    } else if (std::ranges::count(partition.starts, offset) > 0) {
      forget(latest_ts);
    }
    if (const auto known = latest.find(event.key); known != latest.end()) {
      const Event& before = known->second;
      if (event.ts < before.ts) continue;
      if (rules.mode == UpsertMode::kPartial && !event.is_delete && !before.is_delete) {
        event.amount += before.amount;
        if (!event.text) event.text = before.text;
      }
    }
    latest[event.key] = event;
    latest_ts = std::max(latest_ts, event.ts);
  }
  for (const auto& [key, event] : latest) {
    if (is_dedup || !event.is_delete) rows.push_back(event.row());
  }
  std::ranges::sort(rows);
  return rows;
}

class UpsertModelTest : public testing::TestWithParam<const char*> {};

TEST_P(UpsertModelTest, TwoReplicasMatchAPlainMap) {
  std::map<std::string, int> seen;
  for (uint32_t seed = 0; seed < 5; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](size_t end) { return static_cast<int>(random() % end); };
    TestPartition partition(
        "k STRING, s STRING, n LONG, gone BOOLEAN, ts LONG",
        fmt::format(R"({}, "tableIndexConfig": {{"sortedColumn": ["s"]}})", GetParam()));
    std::array<TestReplica, 2> replicas = {TestReplica(partition), TestReplica(partition)};
    std::vector<Event> events;

    for (int step = 0; step < 120; ++step) {
      for (int left = below(6); left > 0; --left) {
        events.push_back({below(15), below(3) == 0 ? std::nullopt : std::optional(below(50)),
                          below(10), below(6) == 0, (step / 2) + below(12)});
        partition.stream.push_back(events.back().row());
      }
      const int chosen = below(2);
      TestReplica& replica = replicas[chosen];
      TestReplica& peer = replicas[1 - chosen];
      replica.read(replica.position() + below(events.size() - replica.position() + 1));

      const int action = below(12);
      if (action < 3 && replica.position() > partition.starts.back()) {
        const size_t end = replica.position();
        if (peer.position() < end && below(2) == 0) peer.read(end);
        ++seen[peer.position() < end ? "behind" : peer.position() > end ? "past the end" : "level"];
        const bool has_its_rows = peer.position() >= end;
        replica.seal();
        if (has_its_rows) peer.end();
        ASSERT_EQ(peer.follow(), has_its_rows);
      } else if (action == 3) {
        replica.cutPower();
      } else if (action == 4) {
        replica.loseDisk();
      } else if (action == 5) {
        replica.checkpoint();
      } else if (action < 9 && !partition.durable.files.empty() &&
                 partition.rules.mode != UpsertMode::kDedup) {
        const size_t file_count = partition.durable.files.size();
        if (partition.compact(below(file_count)) > 0) ++seen["compacted"];
        if (partition.durable.files.size() < file_count) ++seen["removed"];
        for (TestReplica& each : replicas) ASSERT_TRUE(each.follow());
      }

      for (const TestReplica& each : replicas) {
        ASSERT_EQ(each.rows(), modelRows(std::span(events).first(each.position()), partition))
            << "seed " << seed << ", step " << step;
      }
    }
  }
  const bool is_dedup = std::string_view(GetParam()).starts_with(R"("dedup)");
  EXPECT_EQ(seen.size(), is_dedup ? 3U : 5U) << "some case never came up";
}

INSTANTIATE_TEST_SUITE_P(
    Configs, UpsertModelTest,
    testing::Values(R"("upsertConfig": {"deleteRecordColumn": "gone"})",
                    R"("upsertConfig": {"deleteRecordColumn": "gone", "metadataTTL": 6,
                        "deletedKeysTTL": 3, "dropOutOfOrderRecord": true})",
                    R"("upsertConfig": {"mode": "PARTIAL", "deleteRecordColumn": "gone",
                        "deletedKeysTTL": 4, "partialUpsertStrategies": {"n": "INCREMENT"}})",
                    R"("dedupConfig": {})", R"("dedupConfig": {"metadataTTL": 6})"));

}  // namespace
}  // namespace gamay
