// What the binder alone decides: scopes, views, hints and bounds. tests/sql checks the answers.
#include "planner/binder/binder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "planner/binder/dialect_choice.h"
#include "planner/logical/walk.h"
#include "sql/parser.h"
#include "unit/planner/sample_catalog.h"

namespace gamay {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Binder : public ::testing::Test, public Catalog {
 public:
  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    return tables_.findTable(name);
  }
  std::vector<std::string> tableNames() const override { return tables_.tableNames(); }
  std::optional<CatalogView> findView(std::string_view name) const override {
    const auto found = std::ranges::find(views, name, &CatalogView::name);
    return found == views.end() ? std::nullopt : std::optional(*found);
  }

  Result<logical::Query> bind(std::string_view text) const {
    return catchFailure([&] {
      ExprBuilder builder(Dialect::kStandard, /*null_handling=*/true);
      return bindQuery(sql::parseStatement(text).query,
                       {.dialect = Dialect::kStandard, .null_handling = true}, *this, builder);
    });
  }

  std::string errorOf(std::string_view text) const { return bind(text).status().message(); }

  // From the innermost.
  std::vector<logical::Join> joinsOf(std::string_view text) const {
    std::vector<logical::Join> joins;
    const logical::Query query = valueOrFail(bind(text));
    forEachRelation(query.root, [&](const logical::Relation& relation) {
      if (const auto* join = relation.as<logical::Join>()) joins.push_back(*join);
    });
    return joins;
  }

  std::vector<CatalogView> views;

 private:
  SampleCatalog tables_;
};

TEST_F(Binder, ErrorsAboutNamesSayWhatToWrite) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"SELECT name FROM wines w, grapes", "ambiguous: write w.Name or grapes.Name"},
      {"SELECT color FROM wines, grapes", "in tables 'wines', 'grapes'; did you mean 'colour'?"},
      {"SELECT g.i FROM wines w, grapes g", "unknown column 'i' in table 'grapes'"},
      {"SELECT x.i FROM wines w, grapes g", "which this query calls 'w', 'g'"},
      {"SELECT (SELECT w.i FROM grapes w) FROM wines w", "unknown column 'i' in table 'grapes'"},
      {"SELECT (SELECT nmae) FROM wines", "did you mean 'Name'?"},
      {"SELECT 1 FROM wines, wines", "column 22: two tables are called 'wines'"},
      {"WITH reds AS (SELECT 1) SELECT 1 FROM rds", "did you mean 'reds'?"},
      {"SELECT 1 FROM wines WHERE rank() OVER () = 1", "use QUALIFY"},
      {"SELECT ts FROM wines UNION SELECT b FROM wines", "in column 1 of UNION, no type holds"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(errorOf(text), HasSubstr(message)) << text;
}

TEST_F(Binder, AJoinDependsOnlyOnTheQueryWhoseRowItsRightSideReads) {
  const std::vector<logical::Join> joins = joinsOf(
      "SELECT 1 FROM wines w WHERE EXISTS (SELECT 1 FROM grapes WHERE colour IN (SELECT w.name))");
  ASSERT_EQ(joins.size(), 2);
  EXPECT_FALSE(joins[0].is_dependent);
  EXPECT_TRUE(joins[1].is_dependent);
}

TEST_F(Binder, OnlyASubqueryThatMayHaveTwoRowsIsGuardedByItsBranch) {
  const std::vector<logical::Join> joins = joinsOf(
      "SELECT CASE WHEN b THEN (SELECT name FROM grapes) ELSE (SELECT MAX(name) FROM grapes) END "
      "FROM wines");
  ASSERT_EQ(joins.size(), 2);
  EXPECT_EQ(joins[0].conditions.size(), 1);
  EXPECT_TRUE(joins[1].conditions.empty());
}

TEST_F(Binder, HintsChooseTheStrategy) {
  using enum logical::JoinStrategy;
  const auto strategy_of = [&](std::string_view hint) {
    return joinsOf(fmt::format("SELECT /*+ {} */ i FROM wines JOIN grapes USING (name)", hint))[0]
        .strategy;
  };
  EXPECT_EQ(strategy_of("joinOptions(join_strategy='lookup')"), kLocal);
  EXPECT_EQ(strategy_of("joinOptions(join_strategy='hash')"), kShuffle);
  EXPECT_EQ(strategy_of("joinOptions(join_strategy='hash', right_distribution_type='broadcast')"),
            kBroadcast);
  EXPECT_EQ(strategy_of("aggOptions(join_strategy='hash')"), kAny);
}

TEST_F(Binder, AViewIsBoundInItsOwnDialectAndSeesNoOuterName) {
  views = {{"halves", "SELECT i / 2 FROM wines", Dialect::kSingleStage, {"half"}},
           {"loose", "SELECT colour"}};
  const logical::Query query = valueOrFail(bind("SELECT half, i / 2 FROM halves, wines"));
  EXPECT_EQ(query.outputs[0].type, Type(TypeId::kDouble));
  EXPECT_EQ(query.outputs[1].type, Type(TypeId::kInt));
  EXPECT_THAT(query.names, ElementsAre("half", "i / 2"));
  EXPECT_THAT(errorOf("SELECT (SELECT * FROM loose) FROM grapes"),
              HasSubstr("column 23: in the view 'loose', line 1, column 8: unknown column"));
}

TEST_F(Binder, AViewHasTheSameTypesInsideAnAggregation) {
  views = {{"doubled", "SELECT i * 2 FROM wines", Dialect::kSingleStage}};
  const logical::Query query =
      valueOrFail(bind("SELECT (SELECT * FROM doubled) FROM wines GROUP BY i"));
  EXPECT_EQ(query.outputs[0].type, Type(TypeId::kDouble));
}

TEST_F(Binder, ViewsCannotMultiplyAQueryWithoutBound) {
  views = {{"a", "SELECT * FROM b"}, {"b", "SELECT * FROM a"}};
  EXPECT_THAT(errorOf("SELECT * FROM a"), HasSubstr("'a' reads itself: a -> b -> a"));

  views = {{"v0", "SELECT 1 AS x"}};
  for (int i = 1; i < 20; ++i) {
    views.push_back({fmt::format("v{}", i),
                     fmt::format("SELECT * FROM v{0} UNION ALL SELECT * FROM v{0}", i - 1)});
  }
  EXPECT_THAT(errorOf("SELECT * FROM v14"), HasSubstr("more than 4096 subqueries"));
  EXPECT_THAT(errorOf("SELECT * FROM v19"), HasSubstr("views nest more than 16 deep"));
}

TEST_F(Binder, OnlyWhatNeedsItLeavesTheSingleStageDialect) {
  views = {{"v", "SELECT 1"}};
  const auto stays = [&](std::string_view text) {
    return dialectFor(sql::parseStatement(text).query, Dialect::kSingleStage, *this, "") ==
           Dialect::kSingleStage;
  };
  EXPECT_TRUE(stays("SELECT SUM(i) FROM wines WHERE (i, l) = (1, 2) GROUP BY b"));
  EXPECT_TRUE(stays("SELECT i FROM (SELECT gapfill(ts) FROM (SELECT ts FROM wines))"));
  for (const char* text :
       {"SELECT * FROM v", "SELECT * FROM (SELECT 1)", "SELECT 1 UNION SELECT 2",
        "SELECT 1 FROM wines, grapes", "SELECT i FROM wines ORDER BY rank() OVER ()",
        "SELECT COUNT(*) FILTER (WHERE i IN (SELECT 1)) FROM wines",
        "SELECT i FROM wines GROUP BY ROLLUP (i)"}) {
    EXPECT_FALSE(stays(text)) << text;
  }
}

TEST_F(Binder, DistinctTellsASortKeyWithASubqueryFromASelectItem) {
  const auto sorts_by_item = [&](std::string_view key) {
    const logical::Query query = valueOrFail(bind(fmt::format(
        "SELECT COUNT(DISTINCT i) + (SELECT 1) FROM wines GROUP BY name ORDER BY {}", key)));
    return query.root.as<logical::Sort>()->keys[0].variable == query.outputs[0];
  };
  EXPECT_TRUE(sorts_by_item("COUNT(DISTINCT i) + (SELECT 1)"));
  EXPECT_FALSE(sorts_by_item("COUNT(i) + (SELECT 1)"));
}

}  // namespace
}  // namespace gamay
