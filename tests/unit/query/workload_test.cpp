// Shares of a node, admission, quotas and estimates of size.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "common/thread_priority.h"
#include "query/admission.h"
#include "query/query_quotas.h"
#include "query/query_size.h"
#include "unit/query/routing_testing.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr size_t kMiB = size_t{1} << 20U;

TEST(QueryResourcesTest, RunawaysLeaveRoomForASmallQueryAndForIngestion) {
  MemoryBudget memory(64 * kMiB);
  QueryResources resources(memory, {.thread_count = 1});
  const std::array contexts = {resources.newContext({}), resources.newContext({}),
                               resources.newContext({})};
  MemoryReservation first(*contexts[0]->memory, MemoryUse::kQuery);
  MemoryReservation second(*contexts[1]->memory, MemoryUse::kQuery);
  for (MemoryReservation* runaway : {&first, &second}) {
    while (runaway->resize(runaway->bytes() + kMiB).ok()) {
    }
  }
  EXPECT_EQ(first.bytes(), 36 * kMiB);
  EXPECT_EQ(resources.use().query_bytes, 42 * kMiB);
  MemoryReservation small(*contexts[2]->memory, MemoryUse::kQuery);
  EXPECT_TRUE(small.resize(kMiB).ok());
  EXPECT_TRUE(MemoryReservation(memory, MemoryUse::kIngestion).resize(16 * kMiB).ok());
}

TEST(QueryResourcesTest, AServerBoundsEachClassByWhatItsQueriesHaveBecome) {
  MemoryBudget memory(64 * kMiB);
  QueryResources resources(memory, {.thread_count = 1,
                                    .small_queries_max = 1,
                                    .large_queries_max = 1,
                                    .waiting_queries_max = 0});
  std::shared_ptr<QueryContext> first = valueOrFail(resources.admit({}));
  EXPECT_TRUE(isOverloaded(resources.admit({}).status().withContext("from afar")));
  EXPECT_TRUE(resources.admit({.is_large = true}).ok());
  first->work_nanoseconds = 1'000'000'000;
  EXPECT_TRUE(resources.admit({}).ok());
  EXPECT_TRUE(isOverloaded(resources.admit({.is_large = true}).status()));
  first.reset();
  EXPECT_EQ(resources.use().query_count, 0);
  EXPECT_EQ(resources.use().refused_count, 2);
}

TEST(SchedulerTest, BackgroundWorkCrowdsTheCoresWhileItLasts) {
  Scheduler scheduler(2);
  scheduler.noteScanBegun();
  EXPECT_FALSE(scheduler.isCrowded());
  {
    const BackgroundWork sealing;
    EXPECT_TRUE(scheduler.isCrowded());
  }
  EXPECT_FALSE(scheduler.isCrowded());
}

TEST(SchedulerTest, NeitherClassWaitsForTheOthersThreads) {
  for (const bool is_large : {false, true}) {
    QueryContext blocker;
    QueryContext passer;
    blocker.is_large = is_large;
    passer.is_large = !is_large;
    std::promise<void> passed;
    bool was_passed = false;
    {
      Scheduler scheduler(1);
      scheduler.post(blocker, [&] {
        was_passed = passed.get_future().wait_for(1min) == std::future_status::ready;
      });
      scheduler.post(passer, [&] { passed.set_value(); });
    }
    EXPECT_TRUE(was_passed);
  }
}

class AdmissionTest : public testing::Test {
 protected:
  Result<Admission::Place> enter(bool is_large, std::chrono::milliseconds patience = 1h,
                                 const Status& wanted = {}) {
    return admission_.enter(is_large, SteadyClock::now() + patience, [&] { return wanted; });
  }

  Admission admission_{{.running_max = 1, .waiting_max = 0}, {.running_max = 1, .waiting_max = 2}};
};

TEST_F(AdmissionTest, PlacesGoInOrderAndAFullQueueRefuses) {
  std::optional running(valueOrFail(enter(true)));
  std::vector<uint32_t> order;
  std::vector<std::thread> waiters;
  for (uint32_t i = 0; i < 2; ++i) {
    waiters.emplace_back([&, i] {
      if (const auto place = enter(true); place.ok()) order.push_back(i);
    });
    while (admission_.counts(true).waiting <= i) std::this_thread::yield();
  }
  EXPECT_TRUE(isOverloaded(enter(true).status()));
  EXPECT_TRUE(enter(false).ok());
  running.reset();
  for (std::thread& waiter : waiters) waiter.join();
  EXPECT_THAT(order, testing::ElementsAre(0, 1));
  EXPECT_EQ(admission_.counts(true).running, 0);
  EXPECT_EQ(admission_.counts(true).refused, 1);
}

TEST_F(AdmissionTest, AWaitEndsAtItsTimeOrWhenTheQueryIsNotWanted) {
  const auto running = enter(true);
  EXPECT_TRUE(isOverloaded(enter(true, 1ms).status()));
  EXPECT_EQ(enter(true, 1h, {ErrorCode::kCancelled, ""}).status().code(), ErrorCode::kCancelled);
  EXPECT_EQ(admission_.counts(true).waiting, 0);
}

TEST_F(AdmissionTest, AQueryThatGrowsFreesItsSmallPlace) {
  auto first = enter(false);
  EXPECT_TRUE(isOverloaded(enter(false).status()));
  EXPECT_TRUE(first->tryGrow(/*even_if_full=*/false));
  auto second = enter(false);
  EXPECT_FALSE(second->tryGrow(/*even_if_full=*/false));
  EXPECT_TRUE(second->tryGrow(/*even_if_full=*/true));
  EXPECT_EQ(admission_.counts(false).running, 0);
  EXPECT_EQ(admission_.counts(true).running, 2);
}

TableState tableWithQuota(uint64_t id, double per_second) {
  TableState table = emptyTable(fmt::format("t{}", id), TableType::kOffline);
  TableDefinition definition = *table.definition;
  definition.id = TableId{id};
  definition.config.json = fmt::format(R"({{"quota":{{"maxQueriesPerSecond":{}}}}})", per_second);
  table.definition = std::make_shared<const TableDefinition>(std::move(definition));
  return table;
}

TEST(QueryQuotasTest, AQueryCountsOnceForEachTableOrNotAtAll) {
  const ClusterState state = clusterOf({tableWithQuota(1, 4), tableWithQuota(2, 1)});
  QueryQuotas quotas;
  quotas.follow(state);
  const auto start = SteadyClock::now();
  const auto passed = [&](const std::vector<TableId>& tables, std::chrono::milliseconds time) {
    int count = 0;
    for (int i = 0; i < 10; ++i) count += quotas.take(tables, start + time).ok() ? 1 : 0;
    return count;
  };
  EXPECT_EQ(passed({TableId{1}, TableId{2}}, 0ms), 1);
  EXPECT_EQ(passed({TableId{1}, TableId{1}}, 0ms), 3);
  quotas.follow(state);
  EXPECT_EQ(passed({TableId{1}}, 500ms), 2);
  EXPECT_EQ(passed({TableId{1}}, 1h), 4);
  EXPECT_EQ(passed({TableId{3}}, 1h), 10);
}

bool isLarge(std::string_view sql, uint32_t row_count, bool is_sorted = false) {
  TableState table = emptyTable("t", TableType::kOffline);
  TableDefinition definition = *table.definition;
  if (is_sorted) definition.config.indexes.sorted_column = {"id"};
  table.definition = std::make_shared<const TableDefinition>(std::move(definition));
  SegmentState segment = servedSegment("1", {"A"});
  segment.record.file->row_count = row_count;
  put(table, std::move(segment));
  const RoutingSnapshot routing(clusterOf({table}), {});
  PlannedQuery query = valueOrFail(planQuery(sql, "", Dialect::kStandard, routing));
  const std::array scans = {routeFragment(routing.routeOf("t"), query, 1).scans};
  return isEstimatedLarge(query, scans);
}

TEST(QuerySizeTest, OnlyWorkThatNoShortcutAvoidsCounts) {
  constexpr uint32_t kMany = 1'000'000'000;
  EXPECT_TRUE(isLarge("SELECT day, MAX(id) FROM t GROUP BY day", kMany));
  EXPECT_FALSE(isLarge("SELECT day, MAX(id) FROM t GROUP BY day", 100'000));
  EXPECT_TRUE(isLarge("SELECT id FROM t", kMany));
  EXPECT_FALSE(isLarge("SELECT id FROM t LIMIT 10", kMany));
  EXPECT_FALSE(isLarge("SELECT COUNT(*) FROM t", kMany));
  EXPECT_TRUE(isLarge("SELECT day FROM t WHERE id = 7", kMany));
  EXPECT_FALSE(isLarge("SELECT day FROM t WHERE id = 7", kMany, /*is_sorted=*/true));
}

}  // namespace
}  // namespace gamay
