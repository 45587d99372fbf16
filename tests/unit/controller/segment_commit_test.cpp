#include "controller/segment_commit.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr WallTime kNow = std::chrono::sys_days(2024y / 3 / 5) + 6h + 7min + 8s;
constexpr const char* kFirst = "t__0__0__20240305T0607Z";
constexpr const char* kSecond = "t__0__1__20240305T0607Z";

class SegmentCommitTest : public testing::Test {
 protected:
  SegmentCommitTest() {
    table_.definition = std::make_shared<TableDefinition>(
        TableDefinition{.name = "t_REALTIME", .config = {.name = "t"}, .stream_server = "S"});
    apply(onOpenPartitions(table_, {{}, "topic", {{0, StreamOffset{10}}}}, kNow));
  }

  // As the store would: each write is a compare-and-set.
  void apply(const std::vector<SegmentWrite>& writes) {
    for (const SegmentWrite& write : writes) {
      const SegmentState* old = table_.findSegment(write.record.name);
      EXPECT_EQ(write.replaced, old ? std::optional(old->version) : std::nullopt);
      table_.put(std::make_shared<SegmentState>(write.record, old ? old->version + 1 : 0));
    }
    write_count_ = writes.size();
  }
  void apply(const TableStep& step) {
    apply(step.writes);
    if (!step.pause) return;
    auto definition = std::make_shared<TableDefinition>(*table_.definition);
    definition->pause = *step.pause;
    table_.definition = std::move(definition);
  }
  template <typename Reply>
  Result<Reply> apply(const Result<CommitStep<Reply>>& step) {
    GAMAY_RETURN_IF_ERROR(step.status());
    apply(step->writes);
    return step->reply;
  }
  Result<EndSegmentReply> end(const std::string& name, int64_t offset, Rejections rejected = {}) {
    return apply(onEndSegment(table_, {{}, name, StreamOffset{offset}, std::move(rejected)}, kNow));
  }
  Result<SegmentFile> commit(const std::string& name, const std::string& file) {
    return apply(onCommitSegment(table_, {{}, name, {file}}));
  }
  EndSegmentReply hold(const std::string& name, int64_t offset, uint32_t release_count = 0) {
    return *apply(
        onEndSegment(table_, {{}, name, StreamOffset{offset}, {}, release_count, true}, kNow));
  }
  // Returns the warnings. Each partition of the stream holds the offsets from 2 up to 500.
  Result<std::vector<std::string>> resume(ConsumeFrom from, const std::string& stream_id = "topic",
                                          int32_t partition_count = 1,
                                          std::vector<ConsumerStatus> consumers = {}) {
    StreamExtent extent{stream_id};
    for (int32_t partition = 0; partition < partition_count; ++partition) {
      extent.partitions.push_back({partition, StreamOffset{2}, StreamOffset{500}});
    }
    GAMAY_ASSIGN_OR_RETURN(const TableStep step,
                           onResume(table_, {from, "", {"", std::move(consumers), extent}}, kNow));
    apply(step);
    return step.warnings;
  }
  void pause() { apply(onPause(table_, "", kNow)); }
  const PauseState& pauseState() const { return table_.definition->pause; }
  StreamRange range(const std::string& name) { return record(name).stream.value(); }
  const SegmentRecord& record(const std::string& name) { return table_.findSegment(name)->record; }

  TableState table_;
  size_t write_count_ = 0;
};

TEST_F(SegmentCommitTest, OpensOnlyPartitionsThatHaveNoSegment) {
  apply(onOpenPartitions(table_, {{}, "topic", {{0, StreamOffset{99}}, {1, {}}}}, kNow));
  EXPECT_EQ(write_count_, 1);
  EXPECT_EQ(record(kFirst).stream.value().start_offset, StreamOffset{10});
  EXPECT_THAT(record("t__1__0__20240305T0607Z").servers, ElementsAre("S"));
}

TEST_F(SegmentCommitTest, OneStepFixesTheEndAndOpensTheNext) {
  ASSERT_EQ(end(kFirst, 100, {.count = 3})->following.name, kSecond);
  EXPECT_EQ(write_count_, 2);
  EXPECT_EQ(record(kFirst).phase, SegmentPhase::kEnded);
  EXPECT_EQ(record(kFirst).stream.value().end_offset, StreamOffset{100});
  const StreamRange next = record(kSecond).stream.value();
  EXPECT_EQ(next.start_offset, StreamOffset{100});
  EXPECT_EQ(next.stream_id, "topic");
  EXPECT_EQ(next.earlier_rejections.count, 3);
}

TEST_F(SegmentCommitTest, TheFirstEndProposedIsEveryonesEnd) {
  ASSERT_TRUE(end(kFirst, 100).ok());
  for (const int64_t proposal : {100, 120, 80}) {
    const EndSegmentReply reply = *end(kFirst, proposal);
    EXPECT_EQ(reply.end_offset, StreamOffset{100});
    EXPECT_EQ(reply.following.name, kSecond);
    EXPECT_EQ(write_count_, 0);
  }
}

TEST_F(SegmentCommitTest, TheFirstToEndASegmentSealsItUntilOneOtherTakesOver) {
  SegmentRecord replicated = record(kFirst);
  replicated.servers = {"A", "B", "C"};
  apply(std::vector<SegmentWrite>{{replicated, 0}});
  const auto ask = [&](const char* server, std::optional<InstanceId> replaced = std::nullopt) {
    const EndSegmentRequest request{.segment = kFirst,
                                    .end_offset = StreamOffset{100},
                                    .server = server,
                                    .replaced_sealer = std::move(replaced)};
    const Status status = apply(onEndSegment(table_, request, kNow)).status();
    return status.ok() ? range(kFirst).sealer : "refused";
  };
  EXPECT_EQ(ask("unassigned"), "refused");
  EXPECT_EQ(ask("A"), "A");
  EXPECT_EQ(ask("B"), "A");
  EXPECT_EQ(ask("unassigned", "A"), "refused");
  EXPECT_EQ(ask("B", "A"), "B");
  EXPECT_EQ(ask("C", "A"), "B");
  ASSERT_TRUE(commit(kFirst, "from A all the same").ok());
  EXPECT_EQ(ask("C", "B"), "B");
}

TEST_F(SegmentCommitTest, ALossIsNotRecordedOnceTheFileIsThere) {
  ASSERT_TRUE(end(kFirst, 100).ok());
  ASSERT_TRUE(commit(kFirst, "a").ok());
  ASSERT_TRUE(end(kFirst, 100, {.lost_offset_count = 5}).ok());
  EXPECT_EQ(write_count_, 0);
}

TEST_F(SegmentCommitTest, ALossFoundWhileRebuildingIsRecorded) {
  ASSERT_TRUE(end(kFirst, 100).ok());
  for (const size_t write_count : {1, 0}) {
    ASSERT_TRUE(end(kFirst, 100, {.lost_offset_count = 5}).ok());
    EXPECT_EQ(write_count_, write_count);
    EXPECT_EQ(record(kSecond).stream.value().earlier_rejections.lost_offset_count, 5);
  }
}

TEST_F(SegmentCommitTest, TheFirstFileOfferedIsTheTruth) {
  ASSERT_TRUE(end(kFirst, 100).ok());
  EXPECT_EQ(commit(kFirst, "a")->name, "a");
  EXPECT_EQ(record(kFirst).phase, SegmentPhase::kDurable);
  EXPECT_EQ(commit(kFirst, "b")->name, "a");
  EXPECT_EQ(write_count_, 0);
}

TEST_F(SegmentCommitTest, RefusesEventsOutOfOrder) {
  EXPECT_EQ(commit(kFirst, "a").status().code(), ErrorCode::kConflict);
  EXPECT_EQ(end(kFirst, 10).status().code(), ErrorCode::kInvalidArgument);
  EXPECT_EQ(end(kSecond, 200).status().code(), ErrorCode::kNotFound);
  ASSERT_TRUE(end(kFirst, 100).ok());
  ASSERT_TRUE(end(kSecond, 200).ok());
  EXPECT_EQ(commit(kSecond, "b").status().code(), ErrorCode::kConflict);
  EXPECT_EQ(checkMayChangeFile(*table_.findSegment(kFirst)).code(), ErrorCode::kConflict);
}

TEST_F(SegmentCommitTest, ForceCommitAwaitsEndedSegmentsAndEndsThoseThatHaveRead) {
  const auto force = [&](int32_t partition, int64_t offset) {
    const auto step = onForceCommit(table_, {{partition}, {{.offset = StreamOffset{offset}}}});
    apply(step.writes);
    return step.reply;
  };
  EXPECT_THAT(force(0, 10), IsEmpty());
  ASSERT_TRUE(end(kFirst, 100).ok());
  EXPECT_THAT(force(0, 100), ElementsAre(kFirst));
  EXPECT_THAT(force(1, 101), IsEmpty());
  EXPECT_FALSE(record(kSecond).stream.value().end_requested);
  EXPECT_THAT(force(0, 101), ElementsAre(kFirst, kSecond));
  EXPECT_TRUE(record(kSecond).stream.value().end_requested);
}

TEST_F(SegmentCommitTest, APauseHoldsTheNextSegmentAndAResumeLetsItGoInPlace) {
  pause();
  EXPECT_TRUE(hold(kFirst, 100).following.stream.value().is_held);
  EXPECT_EQ(hold(kFirst, 100).following.name, kSecond);
  EXPECT_EQ(write_count_, 0);
  EXPECT_EQ(end(kSecond, 120)->following.name, kSecond);
  EXPECT_EQ(write_count_, 0);

  EXPECT_THAT(*resume(ConsumeFrom::kLastConsumed), IsEmpty());
  EXPECT_FALSE(pauseState().is_paused);
  EXPECT_FALSE(range(kSecond).is_held);
  EXPECT_EQ(range(kSecond).start_offset, StreamOffset{100});
}

TEST_F(SegmentCommitTest, AnEmptySegmentIsHeldOnlyWhileTheTableIsPaused) {
  EXPECT_FALSE(hold(kFirst, 10).following.stream.value().is_held);
  pause();
  EXPECT_TRUE(hold(kFirst, 10).following.stream.value().is_held);
  EXPECT_EQ(table_.segments.size(), 1);
  apply(onOpenPartitions(table_, {{}, "topic", {{1, {}}}}, kNow));
  EXPECT_TRUE(range("t__1__0__20240305T0607Z").is_held);
}

TEST_F(SegmentCommitTest, AStartMovesOnlyOnceHeldAndSaysWhatThatSkipsOrRepeats) {
  EXPECT_EQ(resume(ConsumeFrom::kLargest).status().code(), ErrorCode::kInvalidArgument);
  pause();
  EXPECT_EQ(resume(ConsumeFrom::kLargest).status().code(), ErrorCode::kConflict);
  hold(kFirst, 10);
  EXPECT_EQ(onResume(table_, {ConsumeFrom::kLargest}, kNow).status().code(),
            ErrorCode::kUnavailable);
  EXPECT_THAT(*resume(ConsumeFrom::kLargest), ElementsAre(HasSubstr("10 to 499 are skipped")));

  pause();
  hold(kFirst, 500, 1);
  EXPECT_THAT(*resume(ConsumeFrom::kSmallest), ElementsAre(HasSubstr("2 to 499 are read again")));
  EXPECT_EQ(range(kFirst).start_offset, StreamOffset{2});
}

TEST_F(SegmentCommitTest, ARequestFromBeforeAResumeChangesNothing) {
  pause();
  hold(kFirst, 10);
  ASSERT_TRUE(resume(ConsumeFrom::kSmallest).ok());
  // Taken at its word, it would end the segment with offsets 2 to 9 unread.
  EXPECT_EQ(hold(kFirst, 10).following.stream.value().start_offset, StreamOffset{2});
  EXPECT_EQ(write_count_, 0);
}

TEST_F(SegmentCommitTest, ANewTopicPausesTheTableUntilAResumeMovesToIt) {
  constexpr const char* kOther = "t__1__0__20240305T0607Z";
  apply(onOpenPartitions(table_, {{}, "topic", {{1, StreamOffset{7}}}}, kNow));
  apply(onOpenPartitions(table_, {{}, "new", {{2, {}}}}, kNow));
  EXPECT_EQ(write_count_, 0);
  pause();
  EXPECT_EQ(pauseState().reason, PauseReason::kTopicChanged);
  hold(kFirst, 100);
  hold(kOther, 7);

  EXPECT_THAT(*resume(ConsumeFrom::kLastConsumed, "new"),
              ElementsAre(HasSubstr("from offset 100 on"), HasSubstr("from offset 7 on")));
  EXPECT_EQ(range(kFirst).stream_id, "topic");
  EXPECT_EQ(range(kSecond).stream_id, "new");
  EXPECT_EQ(range(kSecond).start_offset, StreamOffset{2});

  // The new topic is smaller, so the second partition waits until it has grown.
  pause();
  ASSERT_TRUE(resume(ConsumeFrom::kLastConsumed, "new").ok());
  EXPECT_TRUE(range(kOther).is_held);
  apply(onOpenPartitions(table_, {{}, "new", {{1, {}}}}, kNow));
  EXPECT_FALSE(range(kOther).is_held);
  EXPECT_EQ(range(kOther).stream_id, "new");
  EXPECT_EQ(range(kOther).start_offset, StreamOffset{0});
}

TEST_F(SegmentCommitTest, AResumeMovesOnlyInTheTopicThatIsNew) {
  constexpr const char* kOther = "t__10000__0__20240305T0607Z";
  apply(onOpenPartitions(table_, {{}, ",other", {{10'000, StreamOffset{7}}}}, kNow));
  EXPECT_FALSE(pauseState().is_paused);
  apply(onOpenPartitions(table_, {{}, ",new"}, kNow));
  EXPECT_EQ(pauseState().reason, PauseReason::kTopicChanged);
  hold(kFirst, 10);
  hold(kOther, 7);

  const StreamExtent extent{
      "topic,new",
      {{0, StreamOffset{2}, StreamOffset{500}}, {10'000, StreamOffset{3}, StreamOffset{4}}}};
  const TableStep step =
      *onResume(table_, {ConsumeFrom::kLastConsumed, "", {"", {}, extent}}, kNow);
  apply(step);
  EXPECT_THAT(step.warnings, ElementsAre(HasSubstr("partition 10000: ")));
  EXPECT_FALSE(range(kFirst).is_held || range(kOther).is_held);
  EXPECT_EQ(range(kFirst).start_offset, StreamOffset{10});
  EXPECT_EQ(range(kFirst).stream_id, "topic");
  EXPECT_EQ(range(kOther).start_offset, StreamOffset{3});
  EXPECT_EQ(range(kOther).stream_id, ",new");
}

TEST_F(SegmentCommitTest, ARangeThatTheOldTopicCannotRebuildDoesNotBlockAResume) {
  ASSERT_TRUE(end(kFirst, 100).ok());
  apply(onOpenPartitions(table_, {{}, "new"}, kNow));
  EXPECT_EQ(resume(ConsumeFrom::kLastConsumed, "new", 1, {{.segment = kSecond}}).status().code(),
            ErrorCode::kConflict);
  EXPECT_TRUE(resume(ConsumeFrom::kLastConsumed, "new", 1, {{.segment = kFirst}}).ok());
}

}  // namespace
}  // namespace gamay
