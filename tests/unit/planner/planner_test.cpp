// The shape of plans, and what only the planner can get wrong. tests/sql checks the answers.
#include "planner/planner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "expr/scalar_function.h"
#include "planner/expr_text.h"
#include "planner/views/time_grain.h"
#include "unit/planner/sample_catalog.h"

namespace gamay {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// From the source up.
std::string operatorsOf(const PlanNode& node) {
  constexpr std::array kNames = {"scan",   "receive",   "row",  "filter", "project",
                                 "unnest", "aggregate", "sort", "limit"};
  const std::string name = kNames.at(node.operation.index());
  return node.inputs.empty() ? name : operatorsOf(node.inputs[0]) + " " + name;
}

std::vector<std::string> fragmentsOf(std::string_view sql) {
  std::vector<std::string> fragments;
  const PlannedQuery query = *planSample(sql);
  for (const Fragment& fragment : query.plan->fragments) {
    fragments.push_back(operatorsOf(fragment.root));
  }
  return fragments;
}

const ScanNode& scanOf(const PlannedQuery& query) {
  const PlanNode* node = &query.plan->fragments.back().root;
  while (!node->inputs.empty()) node = node->inputs.data();
  return std::get<ScanNode>(node->operation);
}

std::string show(const Expr& expr, const PlannedQuery& query) {
  if (expr.kind == ExprKind::kColumn) return fmt::format("#{}", expr.index);
  if (expr.kind == ExprKind::kParameter) {
    return fmt::format("{}:{}", formatValue(query.parameters[expr.index]), expr.type.name());
  }
  constexpr std::array kKinds = {"",    "",       "",     "cast",     "and", "or",
                                 "not", "isnull", "case", "coalesce", "any"};
  std::string text(expr.function != nullptr ? expr.function->name
                                            : kKinds.at(static_cast<size_t>(expr.kind)));
  for (const Expr& argument : expr.args) text += " " + show(argument, query);
  return "(" + text + ")";
}

std::string filterOf(const std::string& condition, Dialect dialect = Dialect::kSingleStage) {
  const auto query = planSample("SELECT COUNT(*) FROM wines WHERE " + condition, dialect);
  return query.ok() ? show(*scanOf(*query).filter, *query) : query.status().message();
}

TEST(Planner, SplitsWorkBetweenServersAndTheCoordinator) {
  EXPECT_THAT(fragmentsOf("SELECT 1"), ElementsAre("row project limit"));
  EXPECT_THAT(fragmentsOf("SELECT i, d FROM wines"), ElementsAre("receive limit", "scan limit"));
  EXPECT_THAT(fragmentsOf("SELECT i + 1 FROM wines ORDER BY d"),
              ElementsAre("receive sort limit project", "scan project sort"));
  EXPECT_THAT(fragmentsOf("SELECT DISTINCT i FROM wines"),
              ElementsAre("receive aggregate limit", "scan aggregate"));
  EXPECT_THAT(
      fragmentsOf(
          "SELECT tags FROM wines GROUP BY tags, ints HAVING SUM(i * l) > 1 ORDER BY MAX(d)"),
      ElementsAre("receive aggregate filter project sort limit project",
                  "scan unnest unnest aggregate"));
}

TEST(Planner, ScansOnlyWhatIsNeeded) {
  const PlannedQuery query = *planSample(
      "SELECT SUM(i), sum(I) + 1, COUNT(d), COUNT(*) FROM wines WHERE l > 0 AND i IS NULL");
  const ScanNode& scan = scanOf(query);
  EXPECT_THAT(scan.outputs, ElementsAre(0));
  ASSERT_EQ(scan.columns.size(), 3);
  EXPECT_TRUE(scan.columns[0].name == "i" && !scan.columns[0].reads_nulls);
  EXPECT_TRUE(std::ranges::any_of(
      scan.columns, [](const auto& column) { return column.name == "i" && column.reads_nulls; }));
  EXPECT_EQ(std::get<AggregateNode>(query.plan->fragments[1].root.operation).calls.size(), 2);
}

TEST(Planner, ConstantsTakeTheColumnsType) {
  EXPECT_EQ(filterOf("i = 43.0"), "(equals #0 43:INT)");
  EXPECT_EQ(filterOf("'7' < i"), "(greaterthan #0 7:INT)");
  EXPECT_EQ(filterOf("i < 3000000000"), "(lessthan #0 3000000000:LONG)");
  EXPECT_EQ(filterOf("i < -1.5"), "(lessthanorequal #0 -2:LONG)");
  EXPECT_EQ(filterOf("l >= 2 * 3 + 0.5"), "(greaterthan #0 6:LONG)");
  EXPECT_EQ(filterOf("l = 9007199254740993.0"), "(equals #0 9007199254740993:LONG)");
  EXPECT_EQ(filterOf("f BETWEEN 0.1 AND 2"), "(between #0 0.1:FLOAT 2.0:FLOAT)");
  EXPECT_EQ(filterOf("d IN (1, '2.5')"), "(in #0 1.0:DOUBLE 2.5:DOUBLE)");
  EXPECT_EQ(filterOf("dec > 0.06 - 0.015", Dialect::kStandard), "(greaterthan #0 0.04:DECIMAL)");
  EXPECT_EQ(filterOf("i IN (1, 2.5, 3)"), "(in #0 1:INT 3:INT)");
  EXPECT_EQ(filterOf("name = 12"), "(equals #0 12:STRING)");
  EXPECT_EQ(filterOf("ints <> 2.0"), "(not (any #0 (equals #0 2:INT)))");
  EXPECT_EQ(filterOf("i < l AND f < d AND l < ts"),
            "(and (lessthan #0 #1) (lessthan #2 #3) (lessthan #1 #4))");
}

TEST(Planner, QueriesThatDifferInLiteralsShareAPlansExpressions) {
  const PlannedQuery one = *planSample("SELECT i FROM wines WHERE l IN (1, 1) AND name > 'a'");
  const PlannedQuery two = *planSample("SELECT i FROM wines WHERE l IN (2, 3) AND name > 'b'");
  EXPECT_EQ(scanOf(one).filter, scanOf(two).filter);
  EXPECT_EQ(one.parameters.size(), 3);
}

TEST(Planner, OptionsFollowTheirPrecedence) {
  const QueryOptions options =
      planSample(
          "SET TIMEOUTMS=1; SELECT 1 OPTION(timeoutMs=2, clientQueryId=b); SET accelerate=false",
          Dialect::kSingleStage, "timeoutMs=3;;clientQueryId=c; maxExecutionThreads = 4;other")
          ->options;
  EXPECT_EQ(options.timeout, std::chrono::milliseconds(1));
  EXPECT_EQ(options.client_query_id, "b");
  EXPECT_EQ(options.threads_max, 4);
  EXPECT_FALSE(options.accelerate || options.null_handling);

  const auto dialect_of = [](std::string_view sql, std::string_view request) {
    return planSample(sql, Dialect::kMultiStage, request)->options.dialect;
  };
  EXPECT_EQ(dialect_of("SELECT 1", ""), Dialect::kMultiStage);
  EXPECT_EQ(dialect_of("SELECT 1", "dialect=standard;useMultistageEngine=true"),
            Dialect::kStandard);
  EXPECT_EQ(dialect_of("SET useMultistageEngine=false; SELECT 1", "dialect=standard"),
            Dialect::kSingleStage);
}

TEST(Planner, ErrorsGiveThePlaceAndTheFix) {
  using enum ErrorCode;
  const std::vector<std::tuple<std::string, ErrorCode, std::string>> cases = {
      {"SELECT i FROM wine", kUnknownTable,
       "column 15: unknown table 'wine'; did you mean 'wines'?"},
      {"SELECT i,\n nmae FROM wines", kUnknownColumn,
       "line 2, column 2: unknown column 'nmae' in table 'wines'; did you mean 'Name'?"},
      {"SELECT lowr(name) FROM wines", kSqlValidation, "did you mean 'lower'?"},
      {"SELECT distinctCont(i) FROM wines", kSqlValidation, "did you mean 'distinctcount'?"},
      {"SELECT CAST(i AS DUBLE) FROM wines", kSqlValidation, "did you mean 'DOUBLE'?"},
      {"SELECT w.i FROM wines v", kUnknownColumn, "which this query calls 'v'"},
      {"SELECT COUNT(*), d FROM wines", kSqlValidation,
       "column 18: column 'd' must be in GROUP BY"},
      {"SELECT i FROM wines WHERE SUM(i) > 1", kSqlValidation, "use HAVING"},
      {"SELECT i FROM wines WHERE i = 'x'", kSqlValidation,
       "column 29: cannot compare INT with 'x'"},
      {"SELECT lower(i, i) FROM wines", kSqlValidation, "lower takes (STRING), not (INT, INT)"},
      {"SELECT regexp_like(name, '(') FROM wines", kSqlValidation, "column 8: '(' is not a valid"},
      {"INSERT INTO wines SELECT nmae FROM wines", kUnsupported, "only a query can stand here"},
      {"SET timeoutMs=0; SELECT 1", kSqlValidation, "timeoutMs must be a positive whole number"},
  };
  for (const auto& [sql, code, message] : cases) {
    const Status status = planSample(sql).status();
    EXPECT_EQ(status.code(), code) << sql;
    EXPECT_THAT(status.message(), HasSubstr(message));
  }
}

TEST(Planner, ShorthandsCannotMultiplyAQueryWithoutBound) {
  std::string expression = "i";
  for (int level = 0; level < 100; ++level) expression = fmt::format("NULLIF({}, 1)", expression);
  EXPECT_THAT(filterOf(expression + " = 0"), HasSubstr("once it is written out in full"));
}

TEST(Planner, BoundsOperatorsButNotTheMembersOfAList) {
  std::string chain = "b";
  std::string list = "0";
  for (int i = 0; i < 50'000; ++i) {
    chain += " OR i = 1";
    list += ", 1";
  }
  EXPECT_THAT(filterOf(chain), HasSubstr("an IN list counts as one"));
  EXPECT_TRUE(filterOf("i IN (" + list + ")").starts_with("(in #0 0:INT 1:INT"));
}

TEST(Planner, CutsALongExpressionBetweenCharacters) {
  std::string name = "a";
  for (int i = 0; i < 200; ++i) name += "é";
  const std::string text = exprText({.kind = ExprKind::kColumn}, {&name, 1}, {});
  EXPECT_TRUE(text.ends_with("é...")) << text;
}

TEST(Planner, ACastToDateIsAViewsDayOnlyInUtc) {
  const Expr time{.kind = ExprKind::kColumn, .type = TypeId::kTimestamp};
  const Expr cast{.kind = ExprKind::kCast, .type = TypeId::kDate, .args = {time}};
  const Value unused;
  const auto is_grain_in = [&](const char* zone) {
    setenv("TZ", zone, /*overwrite=*/1);
    return TimeGrain::of(cast, [&](const Expr& /*constant*/) -> const Value& { return unused; })
        .has_value();
  };
  const char* given = std::getenv("TZ");
  const std::string before = given != nullptr ? given : "";
  EXPECT_TRUE(is_grain_in("UTC"));
  EXPECT_FALSE(is_grain_in("Fixed/UTC+09:00:00"));
  if (given != nullptr) {
    setenv("TZ", before.c_str(), /*overwrite=*/1);
  } else {
    unsetenv("TZ");
  }
}

}  // namespace
}  // namespace gamay
