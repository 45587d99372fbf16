#include "exec/scan/piece_queue.h"

#include <gtest/gtest.h>

namespace gamay {
namespace {

// What is posted waits until the test runs it.
class HandDrivenRows final : public Segment, public RemoteRows {
 public:
  RowId rowCount() const override { return 0; }
  const Column* findColumn(ColumnId /*id*/) const override { return nullptr; }
  const RemoteRows* remoteRows() const override { return this; }

  ValueBounds boundsOf(ColumnId /*column*/) const override { return {}; }
  std::optional<std::vector<PinnedSegment>> findAtHand(const FetchRequest&) const override {
    return std::nullopt;
  }
  std::vector<RemotePiece> divide(const FetchRequest& /*request*/) const override {
    const auto fetch = [this](const FetchRequest& request) {
      failIfError(fetch_outcome);
      patience = request.patience;
      return PinnedSegment{.row_count = ++fetch_count};
    };
    return {piece_count, RemotePiece{piece_bytes, fetch}};
  }
  bool post(std::function<void()> work) const override {
    if (has_threads) posted.push_back(std::move(work));
    return has_threads;
  }

  void runOne() {
    const std::function<void()> work = std::move(posted.at(0));
    posted.pop_front();
    work();
  }
  void runAll() {
    while (!posted.empty()) runOne();
  }

  size_t piece_count = 10;
  uint64_t piece_bytes = 100;
  bool has_threads = true;
  Status fetch_outcome;
  mutable RowId fetch_count = 0;
  mutable Patience patience;
  mutable std::deque<std::function<void()>> posted;
};

class PieceQueueTest : public testing::Test {
 protected:
  // Posted work holds the queue, and so the rows.
  ~PieceQueueTest() override { rows->posted.clear(); }

  void open(PieceQueue::Limits limits, size_t segment_count = 1) {
    std::deque<PieceQueue::Part> segments;
    for (size_t i = 0; i < segment_count; ++i) segments.push_back({i, {rows}});
    queue = std::make_shared<PieceQueue>(std::move(segments), limits);
    queue->setRequest({});
  }

  Flow take() {
    std::shared_ptr<const PieceQueue::Part> piece;
    const Flow flow = queue->take(waker, piece);
    if (piece) held.push_back(std::move(piece));
    return flow;
  }

  // Takes all that comes without letting any go, and tells how many that is.
  size_t takeAll() {
    while (take() == Flow::kMore || !rows->posted.empty()) rows->runAll();
    return held.size();
  }

  const std::shared_ptr<HandDrivenRows> rows = std::make_shared<HandDrivenRows>();
  int wake_count = 0;
  const Waker waker = [this] { ++wake_count; };
  std::shared_ptr<PieceQueue> queue;
  std::vector<std::shared_ptr<const PieceQueue::Part>> held;
};

TEST_F(PieceQueueTest, TheCountAtOnceGrowsToItsLimit) {
  open({.first_count = 1, .count_max = 5, .bytes_max = 10'000}, 2);
  std::map<size_t, int> count_by_segment;
  for (const size_t count : {1, 2, 4, 5, 5, 3}) {
    const RowId fetched_before = rows->fetch_count;
    EXPECT_EQ(takeAll(), count);
    EXPECT_EQ(rows->fetch_count - fetched_before, count);
    for (const auto& piece : std::exchange(held, {})) ++count_by_segment[piece->position];
  }
  EXPECT_EQ(take(), Flow::kEnough);
  EXPECT_EQ(count_by_segment, (std::map<size_t, int>{{0, 10}, {1, 10}}));
}

TEST_F(PieceQueueTest, OnlyASinglePieceMayExceedTheBytes) {
  for (const auto& [bytes_max, count] : {std::pair(300U, 3), {299, 2}, {50, 1}}) {
    open({.first_count = 8, .count_max = 8, .bytes_max = bytes_max});
    EXPECT_EQ(takeAll(), count);
    held.pop_back();
    EXPECT_EQ(takeAll(), count);
    held.clear();
  }
}

TEST_F(PieceQueueTest, ASegmentThatIsRuledOutGivesOneEmptyPiece) {
  rows->piece_count = 0;
  open({4, 4, 1000}, 3);
  EXPECT_EQ(takeAll(), 3);
  EXPECT_EQ(take(), Flow::kEnough);
}

TEST_F(PieceQueueTest, WakesOnceForEachWaitUnlessForgotten) {
  open({1, 1, 1000});
  EXPECT_EQ(take(), Flow::kBlocked);
  EXPECT_EQ(take(), Flow::kBlocked);
  rows->runAll();
  EXPECT_EQ(wake_count, 1);
  EXPECT_EQ(take(), Flow::kMore);
  EXPECT_EQ(take(), Flow::kBlocked);
  held.clear();
  EXPECT_EQ(wake_count, 2);
  EXPECT_EQ(take(), Flow::kBlocked);
  queue->forget(waker);
  rows->runAll();
  EXPECT_EQ(wake_count, 2);
}

TEST_F(PieceQueueTest, AFailureWakesAndReachesTake) {
  open({2, 2, 1000});
  take();
  rows->runOne();
  EXPECT_EQ(take(), Flow::kBlocked);
  rows->fetch_outcome = {ErrorCode::kCorrupt, "damaged"};
  rows->runOne();
  EXPECT_EQ(wake_count, 2);
  rows->fetch_outcome = {};
  rows->runAll();
  EXPECT_EQ(rows->fetch_count, 1);
  EXPECT_EQ(catchFailure([&] { take(); }).code(), ErrorCode::kCorrupt);

  rows->has_threads = false;
  open({2, 2, 1000});
  EXPECT_EQ(catchFailure([&] { take(); }).code(), ErrorCode::kUnavailable);
}

TEST_F(PieceQueueTest, CloseStopsFetchingAndEndsThePatience) {
  open({3, 3, 1000});
  take();
  rows->runOne();
  rows->runOne();
  EXPECT_TRUE(rows->patience.is_wanted());
  queue->close();
  EXPECT_FALSE(rows->patience.is_wanted());
  const std::weak_ptr<PieceQueue> weak = std::exchange(queue, nullptr);
  rows->runAll();
  EXPECT_EQ(rows->fetch_count, 1);
  EXPECT_TRUE(weak.expired());
}

}  // namespace
}  // namespace gamay
