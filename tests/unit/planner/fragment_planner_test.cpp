// Where the parts of a query run, and what passes between them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/value_text.h"
#include "planner/cost/table_statistics.h"
#include "planner/plan_check.h"
#include "planner/planner.h"

namespace gamay {
namespace {

using ::testing::ElementsAre;

// Each table has the LONG columns k, a and b.
class SpreadCatalog final : public Catalog {
 public:
  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    auto table = std::make_shared<CatalogTable>(CatalogTable{std::string(name)});
    for (const char* column : {"k", "a", "b"}) {
      table->columns.push_back(
          {columnIdFor(column), column, TypeId::kLong, *parseValue(TypeId::kLong, "0")});
    }
    return table;
  }
  std::vector<std::string> tableNames() const override { return {}; }

  std::shared_ptr<const TableStatistics> statisticsOf(std::string_view table) const override {
    auto statistics = std::make_shared<TableStatistics>();
    statistics->row_count = kTables.at(std::string(table)).first;
    return statistics;
  }

  TableLayout layoutOf(std::span<const std::string> tables) const override {
    TableLayout layout{.worker_count = worker_count};
    for (const std::string& table : tables) layout.tables.push_back(kTables.at(table).second);
    return layout;
  }

  uint32_t worker_count = 3;

 private:
  static inline const std::map<std::string, std::pair<uint64_t, TableLayout::Table>> kTables = {
      {"sales", {90'000'000, {.partition_column = "k", .partitioning = "murmur/8"}}},
      {"returns", {60'000'000, {.partition_column = "k", .partitioning = "murmur/8"}}},
      {"visits", {60'000'000, {.partition_column = "k", .partitioning = "modulo/8"}}},
      {"shops", {100, {}}},
      {"lands", {100, {.is_on_every_worker = true}}}};
};

std::string textOf(const PlanNode& node) {
  constexpr std::array kNames = {"",       "",      "row",    "filter", "",
                                 "unnest", "",      "sort",   "limit",  "gapfill",
                                 "",       "union", "expand", "join",   "window"};
  std::string text = kNames.at(node.operation.index());
  if (const auto* scan = std::get_if<ScanNode>(&node.operation)) {
    constexpr std::array kSpreads = {"", ":by-partition", ":whole"};
    text = scan->table + kSpreads.at(static_cast<size_t>(scan->spread));
    text.append(scan->key_filters.size(), '*');
  } else if (const auto* receive = std::get_if<ReceiveNode>(&node.operation)) {
    text = fmt::format("{}#{}", receive->order.empty() ? "" : "merged", receive->fragment);
  } else if (const auto* kept = std::get_if<KeptRowsNode>(&node.operation)) {
    text = fmt::format("kept#{}", kept->fragment);
  } else if (const auto* aggregate = std::get_if<AggregateNode>(&node.operation)) {
    text = aggregate->step == AggregateStep::kPartial ? "partial" : "final";
  } else if (const auto* join = std::get_if<JoinNode>(&node.operation)) {
    if (std::ranges::any_of(join->key_filters, &KeyFilterSource::is_partial)) text += ":merging";
  } else if (std::holds_alternative<ProjectNode>(node.operation)) {
    return textOf(node.inputs[0]);
  }
  for (const PlanNode& input : node.inputs) {
    text += (&input == node.inputs.data() ? "(" : ", ") + textOf(input);
  }
  return node.inputs.empty() ? text : text + ")";
}

// A star marks each of a scan's key filters.
std::vector<std::string> fragmentsOf(std::string_view sql, uint32_t worker_count = 3) {
  constexpr std::array kPlacements = {"broker", "servers", "workers", "first"};
  constexpr std::array kDeliveries = {"", " broadcast", " hashed", " kept"};
  SpreadCatalog catalog;
  catalog.worker_count = worker_count;
  const PlannedQuery query = valueOrFail(planQuery(sql, "", Dialect::kStandard, catalog));
  checkPlan(*query.plan, query.parameters);
  std::vector<std::string> fragments;
  for (const Fragment& fragment : query.plan->fragments) {
    fragments.push_back(
        fmt::format("{}: {}{}", kPlacements.at(static_cast<size_t>(fragment.placement)),
                    textOf(fragment.root), kDeliveries.at(static_cast<size_t>(fragment.delivery))));
  }
  return fragments;
}

TEST(FragmentPlanner, OneWorkerNeedsNoExchangeButTheLast) {
  EXPECT_THAT(
      fragmentsOf("SELECT s.a, SUM(r.b) FROM sales s JOIN returns r ON s.a = r.a GROUP BY 1 "
                  "ORDER BY 2",
                  1),
      ElementsAre("broker: #1", "first: sort(final(partial(join(sales:whole*, returns:whole))))"));
}

TEST(FragmentPlanner, SmallSidesAreBroadcastOrReadInPlace) {
  EXPECT_THAT(fragmentsOf("SELECT s.b, t.b FROM sales s JOIN shops t ON s.a = t.a"),
              ElementsAre("broker: #1", "workers: join(sales*, #2)", "workers: shops broadcast"));
  EXPECT_THAT(fragmentsOf("SELECT s.b, t.b FROM sales s JOIN lands t ON s.a = t.a"),
              ElementsAre("broker: #1", "workers: join(sales*, lands:whole)"));
  // Each worker would draw other rows.
  EXPECT_THAT(fragmentsOf("SELECT s.b, t.b FROM sales s "
                          "JOIN (SELECT * FROM lands WHERE rand() < 0.5) t ON s.a = t.a"),
              ElementsAre("broker: #1", "workers: join(sales*, #2)", "workers: lands broadcast"));
}

TEST(FragmentPlanner, LargeSidesAreShuffledUnlessTheirPartitionsMatch) {
  EXPECT_THAT(
      fragmentsOf("SELECT s.b, r.b FROM sales s JOIN returns r ON s.k = r.k"),
      ElementsAre("broker: #1", "workers: join(sales:by-partition*, returns:by-partition)"));
  EXPECT_THAT(fragmentsOf("SELECT s.b, v.b FROM sales s JOIN visits v ON s.k = v.k"),
              ElementsAre("broker: #1", "workers: join:merging(#3, #2)", "workers: visits hashed",
                          "workers: sales* hashed"));
}

TEST(FragmentPlanner, RowsThatAreTogetherAlreadyDoNotMove) {
  EXPECT_THAT(fragmentsOf("SELECT s.a, SUM(s.b * v.b) FROM sales s JOIN visits v ON s.a = v.a "
                          "GROUP BY s.a"),
              ElementsAre("broker: #1", "workers: final(partial(join:merging(#3, #2)))",
                          "workers: visits hashed", "workers: sales* hashed"));
  EXPECT_THAT(fragmentsOf("SELECT rank() OVER (PARTITION BY k, b ORDER BY a) FROM sales"),
              ElementsAre("broker: #1", "workers: window(sales:by-partition)"));
}

TEST(FragmentPlanner, SidesWhoseUnmatchedRowsCountAreNeverBroadcast) {
  EXPECT_THAT(fragmentsOf("SELECT s.b, t.b FROM sales s FULL JOIN shops t ON s.a = t.a"),
              ElementsAre("broker: #1", "workers: join(#3, #2)", "workers: shops hashed",
                          "workers: sales hashed"));
  EXPECT_THAT(fragmentsOf("SELECT s.b, t.b FROM sales s FULL JOIN shops t ON s.a < t.a"),
              ElementsAre("broker: #1", "first: join(#3, #2)", "workers: shops", "workers: sales"));
}

TEST(FragmentPlanner, EveryWorkerSeesTheNullsOfANotIn) {
  EXPECT_THAT(
      fragmentsOf("SELECT b FROM sales WHERE k NOT IN (SELECT k FROM returns)"),
      ElementsAre("broker: #1", "workers: filter(join(sales, #2))", "workers: returns broadcast"));
}

TEST(FragmentPlanner, HintsChooseTheExchange) {
  EXPECT_THAT(fragmentsOf("SELECT /*+ joinOptions(right_distribution_type='broadcast') */ s.b, r.b "
                          "FROM sales s JOIN returns r ON s.k = r.k"),
              ElementsAre("broker: #1", "workers: join(sales*, #2)", "workers: returns broadcast"));
  EXPECT_THAT(fragmentsOf("SELECT /*+ joinOptions(join_strategy='hash') */ s.b, t.b "
                          "FROM sales s JOIN shops t ON s.a = t.a"),
              ElementsAre("broker: #1", "workers: join:merging(#3, #2)", "workers: shops hashed",
                          "workers: sales* hashed"));
}

TEST(FragmentPlanner, WorkersSortAndTheBrokerMerges) {
  EXPECT_THAT(fragmentsOf("SELECT s.b FROM sales s JOIN lands t ON s.a = t.a ORDER BY t.b"),
              ElementsAre("broker: merged#1", "workers: sort(join(sales*, lands:whole))"));
}

TEST(FragmentPlanner, KeyFiltersStopAtLimitsAndSharedRows) {
  EXPECT_THAT(fragmentsOf("SELECT s.b FROM (SELECT * FROM sales ORDER BY b LIMIT 1000000) s "
                          "JOIN shops t ON s.a = t.a",
                          1),
              ElementsAre("broker: #1", "first: join(limit(sort(sales:whole)), shops:whole)"));
  EXPECT_THAT(fragmentsOf("WITH s AS (SELECT a, SUM(b) AS b FROM sales GROUP BY a) "
                          "SELECT x.a FROM s x JOIN s y ON x.a = y.b",
                          1),
              ElementsAre("broker: #1", "first: join(kept#2, kept#2)",
                          "first: final(partial(sales:whole)) kept"));
}

}  // namespace
}  // namespace gamay
