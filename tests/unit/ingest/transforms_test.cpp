#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ingest/message_decoder.h"
#include "ingest/transform_plan.h"
#include "unit/ingest/test_table.h"

namespace gamay {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using Transforms = std::vector<std::pair<std::string, std::string>>;

TestTable tableOf(const std::vector<std::string_view>& columns, const Transforms& transforms) {
  TestTable table = TestTable::of(columns);
  for (const auto& [column, function] : transforms) {
    table.config.transforms.push_back({column, function, "key"});
  }
  return table;
}

TEST(Transforms, RunInTheOrderOfTheirInputsAndYieldToTheSource) {
  const TestTable table = tableOf({"label STRING", "twice LONG", "n INT"},
                                  {{"label", "concat('n', twice, '')"}, {"twice", "n * 2"}});
  EXPECT_THAT(table.read(R"({"n": 2} {"n": 3, "twice": 7} {"label": "own"} {"n": null})", "json"),
              ElementsAre("n4|4|2", "n7|7|3", "own|NULL|NULL", "NULL|NULL|NULL"));
}

TEST(Transforms, ReadFieldsThatTheSchemaLacks) {
  const TestTable table =
      tableOf({"doc JSON", "city STRING", "size STRING", "ms LONG", "count INT", "parts STRING[]"},
              {{"doc", R"(jsonFormat("group"))"},
               {"city", R"(jsonPathString("group", '$.city'))"},
               {"size", "CASE WHEN n > 9 THEN 'large' ELSE 'small' END"},
               {"ms", "fromEpochSeconds(seconds)"},
               {"count", "arrayLength(tags)"},
               {"parts", "split(path, '/')"}});
  const Rows expected = {R"({"city":"Lyon"}|Lyon|large|5000|2|[a,b])"};
  EXPECT_EQ(table.read(R"({"group": {"city": "Lyon"}, "n": 10, "seconds": 5, "tags": [1, 2],
                           "path": "a/b"})",
                       "json"),
            expected);
  DataFileSummary summary;
  EXPECT_EQ(table.read("group,n,seconds,tags,path\n\"{\"\"city\"\": \"\"Lyon\"\"}\",10,5,1;2,a/b",
                       "csv", {}, &summary),
            expected);
  EXPECT_THAT(summary.missing_columns, ElementsAre());
}

TEST(Transforms, AComparisonDoesNotRoundAFieldForItsOtherUses) {
  const TestTable table = tableOf(
      {"id LONG", "guest INT"}, {{"id", "uid"}, {"guest", "CASE WHEN uid = 0 THEN 1 ELSE 0 END"}});
  EXPECT_THAT(table.read(R"({"uid": 1234567890123456789} {"uid": 0})", "json"),
              ElementsAre("1234567890123456789|0", "0|1"));
}

TEST(Transforms, ADerivedTimeIsNotTakenFromTheClockUnlessItIsNull) {
  const TestTable table = TestTable::fromJson(
      R"json("dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "EPOCH",
          "granularity": "DAYS", "transformFunction": "fromEpochDays(day)"}])json",
      R"("segmentsConfig": {"timeColumnName": "ts"})");
  EXPECT_THAT(table.read(R"({"day": 2} {"day": null})", "json"),
              ElementsAre("172800000", "1700000000000"));
}

TEST(Transforms, ARowThatCannotBeComputedIsNamedAndCostsNoOther) {
  TestTable table = tableOf({"text STRING", "n INT"}, {{"n", "CAST(text AS LONG)"}});
  const std::vector<StreamMessage> messages = {{StreamOffset{5}, R"({"text": "x"})"},
                                               {StreamOffset{6}, "{oops"},
                                               {StreamOffset{7}, R"({"text": "1"})"},
                                               {StreamOffset{8}, R"({"text": "9999999999"})"},
                                               {StreamOffset{9}, R"({"text": "y", "n": 2})"}};
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  const DecodedMessages& decoded = decoder.decode(messages);
  EXPECT_THAT(rowsOf(decoded.rows), ElementsAre("1|1", "y|2"));
  Rows rejected;
  for (const RejectedMessage& message : decoded.rejected) {
    rejected.push_back(fmt::format("{} {}", message.offset, message.cause));
  }
  EXPECT_THAT(rejected, ElementsAre(HasSubstr("5 n = CAST(text AS LONG): "), HasSubstr("6 not a"),
                                    AllOf(HasSubstr("8 n = "), HasSubstr("does not fit"))));

  std::string file = "text\n";
  for (int i = 1; i <= 5000; ++i) file += i == 2100 ? "x\n" : "1\n";
  EXPECT_THAT(table.read(file, "csv"), ElementsAre(HasSubstr("error: row 2100: n = ")));
  table.config.continue_on_error = true;
  DataFileSummary summary;
  EXPECT_EQ(table.read(file, "csv", {}, &summary).at(2099), "x|NULL");
  EXPECT_EQ(summary.counts.unfit, 1);
}

TEST(Transforms, ACastThatARowSkipsCannotRejectIt) {
  const TestTable table = tableOf({"kind STRING", "n LONG"},
                                  {{"n", "CASE WHEN kind = 'num' THEN CAST(v AS LONG) END"}});
  EXPECT_THAT(table.read(R"({"kind": "num", "v": "5"} {"kind": "word", "v": "abc"})", "json"),
              ElementsAre("num|5", "word|NULL"));
}

TEST(Transforms, AFaultyOneIsRefusedWithItsCause) {
  const std::vector<std::pair<Transforms, std::string>> cases = {
      {{{"c", "a"}}, "has no column 'c'"},
      {{{"a", "b"}, {"A", "1"}}, "two transforms"},
      {{{"a", "b + 1"}, {"b", "lower(a)"}}, "computed from itself"},
      {{{"a", "lowr(b)"}}, "did you mean"},
      {{{"a", "1 + "}}, "column 5"},
      {{{"a", "b FROM t"}}, "the end of the expression"},
      {{{"a", "rand()"}}, "needs a seed"},
      {{{"a", "lookUp('t', 'a', 'b', b)"}}, "only in a query"},
      {{{"a", "SUM(b)"}}, "aggregate"},
      {{{"a", "split(b, ',')"}}, "cannot hold"},
      {{{"a", "dateTrunc('fortnight', x)"}}, "fortnight"},
  };
  for (const auto& [transforms, complaint] : cases) {
    const TestTable table = tableOf({"a INT", "b STRING"}, transforms);
    EXPECT_THAT(checkTable(table.config, table.schema).message(),
                AllOf(HasSubstr("key: "), HasSubstr(complaint)));
  }
}

}  // namespace
}  // namespace gamay
