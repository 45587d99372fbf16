// The cache, against planning afresh.
#include "planner/plan_cache.h"

#include <gtest/gtest.h>

#include <random>

#include "common/clock.h"
#include "planner/plan_codec.h"
#include "unit/planner/sample_catalog.h"

namespace gamay {
namespace {

class ChangingCatalog final : public Catalog {
 public:
  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    return name == "wines" ? wines : sample_.findTable(name);
  }
  std::vector<std::string> tableNames() const override { return sample_.tableNames(); }
  std::optional<CatalogView> findView(std::string_view name) const override {
    return view && view->name == name ? view : std::nullopt;
  }

  std::shared_ptr<const CatalogTable> wines = SampleCatalog().findTable("wines");
  std::optional<CatalogView> view;

 private:
  SampleCatalog sample_;
};

std::string textOf(const Result<PlannedQuery>& query) {
  if (!query.ok()) return query.status().message();
  return fmt::format("{} {} {} {}", encodePlan(*query->plan), encodeParameters(query->parameters),
                     query->options.timeout.value_or(std::chrono::milliseconds(0)).count(),
                     static_cast<int>(query->options.dialect));
}

class PlanCacheTest : public testing::Test {
 protected:
  // Whether the cache had the plan.
  bool ask(std::string_view sql, Dialect dialect = Dialect::kStandard,
           std::string_view options = "") {
    const uint64_t hits = cache_.counts().hits;
    EXPECT_EQ(textOf(cache_.plan(sql, options, dialect, catalog_)),
              textOf(planQuery(sql, options, dialect, catalog_)))
        << sql;
    return cache_.counts().hits > hits;
  }

  ChangingCatalog catalog_;
  PlanCache cache_;
};

TEST_F(PlanCacheTest, GivesWhatPlanningWouldForAnyLiterals) {
  const std::array<std::vector<std::string_view>, 2> literals = {
      std::vector<std::string_view>{"0", "1", "1", "2", "7", "3000000000", "9223372036854775808",
                                    "1.0", "1.5", "2.25", "1e2", "1e999", "0.12345678901234567"},
      {"'a'", "'a'", "'b%'", "'it''s'", "'1'", "'2.5'", "''", "'('", "'2024-01-02 03:04:05'",
       "'day'", "'$.a'", R"('"$.a"=1')"}};
  std::mt19937 random(5);
  // # stands for a number, and ? for a string.
  for (const std::string_view shape : {
           "SELECT i FROM wines WHERE i = # AND l >= -# AND d < #",
           "SELECT i FROM wines WHERE f BETWEEN # AND # OR dec IN (#, #) OR big > #",
           "SELECT i FROM wines WHERE i IN (#, ?) AND name <> ? AND tags = ?",
           "SELECT i FROM wines WHERE ts > ? AND name = # AND b = #",
           "SELECT i FROM wines WHERE # = # AND l > # / # AND i < # + # * i",
           "SELECT i FROM wines WHERE name LIKE ? ESCAPE ? OR regexp_like(name, ?)",
           "SELECT i FROM wines WHERE TEXT_MATCH(name, ?) AND TEXT_MATCH(tags, ?)",
           "SELECT i FROM wines WHERE JSON_MATCH(name, ?) AND jsonPathString(name, ?) = ?",
           "SELECT i FROM wines WHERE dateTrunc(?, ts) < TIMESTAMP ? + INTERVAL # DAY",
           "SELECT i FROM wines WHERE CAST(? AS INT) = i AND CAST(# AS DECIMAL(9, #)) < dec",
           "SELECT i FROM wines WHERE CASE WHEN i = # THEN # ELSE NULLIF(#, #) END = #",
           "SELECT i + #, SUM(l * #) FROM wines WHERE i % # = 1 GROUP BY i + # ORDER BY # LIMIT #",
           "SELECT x FROM (SELECT l / # AS x FROM wines WHERE l / # > 1) WHERE x < # AND ? = ?",
           "WITH w AS (SELECT * FROM wines WHERE i > #) SELECT COUNT(*) FROM w WHERE name < ?",
           "SET timeoutMs=#; SELECT ? FROM wines WHERE lookup('grapes','colour','name',name) = ?",
       }) {
    for (int round = 0; round < 120; ++round) {
      // Mostly the first few, so that many queries are sound and some literals repeat.
      const auto pick = [&](const auto& list) {
        return list[random() % (random() % 5 == 0 ? list.size() : 4)];
      };
      std::string sql;
      for (const char c : shape) {
        sql += c == '#' || c == '?' ? pick(literals[c == '?' ? 1 : 0]) : std::string_view(&c, 1);
      }
      ask(sql, round % 2 == 0 ? Dialect::kStandard : Dialect::kSingleStage);
    }
  }
  EXPECT_GT(cache_.counts().hits, 300U);
}

TEST_F(PlanCacheTest, ServesOtherLiteralsOfAWhereAlone) {
  EXPECT_FALSE(ask("SELECT i FROM wines WHERE l = 5 AND TEXT_MATCH(name, 'red') LIMIT 3"));
  EXPECT_TRUE(ask("SELECT i FROM wines WHERE l = 66 AND TEXT_MATCH(name, 'dry') LIMIT 3"));
  EXPECT_FALSE(ask("SELECT i FROM wines WHERE l = 5 AND TEXT_MATCH(name, 'red') LIMIT 4"));
  EXPECT_TRUE(ask("SELECT i FROM wines WHERE l = 7 AND TEXT_MATCH(name, 'red') LIMIT 3"));
  EXPECT_FALSE(ask("SELECT i FROM wines WHERE l = 7 AND TEXT_MATCH(name, '(') LIMIT 3"));
  EXPECT_FALSE(ask("SELECT i FROM wines WHERE l = 7.5 AND TEXT_MATCH(name, 'red') LIMIT 3"));
}

TEST_F(PlanCacheTest, TellsOptionsAndDialectsApart) {
  const std::string_view sql = "SELECT i / 2 FROM wines";
  for (const bool is_known : {false, true}) {
    EXPECT_EQ(ask(sql), is_known);
    EXPECT_EQ(ask(sql, Dialect::kSingleStage), is_known);
    EXPECT_EQ(ask(sql, Dialect::kSingleStage, "enableNullHandling=true"), is_known);
    EXPECT_FALSE(ask(sql, Dialect::kSingleStage, "accelerate=false"));
  }
}

TEST_F(PlanCacheTest, ReadsTheClockEachTime) {
  const auto bound = [&] {
    const std::string_view sql = "SELECT i FROM wines WHERE l > now() - 1000";
    const PlannedQuery query = valueOrFail(cache_.plan(sql, "", Dialect::kMultiStage, catalog_));
    return query.parameters.at(0).as<int64_t>();
  };
  const int64_t first = bound();
  while (SystemClock().nowMillis() <= first + 1000) std::this_thread::yield();
  EXPECT_GT(bound(), first);
  EXPECT_EQ(cache_.counts().hits, 1U);
}

TEST_F(PlanCacheTest, KeepsNoPlanThatHasASeedOrGoesByStatistics) {
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(cache_.plan("SELECT rand() FROM wines", "", Dialect::kStandard, catalog_).ok());
    ask("SELECT 1 FROM wines JOIN grapes USING (name)");
  }
  EXPECT_EQ(cache_.counts().bytes, 0U);
}

TEST_F(PlanCacheTest, FollowsTablesAndViews) {
  catalog_.view = {.name = "v", .sql = "SELECT * FROM wines WHERE i = 1"};
  const std::string_view sql = "SELECT * FROM v WHERE l = 2";
  ask(sql);
  EXPECT_TRUE(ask(sql));

  catalog_.view->sql = "SELECT * FROM wines WHERE i = 9";
  EXPECT_FALSE(ask(sql));
  auto narrower = std::make_shared<CatalogTable>(*catalog_.wines);
  narrower->columns.pop_back();
  catalog_.wines = narrower;
  EXPECT_FALSE(ask(sql));
  EXPECT_TRUE(ask(sql));
  catalog_.wines = nullptr;
  EXPECT_FALSE(ask(sql));
}

TEST_F(PlanCacheTest, StaysWithinItsBoundAndKeepsWhatIsUsed) {
  constexpr size_t kBytesMax = 64 << 10;
  PlanCache cache(kBytesMax);
  for (int round = 0; round < 100; ++round) {
    for (const int name : {round + 1, 0}) {
      const std::string sql = fmt::format("SELECT i AS x{} FROM wines", name);
      ASSERT_TRUE(cache.plan(sql, "", Dialect::kStandard, catalog_).ok());
      ASSERT_LE(cache.counts().bytes, kBytesMax);
    }
  }
  EXPECT_EQ(cache.counts().hits, 99U);
}

}  // namespace
}  // namespace gamay
