// The shape that each rule gives. tests/sql and tests/differential check the answers.
#include "planner/rules/rules.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/value_text.h"
#include "planner/binder/binder.h"
#include "planner/cost/estimator.h"
#include "planner/cost/table_statistics.h"
#include "planner/logical/text.h"
#include "planner/optimizer.h"
#include "sql/parser.h"

namespace gamay::logical {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Any name is a table of a million rows. Its `id` is unique, and its other columns have 100 values.
class AnyCatalog final : public Catalog {
 public:
  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    using enum TypeId;
    auto table = std::make_shared<CatalogTable>(CatalogTable{std::string(name)});
    const std::vector<std::pair<std::string, Type>> columns = {
        {"id", kLong}, {"k", kInt},    {"a", kInt},
        {"b", kInt},   {"s", kString}, {"xs", Type(kInt).array()}};
    for (const auto& [column, type] : columns) {
      table->columns.push_back(
          {columnIdFor(column), column, type, *parseValue(type.element(), "0")});
    }
    return table;
  }
  std::vector<std::string> tableNames() const override { return {}; }

  std::shared_ptr<const TableStatistics> statisticsOf(std::string_view name) const override {
    ++statistics_asked;
    auto statistics = std::make_shared<TableStatistics>(TableStatistics{.row_count = 1'000'000});
    const std::shared_ptr<const CatalogTable> table = findTable(name);
    for (const CatalogColumn& column : table->columns) {
      statistics->columns.push_back({.id = column.id,
                                     .type = column.type,
                                     .sample = Vector(column.type),
                                     .distinct_count = column.name == "id" ? 1e6 : 100});
    }
    return statistics;
  }

  mutable int statistics_asked = 0;
};

struct Bound {
  explicit Bound(std::string_view sql)
      : query(bindQuery(sql::parseStatement(sql).query, options, catalog, builder)) {}

  void apply(void (*rule)(Query&)) { rule(query); }
  void apply(void (*rule)(Query&, Rewriting&)) { rule(query, rewriting); }
  template <typename Result>
  void apply(Result (*rule)(Query&, Rewriting&, Estimator&)) {
    Estimator estimator(query, builder, catalog);
    rule(query, rewriting, estimator);
  }

  std::string optimized() {
    optimize(query, builder, catalog, options);
    return textOf(query, builder);
  }

  AnyCatalog catalog;
  QueryOptions options{.dialect = Dialect::kStandard, .null_handling = true};
  ExprBuilder builder{Dialect::kStandard, /*null_handling=*/true};
  Rewriting rewriting{builder};
  Query query;
};

// The last rule is the one under test. Any before it set the scene.
template <typename... Rules>
std::string after(std::string_view sql, Rules... rules) {
  Bound bound(sql);
  (bound.apply(rules), ...);
  return textOf(bound.query, bound.builder);
}

TEST(PushFilters, SortsConditionsAmongTheSidesAndTheJoin) {
  EXPECT_EQ(after("SELECT t.a FROM t, u WHERE t.a < u.a AND t.k = u.k AND t.b = 1 AND u.b = 2",
                  pushFilters),
            "inner(scan t | filter t.b = 1; scan u | filter u.b = 2) on t.k = u.k AND t.a < u.a");
}

TEST(PushFilters, RespectsPaddedAndKeptSides) {
  EXPECT_EQ(after("SELECT t.a FROM t LEFT JOIN u ON t.k = u.k AND t.a = 1 AND u.a = 2 WHERE t.b = "
                  "3 AND u.b IS NULL",
                  pushFilters),
            "left(scan t | filter t.b = 3; scan u | filter u.a = 2) on t.k = u.k AND t.a = 1 | "
            "filter u.b IS NULL");
  EXPECT_EQ(after("SELECT t.a FROM t FULL JOIN u ON t.k = u.k AND u.a = 2 WHERE t.b IS NULL",
                  pushFilters),
            "full(scan t; scan u) on t.k = u.k AND u.a = 2 | filter t.b IS NULL");
  EXPECT_EQ(after("SELECT t.a FROM t ASOF JOIN u MATCH_CONDITION(t.id > u.id) ON t.k = u.k WHERE "
                  "t.a = 1 AND u.a = 2",
                  pushFilters),
            "inner(scan t | filter t.a = 1; scan u) on t.k = u.k asof t.id, u.id | filter u.a = 2");
}

TEST(PushFilters, PassesKeysPartitionsAndUnionsButNoLimit) {
  EXPECT_EQ(after("SELECT k FROM t GROUP BY k HAVING SUM(a) > 1 AND k = 2", pushFilters),
            "scan t | filter t.k = 2 | aggregate $1=sum(t.a) by t.k | filter $1 > 1");
  EXPECT_EQ(after("SELECT xs FROM t GROUP BY xs HAVING xs = 2", pushFilters),
            "scan t | aggregate by t.xs | filter t.xs = 2");
  EXPECT_EQ(after("SELECT * FROM (SELECT k, a, RANK() OVER (PARTITION BY k ORDER BY a) FROM t) "
                  "WHERE a = 1 AND k = 2",
                  pushFilters),
            "scan t | filter t.k = 2 | window $1=rank() by t.k order t.a | filter t.a = 1");
  EXPECT_EQ(after("SELECT * FROM (SELECT a, 1 AS n FROM t UNION ALL SELECT b, 2 FROM u) WHERE a > "
                  "0 AND n = 1",
                  pushFilters),
            "union(scan t | filter t.a > 0 | compute $1=1; scan u | filter u.b > 0 AND false | "
            "compute $2=2) as ($3, $4)=(t.a, $1), (u.b, $2)");
  EXPECT_EQ(after("SELECT * FROM (SELECT a FROM t LIMIT 5) WHERE a = 1", pushFilters),
            "scan t | limit 5 | filter t.a = 1");
}

TEST(PushFilters, KeepsWhatCanFailBehindItsGuards) {
  EXPECT_EQ(after("SELECT t.a FROM t JOIN u ON t.k = u.k WHERE t.a / t.b > 1 AND t.a % 7 = 1",
                  pushFilters),
            "inner(scan t | filter mod(t.a, 7) = 1; scan u) on t.k = u.k | filter (t.a / t.b) > 1");
  EXPECT_EQ(after("SELECT k FROM t GROUP BY k HAVING SUM(a) > 1 AND 6 / k = 2", pushFilters),
            "scan t | aggregate $1=sum(t.a) by t.k | filter $1 > 1 AND (6 / t.k) = 2");
  EXPECT_EQ(after("SELECT t.a FROM t LEFT JOIN u ON t.b <> 0 AND t.a / t.b = u.k", pushFilters,
                  pushFilters),
            "left(scan t; scan u) on case(t.b <> 0, t.a / t.b, null) = u.k AND t.b <> 0");
}

TEST(PushFilters, FindsTheJoinOfAKeyThatCanFail) {
  EXPECT_EQ(after("SELECT t.a FROM t, u, v WHERE t.k + 1 = u.k AND u.a = v.a", pushFilters),
            "inner(inner(scan t; scan u) on (t.k + 1) = u.k; scan v) on u.a = v.a");
}

TEST(PushFilters, FindsTheKeyOfAJoinBesideRand) {
  EXPECT_THAT(after("SELECT t.a FROM t, u WHERE rand() < 0.5 AND t.k = u.k", pushFilters),
              HasSubstr("inner(scan t; scan u) on t.k = u.k | window"));
}

TEST(PushFilters, TakesSearchesToTheirScans) {
  EXPECT_THAT(after("SELECT t.a FROM t JOIN u ON t.k = u.k WHERE t.a / t.b > 1 AND JSON_MATCH(u.s, "
                    "'\"$.a\" = 1') AND TEXT_MATCH(t.s, 'x')",
                    pushFilters),
              ::testing::ContainsRegex("scan t . filter textmatch.*scan u . filter jsonmatch"));
}

TEST(FactorDisjunctions, TakesOutWhatEveryBranchHas) {
  EXPECT_EQ(after("SELECT t.a FROM t, u WHERE t.k = u.k AND t.a = 1 OR u.a = 2 AND u.k = t.k",
                  factorDisjunctions),
            "inner(scan t; scan u) | filter t.k = u.k AND ((t.a = 1) OR (u.a = 2))");
  EXPECT_EQ(after("SELECT a FROM t WHERE a = 1 OR a = 1 AND b = 2", factorDisjunctions),
            "scan t | filter t.a = 1");
  EXPECT_EQ(
      after("SELECT a FROM t WHERE b > 0 AND a / b = 1 OR b < 0 AND a / b = 1", factorDisjunctions),
      "scan t | filter ((t.b > 0) AND ((t.a / t.b) = 1)) OR ((t.b < 0) AND ((t.a / t.b) = 1))");
}

TEST(DeriveTableFilters, NeedsATableInEveryBranch) {
  EXPECT_EQ(after("SELECT t.a FROM t JOIN u ON t.a = 1 AND u.a = 2 OR t.a = 3 AND t.b < u.b",
                  deriveTableFilters),
            "inner(scan t; scan u) on ((t.a = 1) OR (t.a = 3)) AND (((t.a = 1) AND (u.a = 2)) OR "
            "((t.a = 3) AND (t.b < u.b)))");
}

TEST(CarryConstants, FollowsChainsOfEqualities) {
  EXPECT_EQ(after("SELECT t.a FROM t, u, v WHERE t.k = u.k AND u.k = v.id AND v.id < 5",
                  pushFilters, carryConstants, pushFilters),
            "inner(inner(scan t | filter t.k < 5; scan u | filter u.k < 5) on t.k = u.k; scan v | "
            "filter v.id < 5) on u.k = v.id");
  EXPECT_EQ(
      after("SELECT t.a FROM t LEFT JOIN u ON t.k = u.k AND t.a = u.a AND u.a = 1 WHERE t.k = 2",
            pushFilters, carryConstants),
      "left(scan t | filter t.k = 2; scan u | filter u.a = 1 AND u.k = 2) on t.k = u.k AND t.a = "
      "u.a");
}

TEST(NarrowOuterJoins, NeedsAConditionThatRejectsNulls) {
  const auto kind = [](const std::string& rest) {
    const std::string text =
        after("SELECT t.a FROM t FULL JOIN u ON t.k = u.k " + rest, narrowOuterJoins);
    const size_t end = text.find("(scan t");
    const size_t start = text.rfind('(', end - 1) + 1;
    return text.substr(start, end - start);
  };
  EXPECT_EQ(kind("WHERE t.a = 1"), "left");
  EXPECT_EQ(kind("WHERE u.a = 1 OR u.b IS NOT NULL"), "right");
  EXPECT_EQ(kind("WHERE t.a < u.a"), "inner");
  EXPECT_EQ(kind("WHERE t.a = 1 OR u.a = 1"), "full");
  EXPECT_EQ(kind("WHERE COALESCE(t.a, 1) = 1 AND u.a IS NULL"), "full");
  EXPECT_EQ(kind("JOIN v ON v.a = t.a"), "left");
  EXPECT_EQ(kind("LEFT JOIN v ON v.a = t.a"), "full");
}

TEST(SimplifyExistenceTests, DropsWhatCannotChangeWhetherThereIsARow) {
  EXPECT_EQ(
      after("SELECT a FROM t WHERE EXISTS (SELECT a FROM u WHERE u.k = t.k ORDER BY a LIMIT 3)",
            simplifyExistenceTests),
      "dependent mark(scan t; scan u | filter u.k = t.k) as $1 | filter $1");
  EXPECT_EQ(after("SELECT a FROM t WHERE EXISTS (SELECT a FROM u LIMIT 3 OFFSET 2)",
                  simplifyExistenceTests),
            "mark(scan t; scan u | limit 3 offset 2 | limit 1) as $1 | filter $1");
  EXPECT_THAT(after("SELECT a FROM t WHERE a IN (SELECT a FROM u LIMIT 3)", simplifyExistenceTests),
              HasSubstr("limit 3"));
}

TEST(LiftCorrelatedConditions, MakesThemTheJoins) {
  EXPECT_EQ(after("SELECT a FROM t WHERE EXISTS (SELECT a FROM u WHERE u.k = t.k AND u.a <> t.a "
                  "AND u.b = 1)",
                  liftCorrelatedConditions),
            "mark(scan t; scan u | filter u.b = 1) on u.k = t.k AND u.a <> t.a as $1 | filter $1");
}

TEST(LiftCorrelatedConditions, CountsZeroForAMissingGroup) {
  EXPECT_EQ(after("SELECT (SELECT COUNT(*) + MAX(a) FROM u WHERE u.k = t.k) FROM t",
                  liftCorrelatedConditions),
            "left(scan t; scan u | aggregate $1=count(), $2=max(u.a) by u.k) on t.k = u.k | "
            "compute $3=coalesce($1, 0) | compute $4=$3 + $2");
}

TEST(LiftCorrelatedConditions, KeepsAHint) {
  Bound bound(
      "SELECT /*+ joinOptions(join_strategy='hash') */ (SELECT MAX(a) FROM u WHERE k = t.k) FROM "
      "t");
  bound.apply(liftCorrelatedConditions);
  ASSERT_NE(bound.query.root.as<Join>(), nullptr);
  EXPECT_EQ(bound.query.root.as<Join>()->strategy, JoinStrategy::kShuffle);
}

TEST(LiftCorrelatedConditions, LeavesWhatNeedsTheOuterValues) {
  for (const std::string subquery :
       {"SELECT SUM(a) FROM u WHERE u.k < t.k", "SELECT SUM(a / b) FROM u WHERE u.k = t.k",
        "SELECT a FROM u WHERE u.k = t.k LIMIT 1"}) {
    EXPECT_THAT(after("SELECT (" + subquery + ") FROM t", liftCorrelatedConditions),
                HasSubstr("dependent"));
  }
}

TEST(JoinWithOuterValues, GivesEachValueItsGroup) {
  EXPECT_EQ(after("SELECT (SELECT COUNT(*) FROM u WHERE u.k < t.k) FROM t", joinWithOuterValues),
            "#0 = scan t; single(#0; left(#0 | aggregate by t.k''; inner(scan u; #0 | aggregate by "
            "t.k''') | filter u.k < t.k''' | compute $1=true) on t.k'' <=> t.k''' | aggregate "
            "$2=count() if $1 by t.k'') on t.k' <=> t.k''");
}

TEST(JoinWithOuterValues, NumbersRowsForALimit) {
  EXPECT_EQ(
      after("SELECT (SELECT a FROM u WHERE u.k = t.k ORDER BY a LIMIT 1 OFFSET 2) FROM t",
            joinWithOuterValues),
      "#0 = scan t; single(#0; inner(scan u; #0 | aggregate by t.k'') | filter u.k = t.k'' | "
      "window $1=row_number() by t.k'' order u.a | filter between($1, 3, 3)) on t.k' <=> t.k''");
}

TEST(JoinWithOuterValues, NumbersOuterRowsThatHoldArrays) {
  EXPECT_EQ(
      after("SELECT (SELECT e FROM UNNEST(t.xs) AS x(e)) FROM t", joinWithOuterValues),
      "#0 = scan t | window $1=row_number(); single(#0; #0 | unnest ($2)=(t.xs'')) on $1' = $1''");
}

TEST(CompareWithExtremes, KeepsTheValueThatDecidesAndANull) {
  EXPECT_EQ(after("SELECT a < ANY (SELECT b FROM u) FROM t", compareWithExtremes),
            "mark(scan t; scan u | aggregate $1=max(u.b) by $2=u.b IS NULL) test t.a < $1 as $3");
  EXPECT_THAT(after("SELECT a < ALL (SELECT b FROM u) FROM t", compareWithExtremes),
              HasSubstr("min(u.b)"));
}

TEST(TurnMarksIntoSemiJoins, KeepsTheNullsOfNotIn) {
  const auto turned = [](const std::string& condition) {
    return after("SELECT a FROM t WHERE " + condition, pushFilters, turnMarksIntoSemiJoins,
                 pruneUnused);
  };
  EXPECT_EQ(turned("k IN (SELECT k FROM u)"), "semi(scan t; scan u) on t.k = u.k");
  EXPECT_EQ(turned("NOT EXISTS (SELECT k FROM u)"), "anti(scan t; scan u)");
  EXPECT_THAT(turned("k > 0 AND k NOT IN (SELECT k FROM u)"), HasSubstr("mark("));
  EXPECT_THAT(turned("k > 0 AND k NOT IN (SELECT k FROM u WHERE k IS NOT NULL)"),
              HasSubstr("anti("));
  EXPECT_THAT(turned("a = 1 OR k IN (SELECT k FROM u)"), HasSubstr("mark("));
}

TEST(RelaxSingleJoins, NeedsProofOfOneRow) {
  const auto relaxed = [](const std::string& subquery) {
    return after("SELECT (" + subquery + ") FROM t", liftCorrelatedConditions, relaxSingleJoins);
  };
  EXPECT_THAT(relaxed("SELECT MAX(a) FROM u"), HasSubstr("inner("));
  EXPECT_THAT(relaxed("SELECT a FROM u LIMIT 1"), HasSubstr("left("));
  EXPECT_THAT(relaxed("SELECT MAX(a) FROM u WHERE u.k = t.k GROUP BY k"), HasSubstr("left("));
  EXPECT_THAT(relaxed("SELECT MAX(a) FROM u WHERE u.k = t.k GROUP BY b"), HasSubstr("single("));
}

TEST(InlineSharedReadOnce, KeepsThoseReadTwice) {
  EXPECT_EQ(after("WITH x AS (SELECT a FROM t), y AS (SELECT a FROM x), z AS (SELECT a FROM x) "
                  "SELECT p.a FROM y p, y q",
                  inlineSharedReadOnce, removeAliases),
            "#0 = scan t; inner(#0; #0)");
}

TEST(InlineCheapShared, ScansAgainUnlessThatRepeatsWork) {
  const auto is_inlined = [](const std::string& body, const std::string& filter) {
    const std::string sql = "WITH x AS (" + body + ") SELECT p.a FROM x p, x q " + filter;
    return !after(sql, pushFilters, inlineCheapShared).starts_with("#0 =");
  };
  EXPECT_TRUE(is_inlined("SELECT a FROM t", ""));
  EXPECT_TRUE(is_inlined("SELECT a FROM t WHERE b = 1", "WHERE p.a = 1"));
  EXPECT_FALSE(is_inlined("SELECT a FROM t WHERE b = 1", ""));
  EXPECT_FALSE(is_inlined("SELECT DISTINCT a FROM t", "WHERE p.a = 1"));
  EXPECT_FALSE(is_inlined("SELECT rand() AS a FROM t", "WHERE p.a < 1"));
}

TEST(PushFiltersIntoShared, NeedsEveryReaderToFilter) {
  const std::string sql =
      "WITH x AS (SELECT DISTINCT a, b FROM t) SELECT p.a FROM x p, x q WHERE p.a = 1 AND p.b = 2";
  EXPECT_THAT(after(sql, pushFilters, pushFiltersIntoShared), HasSubstr("#0 = scan t | aggregate"));
  EXPECT_THAT(after(sql + " AND q.a = 1 AND q.b = 3", pushFilters, pushFiltersIntoShared),
              HasSubstr("#0 = scan t | filter t.a = 1 AND ((t.b = 2) OR (t.b = 3)) | aggregate"));
}

TEST(PushFiltersIntoShared, TakesWhatAllWantOfOneColumnBelowAnAggregation) {
  EXPECT_THAT(after("WITH x AS (SELECT a, SUM(b) AS n FROM t GROUP BY a) SELECT p.n FROM x p, x q, "
                    "x r WHERE p.a = 1 AND p.n > 0 AND q.a = 2 AND r.a = 1",
                    pushFilters, pushFiltersIntoShared),
              HasSubstr("#0 = scan t | filter (t.a = 1) OR (t.a = 2) | aggregate"));
}

TEST(ShareRepeatedAggregates, NeedsThemAlike) {
  const auto shared = [](const std::string& other) {
    return after("SELECT * FROM (SELECT SUM(a) AS n FROM t WHERE b = 1), (" + other + ")",
                 shareRepeatedAggregates);
  };
  EXPECT_EQ(shared("SELECT SUM(a) AS m FROM t WHERE b = 1"),
            "#0 = scan t | filter t.b = 1 | aggregate $1=sum(t.a); inner(#0; #0)");
  for (const char* other :
       {"SELECT SUM(a) FROM t WHERE b = 2", "SELECT MAX(a) FROM t WHERE b = 1",
        "SELECT SUM(a) FROM u WHERE b = 1", "SELECT SUM(k) FROM t WHERE b = 1"}) {
    EXPECT_THAT(shared(other), Not(HasSubstr("#0")));
  }
}

TEST(ComputeRepeatsOnce, LeavesBranchesAlone) {
  EXPECT_EQ(after("SELECT MIN(reverse(s)), MAX(reverse(s)) FROM t", computeRepeatsOnce),
            "scan t | compute $1=reverse(t.s) | aggregate $2=min($1), $3=max($1)");
  EXPECT_THAT(after("SELECT MIN(CASE WHEN a = 1 THEN reverse(s) END), MAX(reverse(s)) FILTER "
                    "(WHERE a = 2) FROM t",
                    computeRepeatsOnce),
              Not(HasSubstr("compute")));
}

TEST(PushAggregatesBelowJoins, NeedsFewGroups) {
  EXPECT_EQ(after("SELECT t.a, COUNT(*), SUM(u.a) FROM t LEFT JOIN u ON t.id = u.k GROUP BY t.a",
                  pushAggregatesBelowJoins),
            "left(scan t; scan u | aggregate $1=count(), $2=sum(u.a) by u.k) on t.id = u.k | "
            "aggregate $3=sum(coalesce($1, 1)), $4=sum($2) by t.a | compute $5=coalesce($3, 0)");
  for (const char* sql : {"SELECT t.a, SUM(u.a) FROM t JOIN u ON t.id = u.id GROUP BY t.a",
                          "SELECT t.a, SUM(u.a / u.b) FROM t JOIN u ON t.id = u.k GROUP BY t.a",
                          "SELECT SUM(COALESCE(u.a, 1)) FROM t LEFT JOIN u ON t.id = u.k"}) {
    EXPECT_EQ(after(sql, pushAggregatesBelowJoins), after(sql));
  }
}

TEST(PushAggregatesIntoUnions, NeedsFewGroups) {
  const std::string from = " FROM (SELECT id, a FROM t UNION ALL SELECT id, b FROM u) GROUP BY 1";
  EXPECT_EQ(
      after("SELECT a, SUM(id)" + from, pushAggregatesIntoUnions),
      "union(scan t | aggregate $1=sum(t.id) by t.a; scan u | aggregate $2=sum(u.id) by u.b) as "
      "($3, $4)=(t.a, $1), (u.b, $2) | aggregate $5=sum($4) by $3 | compute $6=CAST($5 AS LONG)");
  EXPECT_EQ(after("SELECT id, SUM(a)" + from, pushAggregatesIntoUnions),
            after("SELECT id, SUM(a)" + from));
}

TEST(SplitDistinctAggregates, SplitsAPlainQueryOnlyWhereThatIsFree) {
  EXPECT_EQ(
      after("SELECT k, COUNT(DISTINCT a), MAX(b) FROM t GROUP BY k", splitPlainDistinctCounts),
      "scan t | aggregate $1=max(t.b) by t.k, t.a | aggregate $2=count(t.a), $3=max($1) by t.k");
  for (const std::string_view other : {"COUNT(DISTINCT b)", "AVG(b)", "SUM(id)", "MAX(s)"}) {
    const std::string sql = fmt::format("SELECT COUNT(DISTINCT a), {} FROM t", other);
    EXPECT_EQ(after(sql, splitPlainDistinctCounts), after(sql));
  }
}

TEST(SplitDistinctAggregates, RepeatsRowsOnlyWhereItMust) {
  const auto split_all = +[](Query& query, Rewriting& rewriting) {
    splitDistinctAggregates(query, rewriting, nullptr);
  };
  EXPECT_EQ(
      after("SELECT k, COUNT(DISTINCT a), MAX(b) FROM t GROUP BY k", split_all),
      "scan t | aggregate $1=max(t.b) by t.k, t.a | aggregate $2=count(t.a), $3=max($1) by t.k");
  EXPECT_EQ(after("SELECT COUNT(DISTINCT a), SUM(DISTINCT b), AVG(k) FROM t", split_all),
            "scan t | expand ($1, $2, $3)=(t.a, null, null), (null, t.b, null), (null, null, true) "
            "| aggregate $4=avg(t.k) if $3 by $1, $2, $3 | aggregate $5=count($1), $6=sum($2), "
            "$7=anyvalue($4) if $3");
}

TEST(PushLimits, RepeatsThemBelowUnionsAndKeptSides) {
  EXPECT_EQ(after("SELECT a FROM t UNION ALL SELECT b FROM u LIMIT 2 OFFSET 1", pushLimits),
            "union(scan t | limit 3; scan u | limit 3) as ($1)=(t.a), (u.b) | limit 2 offset 1");
  EXPECT_EQ(after("SELECT t.a FROM t LEFT JOIN u ON t.k = u.k ORDER BY t.a LIMIT 2", pushLimits),
            "left(scan t | top 2 by t.a; scan u) on t.k = u.k | top 2 by t.a | limit 2");
  for (const char* sql : {"SELECT t.a FROM t LEFT JOIN u ON t.k = u.k ORDER BY u.a LIMIT 2",
                          "SELECT t.a FROM t JOIN u ON t.k = u.k ORDER BY t.a LIMIT 2"}) {
    EXPECT_THAT(after(sql, pushLimits), HasSubstr("(scan t; scan u) on t.k = u.k | top 2"));
  }
}

TEST(DropUnseenSorts, KeepsThatOfTheResult) {
  EXPECT_EQ(
      after("SELECT x.a FROM (SELECT a FROM t ORDER BY a) x, u ORDER BY u.b", dropUnseenSorts),
      "inner(scan t; scan u) | sort u.b");
}

TEST(DropUnseenSorts, KeepsOneWhoseRowsAreNumbered) {
  const std::string from = " FROM (SELECT a FROM t ORDER BY a)";
  EXPECT_THAT(after("SELECT ROW_NUMBER() OVER ()" + from, dropUnseenSorts), HasSubstr("sort"));
  EXPECT_THAT(after("SELECT RANK() OVER (ORDER BY a)" + from, dropUnseenSorts),
              Not(HasSubstr("sort")));
}

TEST(RemoveAliases, ReadsTheOriginal) {
  EXPECT_EQ(after("WITH x AS (SELECT a, b + 1 AS c FROM t) SELECT c FROM x WHERE a = 1",
                  inlineSharedReadOnce, removeAliases),
            "scan t | compute $1=t.b + 1 | filter t.a = 1");
}

TEST(PruneUnused, DropsWholeOperations) {
  EXPECT_EQ(after("SELECT a FROM (SELECT t.a, t.b + 1, RANK() OVER (ORDER BY t.b), t.b IN (SELECT "
                  "b FROM v) FROM t LEFT JOIN (SELECT DISTINCT k FROM u) x ON t.k = x.k)",
                  pruneUnused),
            "scan t");
  EXPECT_THAT(after("SELECT t.a FROM t LEFT JOIN u ON t.k = u.k", pruneUnused), HasSubstr("left("));
}

TEST(Optimize, LeavesAPlainQueryItsShapeAndAsksForNoStatistics) {
  const std::string sql =
      "SELECT k, COUNT(DISTINCT id), AVG(b) FROM t WHERE a = 1 AND b = 2 OR a = 1 GROUP BY k";
  Bound plain(sql);
  EXPECT_EQ(plain.optimized(), after(sql));
  EXPECT_EQ(plain.catalog.statistics_asked, 0);
  Bound limited(sql);
  limited.options.operator_bytes_max = 1000;
  EXPECT_THAT(limited.optimized(), Not(HasSubstr("distinctcount")));
}

TEST(Optimize, GrowsAQueryOnlySoMuch) {
  std::string doubling_values = "SELECT t.a FROM t, u";
  std::string doubling_tables = "WITH x0 AS (SELECT a FROM t)";
  for (int i = 0; i < 50; ++i) {
    doubling_values = fmt::format("SELECT a + a AS a FROM ({})", doubling_values);
    doubling_tables +=
        fmt::format(", x{0} AS (SELECT a FROM x{1} UNION ALL SELECT a FROM x{1})", i + 1, i);
  }
  for (const std::string& sql :
       {doubling_values + " WHERE a = 1", doubling_tables + " SELECT a FROM x50 WHERE a = 1"}) {
    Bound bound(sql);
    optimize(bound.query, bound.builder, bound.catalog, bound.options);
    size_t size = 0;
    forEachTree(bound.query, [&](const Relation& tree) {
      forEachRelation(tree,
                      [&](const Relation& part) { forEachRead(part, [&](Variable) { ++size; }); });
    });
    EXPECT_LT(size, 50'000);
  }
}

}  // namespace
}  // namespace gamay::logical
