#include "planner/plan_codec.h"

#include <gtest/gtest.h>

#include <random>

#include "expr/evaluator.h"
#include "sql/parser.h"
#include "unit/planner/sample_catalog.h"

namespace gamay {
namespace {

constexpr std::string_view kRichQuery =
    "SELECT DISTINCT tags, CASE WHEN MIN(d) > 1 THEN 'x' END, COUNT(*), AVG(i + l), "
    "histogram(d, 0, 9, 3) FILTER (WHERE i > 1), lastWithTime(i, l, 'LONG') FROM wines "
    "WHERE ints IN (1, 2) OR NOT name LIKE 'a%' AND big IS NULL GROUP BY tags HAVING SUM(f) > 0 "
    "ORDER BY 3 DESC LIMIT 4 OFFSET 2";

void expectRoundTrip(const PlannedQuery& query, std::string_view sql) {
  const std::string bytes = encodePlan(*query.plan);
  const Result<Plan> plan = decodePlan(bytes);
  ASSERT_TRUE(plan.ok()) << plan.status().message() << " in " << sql;
  EXPECT_EQ(encodePlan(*plan), bytes);
  const auto parameters = decodeParameters(encodeParameters(query.parameters));
  EXPECT_EQ(encodeParameters(*parameters), encodeParameters(query.parameters));
  EXPECT_TRUE(checkParameters(*plan, *parameters).ok()) << sql;
}

// Every $ in a template is another expression.
std::string randomExpression(std::mt19937& random, int depth) {
  static const std::vector<std::string> kLeaves = {"i",
                                                   "l",
                                                   "f",
                                                   "d",
                                                   "big",
                                                   "dec",
                                                   "b",
                                                   "ts",
                                                   "name",
                                                   "ints",
                                                   "tags",
                                                   "NULL",
                                                   "TRUE",
                                                   "0",
                                                   "2.5",
                                                   "1e30",
                                                   "'1'",
                                                   "'x'",
                                                   "x'00'",
                                                   "DATE '2024-01-01'",
                                                   "9223372036854775807",
                                                   "0.123456789"};
  static const std::vector<std::string> kTemplates = {"($ + $)",
                                                      "($ * $)",
                                                      "($ / $)",
                                                      "($ % $)",
                                                      "(- $)",
                                                      "($ = $)",
                                                      "($ <> $)",
                                                      "($ < $)",
                                                      "($ IN ($, $))",
                                                      "($ BETWEEN $ AND $)",
                                                      "($ LIKE $)",
                                                      "($ AND $)",
                                                      "(NOT $)",
                                                      "($ IS NULL)",
                                                      "($ IS DISTINCT FROM $)",
                                                      "($ || $)",
                                                      "concat($, $)",
                                                      "COALESCE($, $)",
                                                      "NULLIF($, $)",
                                                      "CASE $ WHEN $ THEN $ END",
                                                      "CAST($ AS INT)",
                                                      "CAST($ AS DECIMAL(18, 9))",
                                                      "CAST($ AS DATE)",
                                                      "CAST($ AS JSON)",
                                                      "abs($)",
                                                      "floor($)",
                                                      "upper($)",
                                                      "arrayLength($)",
                                                      "regexp_like($, $)",
                                                      "SUM($)",
                                                      "MIN($)",
                                                      "AVG($)",
                                                      "COUNT($)",
                                                      "COUNT(DISTINCT $)",
                                                      "percentile($, $)",
                                                      "arrayAgg(DISTINCT $)",
                                                      "lastWithTime($, $)",
                                                      "distinctCountHLL($) FILTER (WHERE $)",
                                                      "maxMV($)"};
  if (depth == 0 || random() % 4 == 0) return kLeaves[random() % kLeaves.size()];
  std::string text;
  for (const char c : kTemplates[random() % kTemplates.size()]) {
    text += c == '$' ? randomExpression(random, depth - 1) : std::string(1, c);
  }
  return text;
}

// Decoding checks every type, so this also shows that the binder makes only sound plans.
TEST(PlanCodec, WhateverThePlannerMakesSurvives) {
  expectRoundTrip(*planSample(kRichQuery), kRichQuery);
  std::mt19937 random(11);
  int planned = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string sql = fmt::format("SELECT {}{} FROM wines", round % 5 == 0 ? "DISTINCT " : "",
                                        randomExpression(random, 1 + (round % 4)));
    const auto query = planSample(sql, static_cast<Dialect>(round % 3));
    if (!query.ok()) {
      ASSERT_EQ(query.status().code(), ErrorCode::kSqlValidation) << sql;
      continue;
    }
    ++planned;
    ASSERT_NO_FATAL_FAILURE(expectRoundTrip(*query, sql));
  }
  EXPECT_GT(planned, 5000);
}

TEST(PlanCodec, AnAliasInsideTheDeepestExpressionSurvives) {
  std::string chain;
  for (uint32_t level = 1; level < sql::kNestingMax; ++level) chain += " IS NULL";
  const std::string sql = fmt::format("SELECT name{0} AS x FROM wines ORDER BY x{0}", chain);
  const auto query = planSample(sql);
  ASSERT_TRUE(query.ok()) << query.status().message();
  expectRoundTrip(*query, sql);
}

TEST(PlanCodec, DamageIsRefusedOrHarmless) {
  const PlannedQuery query = *planSample(kRichQuery);
  const std::string bytes = encodePlan(*query.plan);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_EQ(decodePlan(bytes.substr(0, size)).status().code(), ErrorCode::kCorrupt);
  }
  for (size_t place = 1; place < bytes.size(); ++place) {
    for (const int flip : {1, 2, 128}) {
      std::string damaged = bytes;
      damaged[place] = static_cast<char>(damaged[place] ^ flip);
      const Result<Plan> plan = decodePlan(damaged);
      const Status status = plan.ok() ? checkParameters(*plan, query.parameters) : plan.status();
      if (!status.ok()) {
        EXPECT_EQ(status.code(), ErrorCode::kCorrupt);
        continue;
      }
      const PlanNode& scan = plan->fragments[1].root.inputs[0].inputs[0];
      const Status made = catchFailure(
          [&] { makeEvaluator(*std::get<ScanNode>(scan.operation).filter, query.parameters); });
      EXPECT_TRUE(made.ok() || made.code() == ErrorCode::kSqlRuntime) << made.message();
    }
  }
}

TEST(PlanCodec, RefusesOtherVersionsEndlessNestingAndWrongParameters) {
  const PlannedQuery query = *planSample(kRichQuery);
  std::string newer = encodePlan(*query.plan);
  newer[0] = 6;
  EXPECT_EQ(decodePlan(newer).status().code(), ErrorCode::kUnsupported);

  PlanNode top{.operation = SingleRowNode()};
  for (int level = 0; level < 5000; ++level) {
    PlanNode above{.operation = LimitNode()};
    above.inputs.push_back(std::move(top));
    top = std::move(above);
  }
  Plan deep;
  deep.fragments.push_back({.root = std::move(top)});
  EXPECT_EQ(decodePlan(encodePlan(deep)).status().code(), ErrorCode::kCorrupt);

  EXPECT_EQ(checkParameters(*query.plan, {}).code(), ErrorCode::kCorrupt);
  const std::vector<Value> untyped(query.parameters.size());
  EXPECT_EQ(checkParameters(*query.plan, untyped).code(), ErrorCode::kCorrupt);
}

}  // namespace
}  // namespace gamay
