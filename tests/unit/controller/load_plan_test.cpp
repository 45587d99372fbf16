#include "controller/load_plan.h"

#include <gmock/gmock.h>

#include "cluster/source_lineage.h"
#include "common/checksum.h"
#include "controller/swap_admin.h"
#include "unit/controller/lifecycle_fixture.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Segments = std::vector<SegmentRecord>;

constexpr std::string_view kSkipped = "skipped";

class LoadPlanTest : public LifecycleTest {
 protected:
  LoadPlanTest() { createTable(R"(, "retentionTimeUnit": "DAYS", "retentionTimeValue": "100")"); }

  // Those of the file /a, a day apart. The first is `age` old.
  Segments parts(const std::vector<std::string>& names, uint64_t version,
                 std::chrono::days age = std::chrono::days(10), const std::string& label = "") {
    Segments segments;
    for (const std::string& name : names) {
      SegmentRecord segment = newSegment(name, age--);
      segment.file->time_min_ms = segment.file->time_max_ms;
      segment.source = {"/a", label, version, version, static_cast<uint32_t>(segments.size())};
      segments.push_back(std::move(segment));
    }
    for (SegmentRecord& segment : segments) {
      segment.source->part_count = names.size();
      segment.source->whole_name = names.front();
    }
    return segments;
  }

  // As the release before sources were recorded left it.
  SegmentRecord unrecorded() {
    SegmentRecord segment = parts({fmt::format("t_{:016x}", checksumOf("/a"))}, 0).front();
    segment.source.reset();
    return segment;
  }

  // "+added", "=refreshed" and "-replaced", or the error.
  std::string plan(Segments staged) {
    const auto state = editor_.read();
    const Result<LoadPlan> plan =
        catchFailure([&] { return planLoad(*state, *state->findTable(id_), std::move(staged)); });
    if (!plan.ok()) return plan.status().message();
    warnings_ = plan->warnings;
    std::string text(plan->skipped_count > 0 ? kSkipped : "");
    for (const SegmentRecord& segment : plan->added) text += "+" + segment.name;
    for (const SegmentRecord& segment : plan->refreshed) text += "=" + segment.name;
    for (const std::string& name : plan->replaced) text += "-" + name;
    return text;
  }

  void swap(const std::string& id, const Names& from, const Names& to) {
    startSwap(editor_, id_, {id, from, to}, clock_.now());
    upload(to);
    ASSERT_EQ(edit([&](const ClusterState&, Transaction& transaction, const TableState& table) {
                completeSwap(transaction, table, id, std::nullopt, clock_.now());
              }),
              "");
  }

  std::vector<std::string> warnings_;
};

TEST_F(LoadPlanTest, AFileReplacesWhatItGaveBefore) {
  EXPECT_EQ(plan(parts({"a", "b"}, 1)), "+a+b");
  add(parts({"a", "b"}, 1));
  EXPECT_EQ(plan(parts({"a", "b"}, 1)), "=a=b");
  EXPECT_EQ(plan(parts({"c"}, 2)), "+c-a-b");
}

TEST_F(LoadPlanTest, InARefreshTableAFileThatGetsAnotherNumberIsThereOnce) {
  dropTable();
  createTable(R"(, "segmentPushType": "REFRESH")");
  add(parts({"t_1"}, 1));
  EXPECT_EQ(plan(parts({"t_1"}, 1)), "=t_1");
  EXPECT_EQ(plan(parts({"t_0"}, 1)), "+t_0-t_1");
}

TEST_F(LoadPlanTest, OtherTimesOrAnotherLabelAtOnePathAreOtherRows) {
  add(parts({"a"}, 1));
  EXPECT_EQ(plan(parts({"b"}, 2, std::chrono::days(5))), "+b");
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("once gave the segment a,")));
  EXPECT_EQ(plan(parts({"b"}, 2, std::chrono::days(10), "tuesday")), "+b");
  Segments empty = parts({"b"}, 2);
  empty[0].file->time_min_ms = empty[0].file->time_max_ms = std::nullopt;
  EXPECT_EQ(plan(empty), "+b");
}

TEST_F(LoadPlanTest, AMergedFileIsKnownBeforeAndAfterItsSegmentsAreDeleted) {
  add(parts({"a", "b", "c"}, 1));
  swap("merge", {"a", "b"}, {"merged"});
  for (const bool are_deleted : {false, true}) {
    if (are_deleted) sweepAfter(std::chrono::days(2));
    ASSERT_EQ(recorded().contains("a"), !are_deleted);
    const auto age = std::chrono::days(are_deleted ? 12 : 10);
    EXPECT_EQ(plan(parts({"a", "b", "c"}, 1, age)), kSkipped);
    EXPECT_THAT(plan(parts({"d"}, 2, age - std::chrono::days(1))), HasSubstr("/a has changed"));
    EXPECT_EQ(plan(parts({"d"}, 2, std::chrono::days(1))), "+d");
  }
}

TEST_F(LoadPlanTest, APurgedOrExpiredFileComesBackOnlyIfItChanges) {
  Segments purged = parts({"a"}, 1);
  purged[0].file->marks["PurgeTask"] = "";
  add(purged);
  EXPECT_EQ(plan(parts({"a"}, 1)), kSkipped);
  EXPECT_EQ(plan(parts({"a"}, 2)), "=a");
  sweepAfter(std::chrono::days(100));
  ASSERT_EQ(recorded(), Names());
  EXPECT_EQ(plan(parts({"a"}, 1, std::chrono::days(110))), kSkipped);
  EXPECT_EQ(plan(parts({"a"}, 2, std::chrono::days(110))), "+a");
}

TEST_F(LoadPlanTest, APurgeDuringALoadIsNotUndone) {
  add(parts({"a"}, 1));
  const TableState planned = table();
  const LoadPlan load = planLoad(*editor_.read(), planned, parts({"a"}, 1));
  const auto check = [&](const ClusterState&, Transaction&, const TableState& current) {
    requireNoPurgeSince(planned, current, load);
  };
  EXPECT_EQ(edit(check), "");
  edit([&](const ClusterState&, Transaction& transaction, const TableState& current) {
    SegmentState purged = *current.findSegment("a");
    purged.record.file->marks["PurgeTask"] = "";
    transaction.putSegment(id_, purged.record, purged.version);
  });
  EXPECT_THAT(edit(check), HasSubstr("a was purged during the load"));
}

TEST_F(LoadPlanTest, WhatAUserDeletedOrALoadReplacedIsNotRemembered) {
  add(parts({"a", "b"}, 1));
  remove("a");
  swap(std::string(kLoadSwapPrefix) + "1", {"b"}, {"c"});
  sweepAfter(1min);
  ASSERT_EQ(recorded(), Names{"c"});
  EXPECT_EQ(plan(parts({"a", "b"}, 1)), "+a+b");
}

TEST_F(LoadPlanTest, ASegmentThatNamesNoSourceIsKnownByItsName) {
  const SegmentRecord old = unrecorded();
  add({old});
  EXPECT_EQ(plan(parts({"a", "b"}, 1)), "+a+b-" + old.name);
  Segments labelled = parts({"a", "b"}, 1, std::chrono::days(10), "prefix");
  labelled.back().source->whole_name = old.name;
  EXPECT_EQ(plan(labelled), "+a+b-" + old.name);
  swap("merge", {old.name}, {"merged"});
  sweepAfter(std::chrono::days(2));
  EXPECT_EQ(plan(parts({"a"}, 1, std::chrono::days(12))), kSkipped);
  EXPECT_EQ(plan({old}), kSkipped);
}

TEST_F(LoadPlanTest, AnArchiveThatNamesNoSourceUndoesNeitherAPurgeNorAMerge) {
  const SegmentRecord archive = unrecorded();
  SegmentRecord loaded = archive;
  loaded.added_by = std::string(kLoadSwapPrefix) + "1";
  loaded.file->marks["PurgeTask"] = "";
  add({loaded});
  EXPECT_EQ(plan({archive}), kSkipped);
  swap("merge", {archive.name}, {"merged"});
  sweepAfter(std::chrono::days(2));
  ASSERT_EQ(recorded(), Names{"merged"});
  EXPECT_EQ(plan({archive}), kSkipped);
}

TEST_F(LoadPlanTest, ALoadMustHaveEachPartOnce) {
  const Segments whole = parts({"a", "b"}, 1);
  EXPECT_THAT(plan({whole[1]}), HasSubstr("push them together"));
  for (const uint64_t version : {1, 2}) {
    EXPECT_THAT(plan({whole[0], whole[1], parts({"c"}, version)[0]}),
                HasSubstr("remove the older"));
  }
}

TEST_F(LoadPlanTest, ADeadLeadersLoadIsClearedAway) {
  startSwap(editor_, id_, {std::string(kLoadSwapPrefix) + "1", {}, {"a"}}, clock_.now());
  upload({"a"});
  editor_.edit(Janitor::withdrawStagedSegments);
  sweepAfter(0ms);
  EXPECT_EQ(recorded(), Names());
  EXPECT_EQ(recoverable(), Names());
  EXPECT_TRUE(table().swaps.empty());
}

}  // namespace
}  // namespace gamay
