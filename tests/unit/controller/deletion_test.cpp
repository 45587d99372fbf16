// Retention, bringing back what was deleted, and when a file may go.
#include "controller/deletion.h"

#include <gmock/gmock.h>

#include "cluster/metadata_paths.h"
#include "controller/batched_edits.h"
#include "controller/definitions.h"
#include "controller/retention.h"
#include "controller/segment_admin.h"
#include "controller/swap_admin.h"
#include "support/forwarding_deep_store.h"
#include "table/upsert_config.h"
#include "unit/controller/lifecycle_fixture.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kTwoDays = R"(, "retentionTimeUnit": "days", "retentionTimeValue": "2")";

using RetentionTest = LifecycleTest;

TEST_F(RetentionTest, DeletesByTheNewestRowButLetsANewSegmentStayForHours) {
  createTable(kTwoDays);
  SegmentRecord timeless = newSegment("timeless");
  timeless.file->time_max_ms.reset();
  SegmentRecord in_seconds = newSegment("in_seconds");
  *in_seconds.file->time_max_ms /= 1000;
  add({newSegment("old", days(3)), newSegment("young", days(1)), timeless, in_seconds});
  sweepAfter(5h);
  EXPECT_THAT(recoverable(), IsEmpty());
  sweepAfter(1h);
  EXPECT_EQ(recoverable(), Names{"old"});
  sweepAfter(18h);
  EXPECT_EQ(recoverable(), Names{"old"});
  sweepAfter(1ms);
  EXPECT_EQ(visible(), (Names{"timeless", "in_seconds"}));
}

TEST_F(RetentionTest, SparesEachPartitionsLastDurableSegmentAndASwapsInputs) {
  createTable(kTwoDays);
  std::vector<SegmentRecord> segments = {newSegment("input", days(9))};
  for (uint32_t sequence = 0; sequence < 4; ++sequence) {
    SegmentRecord& segment = segments.emplace_back(newSegment(fmt::to_string(sequence), days(9)));
    segment.stream = StreamRange{.sequence = sequence};
    if (sequence < 2) continue;
    segment.phase = sequence == 2 ? SegmentPhase::kEnded : SegmentPhase::kConsuming;
    segment.file.reset();
  }
  add(segments);
  startSwap(editor_, id_, {"swap", {"input"}, {"output"}}, clock_.now());
  EXPECT_EQ(applyRetention(editor_, id_, clock_.now(), Leniency::kStrict), 1);
  EXPECT_EQ(recoverable(), Names{"0"});
}

TEST_F(RetentionTest, AStreamsSegmentWithNoRowsIsAsOldAsItsRecord) {
  createTable(kTwoDays);
  std::vector<SegmentRecord> segments;
  for (uint32_t sequence = 0; sequence < 4; ++sequence) {
    SegmentRecord& segment = segments.emplace_back(newSegment(fmt::to_string(sequence)));
    segment.stream = StreamRange{.sequence = sequence};
    segment.file->row_count = 0;
    segment.file->time_max_ms.reset();
  }
  segments[0].created_ms -= std::chrono::milliseconds(days(3)).count();
  segments[3].phase = SegmentPhase::kConsuming;
  segments[3].file.reset();
  add(segments);
  EXPECT_EQ(applyRetention(editor_, id_, clock_.now(), Leniency::kStrict), 1);
  EXPECT_EQ(recoverable(), Names{"0"});
}

TEST_F(RetentionTest, AnUpsertSegmentWithNoRowsGoesInItsTurnAndHoldsBackNoOther) {
  createTable(kTwoDays);
  TableDefinition definition = *table().definition;
  definition.config.upsert = std::make_shared<const UpsertConfig>();
  std::vector<SegmentRecord> segments;
  for (uint32_t sequence = 0; sequence < 7; ++sequence) {
    SegmentRecord& segment =
        segments.emplace_back(newSegment(fmt::to_string(sequence), days(sequence == 3 ? 1 : 9)));
    segment.stream = StreamRange{.sequence = sequence};
    segment.created_ms -= std::chrono::milliseconds(days(9)).count();
    segment.file->row_count = sequence == 1 || sequence == 4 ? 0 : 1;
    if (segment.file->row_count == 0) segment.file->time_max_ms.reset();
  }
  segments.back().phase = SegmentPhase::kConsuming;
  segments.back().file.reset();
  add(segments);

  TableState upserts = table();
  upserts.definition = std::make_shared<const TableDefinition>(definition);
  Names expired;
  for (const SegmentState* segment : expiredSegments(upserts, clock_.now(), Leniency::kStrict)) {
    expired.insert(segment->record.name);
  }
  EXPECT_EQ(expired, (Names{"0", "1", "2"}));
}

TEST_F(RetentionTest, DeletesMoreThanOneCommitHolds) {
  createTable(kTwoDays);
  std::vector<SegmentRecord> segments;
  stores_files_ = false;
  segments.reserve(2000);
  for (int i = 0; i < 2000; ++i) segments.push_back(newSegment(fmt::format("{:0190}", i), days(3)));
  add(segments, /*is_served=*/false);
  EXPECT_EQ(applyRetention(editor_, id_, clock_.now(), Leniency::kStrict), 2000);
  EXPECT_EQ(recoverable().size(), 2000);
}

TEST(RetentionConfig, EachKeyIsHonouredReportedOrRefused) {
  const auto json = [](std::string_view keys) {
    return fmt::format(R"({{"tableName": "t", "tableType": "OFFLINE", "segmentsConfig": {{{}}}}})",
                       keys);
  };
  const std::string timed = fmt::format(R"("timeColumnName": "ts" {})", kTwoDays);
  const TableConfig honoured =
      valueOrFail(parseTableConfig(json(timed + R"(, "deletedSegmentsRetentionPeriod": "1d12h")")));
  EXPECT_EQ(honoured.retention.rows, days(2));
  EXPECT_EQ(honoured.retention.deleted, 36h);
  EXPECT_THAT(honoured.ignored, IsEmpty());

  for (const std::string& keys :
       {timed + R"(, "segmentPushType": "REFRESH")", std::string(kTwoDays.substr(1)),
        std::string(R"("timeColumnName": "ts", "retentionTimeValue": 2)"),
        std::string(
            R"("timeColumnName": "ts", "retentionTimeUnit": "DAYS", "retentionTimeValue": -1)")}) {
    const TableConfig config = valueOrFail(parseTableConfig(json(keys)));
    EXPECT_FALSE(config.retention.rows) << keys;
    EXPECT_THAT(config.ignored.at(0).reason, HasSubstr("rows are kept"));
  }
  for (const char* keys : {R"("retentionTimeUnit": "WEEKS", "retentionTimeValue": 1)",
                           R"("retentionTimeUnit": "DAYS", "retentionTimeValue": "a few")",
                           R"("deletedSegmentsRetentionPeriod": "7")"}) {
    EXPECT_THAT(parseTableConfig(json(keys)).status().message(), HasSubstr("etention"));
    EXPECT_TRUE(parseStoredTableConfig(json(keys)).ok());
  }
}

class DeletionTest : public LifecycleTest {
 protected:
  DeletionTest() { createTable(); }

  Result<std::vector<SegmentRecord>> choose(const std::vector<std::string>& names) {
    return catchFailure(
        [&] { return chooseSegmentsToRecover(*editor_.read(), table(), names, clock_.now()); });
  }
  std::string startRecovery(const SegmentRecord& segment, const std::string& swap) {
    editUntilDone(editor_, [&](const ClusterState& state, Transaction& transaction) {
      abandonEarlierRecovery(transaction, *state.findTable(id_), {&segment, 1}, clock_.now());
    });
    startSwap(editor_, id_, {swap}, clock_.now());
    return stage(segment, swap);
  }
  std::string end(const std::string& swap) {
    return edit([&](const ClusterState&, Transaction& transaction, const TableState& table) {
      completeSwap(transaction, table, swap, std::nullopt, clock_.now());
    });
  }
  std::string stage(SegmentRecord segment, const std::string& swap) {
    segment.added_by = swap;
    return edit([&](const ClusterState& state, Transaction& transaction, const TableState& table) {
      stageRecoveredSegment(state, transaction, table, segment);
    });
  }
  std::string recoverTable() {
    const auto decide = [&](const ClusterState& state, Transaction& transaction) {
      recoverTables(state, transaction, recoverableTables(state, clock_.now()), clock_.now());
    };
    return catchFailure([&] { editor_.edit(decide); }).message();
  }
};

TEST_F(DeletionTest, AFileStaysForItsPeriodAndNoLonger) {
  upload({"default", "brief", "at_once", "kept"});
  remove("default");
  remove("brief", 1h);
  remove("at_once", 0h);
  sweepAfter(0h);
  EXPECT_EQ(storedFiles(), (Names{"default", "brief", "kept"}));
  sweepAfter(days(7) - 1ms);
  EXPECT_EQ(recoverable(), Names{"default"});
  EXPECT_EQ(storedFiles(), (Names{"default", "kept"}));
  sweepAfter(1ms);
  EXPECT_EQ(storedFiles(), Names{"kept"});
  EXPECT_THAT(condemnedFiles(editor_.read()->lasting, id_), IsEmpty());
}

TEST_F(DeletionTest, ASegmentThatHasGoneLeavesNoNode) {
  const auto children = [&](const std::string& path) { return *member_->store().children(path); };
  upload({"gone", "kept"}, /*is_served=*/false);
  ASSERT_EQ(children(paths::segmentsOf(id_)).size(), 2);
  remove("gone", 0h);
  sweepAfter(0h);
  EXPECT_EQ(children(paths::segmentsOf(id_)).size(), 1);
  EXPECT_THAT(children(paths::deletedFilesOf(id_)), IsEmpty());
  upload({"gone"});
  EXPECT_EQ(visible(), (Names{"gone", "kept"}));
}

TEST_F(DeletionTest, AnOrphanAgesWhileTheLeadIsLost) {
  Janitor janitor(editor_, member_->store(), deep_store_, clock_, /*is_alone=*/false);
  newSegment("orphan");
  janitor.sweepNow();
  const MetadataOp expiry{MetadataOp::Kind::kRemove, paths::kLeader};
  failIfError(server_->store().commit({&expiry, 1}));
  clock_.advance(10min);
  janitor.sweepNow();
  EXPECT_EQ(storedFiles(), Names{"orphan"});
  failIfError(editor_.tryLead(Janitor::withdrawStagedSegments));
  janitor.sweepNow();
  EXPECT_THAT(storedFiles(), IsEmpty());
}

TEST_F(DeletionTest, BringsBackTheLastOfANameAndNeverOverAnother) {
  upload({"a"});
  remove("a");
  clock_.advance(1s);
  upload({"a"});
  const SegmentFile second = *table().findSegment("a")->record.file;
  EXPECT_THAT(choose({"a"}).status().message(), HasSubstr("another segment named a"));
  EXPECT_THAT(*choose({}), IsEmpty());
  remove("a");
  EXPECT_EQ(choose({})->at(0).file, second);
  EXPECT_EQ(choose({"absent"}).status().code(), ErrorCode::kNotFound);
}

TEST_F(DeletionTest, ARecoveryThatWasCutShortLosesNothingAndCanBeRepeated) {
  upload({"a"});
  remove("a");
  ASSERT_EQ(startRecovery(choose({})->at(0), "first"), "");
  ASSERT_EQ(startRecovery(choose({})->at(0), "second"), "");
  EXPECT_THAT(visible(), IsEmpty());
  sweepAfter(24h);
  sweepAfter(1h);
  EXPECT_THAT(recorded(), IsEmpty());
  EXPECT_EQ(choose({})->size(), 1);
  EXPECT_EQ(storedFiles(), Names{"a"});
}

TEST_F(DeletionTest, AnUploadDoesNotJoinARecoveryThatWasCutShort) {
  upload({"a"});
  remove("a");
  ASSERT_EQ(startRecovery(choose({})->at(0), "died"), "");
  EXPECT_THAT(catchFailure([&] { swapOfUpload(table(), "a"); }).message(),
              HasSubstr("being brought back"));
}

TEST_F(DeletionTest, ASegmentThatCameBackAndWasReplacedDoesNotComeBackAgain) {
  upload({"a"});
  remove("a");
  ASSERT_EQ(startRecovery(choose({})->at(0), "recovery"), "");
  ASSERT_EQ(end("recovery"), "");  // The leader dies before it forgets the deletion.
  startSwap(editor_, id_, {"merge", {"a"}, {"b"}}, clock_.now());
  upload({"b"});
  ASSERT_EQ(end("merge"), "");
  EXPECT_THAT(recoverable(), IsEmpty());
  EXPECT_THAT(*choose({}), IsEmpty());
}

TEST_F(DeletionTest, OfTwoRecoveriesAtOnceNeitherShowsOnlyAPart) {
  upload({"a", "b"});
  remove("a");
  remove("b");
  const std::vector<SegmentRecord> both = *choose({});
  startSwap(editor_, id_, {"rival"}, clock_.now());
  ASSERT_EQ(startRecovery(both[0], "first"), "");
  EXPECT_THAT(stage(both[0], "rival"), HasSubstr("overtaken"));

  ASSERT_EQ(startRecovery(both[0], "retry"), "");
  EXPECT_THAT(stage(both[1], "first"), HasSubstr("overtaken"));
  EXPECT_THAT(end("first"), HasSubstr("was reverted"));
  ASSERT_EQ(stage(both[1], "retry"), "");
  ASSERT_EQ(end("retry"), "");
  EXPECT_EQ(visible(), (Names{"a", "b"}));
}

TEST_F(DeletionTest, ADeletedTableComesBackWholeWithItsSchema) {
  upload({"a", "b"});
  remove("b");
  dropTable();
  editor_.edit([](const ClusterState& state, Transaction& transaction) {
    dropSchema(state, transaction, "t");
  });
  sweepAfter(days(6));
  ASSERT_EQ(recoverTable(), "");
  EXPECT_EQ(visible(), Names{"a"});
  EXPECT_EQ(recoverable(), Names{"b"});
  EXPECT_EQ(storedFiles(), (Names{"a", "b"}));
}

TEST_F(DeletionTest, ARecreatedNameInheritsNothingAndTheOldTableGoesInTime) {
  upload({"a", "b"});
  remove("b", days(30));
  const TableId old_id = id_;
  dropTable();
  createTable();
  EXPECT_THAT(recorded(), IsEmpty());
  EXPECT_THAT(recoverable(), IsEmpty());
  EXPECT_THAT(recoverTable(), HasSubstr("another table is named"));
  sweepAfter(days(7));
  EXPECT_THAT(*deep_store_.list(old_id), IsEmpty());
  const auto state = editor_.read();
  for (const auto& [path, node] : state->lasting) EXPECT_THAT(path, Not(HasSubstr(idText(old_id))));
}

// A leader that freezes just before one call to the deep store, while another takes over.
class StaleLeaderTest : public DeletionTest, public ForwardingDeepStore {
 protected:
  Result<std::vector<std::string>> list(TableId table) override {
    if (table == id_) freezeAt("list");
    return deep_store_.list(table);
  }
  Status remove(TableId table, const std::string& name) override {
    if (table == id_) freezeAt("remove");
    return deep_store_.remove(table, name);
  }
  Status removeTable(TableId table) override {
    freezeAt("removeTable");
    return deep_store_.removeTable(table);
  }

  // Returns the message of the successor's edit.
  std::string sweepFreezingAt(std::string_view call, ClusterEditor::Decide meanwhile) {
    call_ = call;
    meanwhile_ = std::move(meanwhile);
    const Janitor janitor(editor_, member_->store(), *this, clock_, true);
    return outcome_;
  }

  static ClusterEditor::Decide recording(DeepStore& deep_store, TableId id,
                                         const SegmentRecord& segment) {
    return [&deep_store, id, segment](const ClusterState& state, Transaction& transaction) {
      requireStored(state, deep_store, id, *segment.file);
      transaction.putSegment(id, segment, std::nullopt);
    };
  }

 private:
  DeepStore& real() override { return deep_store_; }

  void freezeAt(std::string_view call) {
    if (call != call_ || has_frozen_.exchange(true)) return;
    const MetadataOp expiry{MetadataOp::Kind::kRemove, paths::kLeader};
    failIfError(successor_->store().commit({&expiry, 1}));
    ClusterEditor editor(*successor_);
    failIfError(editor.tryLead(Janitor::withdrawStagedSegments));
    outcome_ = catchFailure([&] { editor.edit(meanwhile_); }).message();
  }

  std::unique_ptr<ClusterMember> successor_ = join("Controller_b", Role::kController);
  std::string_view call_;
  ClusterEditor::Decide meanwhile_;
  std::atomic<bool> has_frozen_ = false;
  std::string outcome_ = "it never froze";
};

TEST_F(StaleLeaderTest, SparesAnOrphanThatItsSuccessorRecorded) {
  EXPECT_EQ(sweepFreezingAt("list", recording(deep_store_, id_, newSegment("late"))), "");
  EXPECT_EQ(storedFiles(), Names{"late"});
}

TEST_F(StaleLeaderTest, ItsSuccessorDoesNotRecordAnOrphanThatItIsAboutToRemove) {
  EXPECT_THAT(sweepFreezingAt("remove", recording(deep_store_, id_, newSegment("late"))),
              HasSubstr("is being removed"));
  EXPECT_THAT(recorded(), IsEmpty());
}

TEST_F(StaleLeaderTest, ASuccessorWithASlowClockDoesNotBringBackASegmentThatItIsAboutToRemove) {
  upload({"a"});
  DeletionTest::remove("a");
  const SegmentRecord chosen = choose({"a"})->at(0);
  clock_.advance(days(7));
  EXPECT_THAT(sweepFreezingAt("remove",
                              [&](const ClusterState& state, Transaction& transaction) {
                                stageRecoveredSegment(state, transaction, *state.findTable(id_),
                                                      chosen);
                              }),
              HasSubstr("no longer kept"));
}

TEST_F(StaleLeaderTest, NorATable) {
  upload({"a"});
  dropTable();
  const WallTime slow_now = clock_.now();
  clock_.advance(days(7));
  EXPECT_EQ(sweepFreezingAt("removeTable",
                            [&](const ClusterState& state, Transaction&) {
                              EXPECT_THAT(recoverableTables(state, slow_now), IsEmpty());
                            }),
            "");
}

}  // namespace
}  // namespace gamay
