// What a broker knows of a table while its servers answer, fail or keep silent.
#include "query/statistics_cache.h"

#include <gtest/gtest.h>

#include <thread>

#include "cluster/statistics_service.h"
#include "unit/query/routing_testing.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kRowsRecorded = 100;
constexpr uint64_t kRowsCounted = 99;

// Finds kRowsCounted rows in each segment.
class CountingService final : public StatisticsService {
 public:
  void startGathering(const StatisticsRequest& request, const OnReply& on_reply) override {
    ++call_count;
    if (is_frozen) return;
    if (is_failing) return on_reply(Status(ErrorCode::kUnavailable, "not loaded"));
    on_reply(TableStatistics{kRowsCounted * request.route->sealed_segments.size()});
  }

  std::atomic<int> call_count = 0;
  std::atomic<bool> is_frozen = false;
  std::atomic<bool> is_failing = false;
};

class StatisticsCacheTest : public testing::Test {
 protected:
  StatisticsCacheTest() {
    for (const auto& [id, server] : peers_.running) server->statistics_service = &service_;
  }

  void start(const StatisticsPatience& patience) {
    routing_ = std::make_unique<RoutingSnapshot>(cache_.emplace(monitor_, patience));
  }
  void addSegments(int count) {
    for (int i = 0; i < count; ++i) {
      SegmentState segment = servedSegment(std::to_string(++segment_count_), {"A", "B", "C"});
      segment.record.file->row_count = kRowsRecorded;
      put(table_, std::move(segment));
    }
    routing_ = std::make_unique<RoutingSnapshot>(clusterOf({table_}), *routing_);
  }
  uint64_t rows() const { return routing_->statisticsOf("t")->row_count; }
  bool comesTo(uint64_t expected) const {
    for (int i = 0; i < 20'000 && rows() != expected; ++i) std::this_thread::sleep_for(1ms);
    return rows() == expected;
  }

  CountingService service_;
  FakePeers peers_;
  ServerMonitor monitor_{peers_};
  std::optional<StatisticsCache> cache_;
  TableState table_ = emptyTable("t", TableType::kOffline);
  std::unique_ptr<RoutingSnapshot> routing_;
  int segment_count_ = 0;
};

TEST_F(StatisticsCacheTest, ReplicasCountOnceAndAnUnchangedTableIsNotAskedForAgain) {
  start({.wait = 1h, .between_gatherings = 0s});
  addSegments(6);
  EXPECT_EQ(rows(), 6 * kRowsCounted);
  const int call_count = service_.call_count;
  EXPECT_EQ(rows(), 6 * kRowsCounted);
  EXPECT_EQ(service_.call_count, call_count);
}

TEST_F(StatisticsCacheTest, ASmallChangeIsFollowedLater) {
  start({.wait = 1h, .between_gatherings = 0s});
  addSegments(6);
  rows();
  addSegments(1);
  EXPECT_TRUE(comesTo(7 * kRowsCounted));
}

TEST_F(StatisticsCacheTest, ALargeChangeIsAwaited) {
  start({.wait = 1h, .between_gatherings = 1h});
  addSegments(2);
  rows();
  addSegments(1);
  EXPECT_EQ(rows(), 2 * kRowsCounted);
  addSegments(5);
  EXPECT_EQ(rows(), 8 * kRowsCounted);
}

TEST_F(StatisticsCacheTest, FrozenServersLeaveTheRecordedRows) {
  start({.wait = 1ms});
  service_.is_frozen = true;
  addSegments(3);
  EXPECT_EQ(rows(), 3 * kRowsRecorded);
}

TEST_F(StatisticsCacheTest, AFailedGatheringIsRepeated) {
  start({.wait = 1h, .between_gatherings = 0s});
  service_.is_failing = true;
  addSegments(3);
  EXPECT_EQ(rows(), 3 * kRowsRecorded);
  service_.is_failing = false;
  EXPECT_TRUE(comesTo(3 * kRowsCounted));
}

}  // namespace
}  // namespace gamay
