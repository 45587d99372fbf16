#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "expr/sketches/hyper_log_log.h"
#include "ingest/message_decoder.h"
#include "ingest/row_merger.h"
#include "ingest/transform_plan.h"
#include "unit/ingest/test_table.h"

namespace gamay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

// `settings` are members of the ingestionConfig.
TestTable tableWith(const std::vector<std::string_view>& columns, std::string_view settings) {
  return TestTable::fromJson(dimensionsJson(columns),
                             fmt::format(R"("ingestionConfig": {{{}}})", settings));
}

std::string unnesting(std::string_view fields, std::string_view more = "") {
  return fmt::format(R"("complexTypeConfig": {{"fieldsToUnnest": [{}] {}}})", fields, more);
}

std::string filtering(std::string_view function) {
  return fmt::format(R"("filterConfig": {{"filterFunction": "{}"}})", function);
}

std::string enriching(std::string_view functions, bool is_early = false) {
  return fmt::format(R"("enrichmentConfigs": [{{"enricherType": "generateColumn",
      "preComplexTypeTransform": {}, "properties": {{"fieldToFunctionMap": {{{}}}}}}}])",
                     is_early, functions);
}

std::string transforming(const std::map<std::string, std::string>& functions) {
  Rows entries;
  for (const auto& [column, function] : functions) {
    entries.push_back(
        fmt::format(R"({{"columnName": "{}", "transformFunction": "{}"}})", column, function));
  }
  return fmt::format(R"("transformConfigs": [{}])", fmt::join(entries, ","));
}

// At offsets from 0. They point into `payloads`.
std::vector<StreamMessage> messagesOf(const Rows& payloads) {
  std::vector<StreamMessage> messages;
  for (const std::string& payload : payloads) {
    messages.push_back({StreamOffset{std::ssize(messages)}, payload});
  }
  return messages;
}

std::string listOfNumbers(int count) {
  return fmt::format("[{}]", fmt::join(std::vector<int>(count, 7), ","));
}

TEST(Flattening, FindsAFieldAtAnyDepthOrByItsWholeName) {
  const TestTable table = tableWith(
      {"id INT", "a.b.c BIG_DECIMAL", "a.tags STRING[]", "a.b JSON", "a.gone INT"}, unnesting(""));
  DataFileSummary summary;
  EXPECT_THAT(
      table.read(R"({"id": 1, "a": {"b": {"c": 0.12345678901234567890123}, "tags": ["x", "y"]}}
                    {"id": 2, "a": {"b.c": 5}} {"id": 3, "a.b.c": 6} {"id": 4, "a": 7})",
                 "json", {}, &summary),
      ElementsAre(R"(1|0.12345678901234567890123|[x,y]|{"c":0.12345678901234567890123}|NULL)",
                  "2|5|NULL|NULL|NULL", "3|6|NULL|NULL|NULL", "4|NULL|NULL|NULL|NULL"));
  EXPECT_THAT(summary.missing_columns, ElementsAre("a.gone"));
}

TEST(Flattening, UnnestsNestedAndSiblingListsAndKeepsARecordThatHasNone) {
  const TestTable table = tableWith({"id INT", "o.n INT", "o.l.sku STRING", "tags STRING"},
                                    unnesting(R"("tags", "o.l", "o")"));
  EXPECT_THAT(table.read(R"({"id": 1, "o": [{"n": 1, "l": [{"sku": "a"}, {"sku": "b"}]},
                                            {"n": 2, "l": []}, {"l": [{"sku": "c"}]}]}
                            {"id": 2, "o": [{"n": 3}, null], "tags": ["x", "y"]}
                            {"id": 3, "o": [], "tags": []}
                            {"id": 4, "o": {"n": 4}, "tags": "z"})",
                         "json"),
              ElementsAre("1|1|a|NULL", "1|1|b|NULL", "1|2|NULL|NULL", "1|NULL|c|NULL",
                          "2|3|NULL|x", "2|3|NULL|y", "2|NULL|NULL|x", "2|NULL|NULL|y",
                          "3|NULL|NULL|NULL", "4|4|NULL|z"));
}

TEST(Flattening, RenamesPrefixesUnderAnotherDelimiter) {
  const TestTable table = tableWith(
      {"id INT", "was_id INT", "op STRING"},
      unnesting("",
                R"(, "delimiter": "__", "prefixesToRename": {"after__": "", "before__": "was_"})"));
  EXPECT_THAT(
      table.read(R"({"op": "u", "before": {"id": 1}, "after": {"id": 2}} {"id": 3})", "json"),
      ElementsAre("2|1|u", "3|NULL|NULL"));
}

TEST(Flattening, TheModeSaysWhichListsBecomeOneText) {
  const auto read = [](std::string_view mode) {
    const std::string setting = fmt::format(R"(, "collectionNotUnnestedToJson": "{}")", mode);
    return tableWith({"a.p STRING[]", "a.q STRING[]"}, unnesting("", setting))
        .read(R"({"a": {"p": [1, 2], "q": [{}, {}]}})", "json");
  };
  EXPECT_THAT(read("NONE"), ElementsAre("[1,2]|[{},{}]"));
  EXPECT_THAT(read("NON_PRIMITIVE"), ElementsAre("[1,2]|[[{},{}]]"));
  EXPECT_THAT(read("ALL"), ElementsAre("[[1,2]]|[[{},{}]]"));
}

TEST(Flattening, EarlyEnrichersAndTransformsFeedItAndLaterOnesReadIt) {
  const std::vector<std::string_view> columns = {"items.n INT", "twice INT"};
  const std::string csv = "raw\n\"[{\"\"n\"\": 1}, {\"\"n\"\": 2}]\"";
  for (const std::string& steps : {
           enriching(R"x("items": "jsonStringToListOrMap(raw)")x", true) + "," +
               transforming({{"twice", "items.n * 2"}}),
           transforming({{"items", "jsonPathArray(text, '$[*]')"},
                         {"text", "trim(raw)"},
                         {"twice", R"(\"items.n\" * 2)"}}),
       }) {
    EXPECT_THAT(tableWith(columns, unnesting(R"("items")") + "," + steps).read(csv, "csv"),
                ElementsAre("1|2", "2|4"));
  }
}

TEST(Flattening, AFaultNamesTheSourceRowHoweverManyRowsCameBefore) {
  const TestTable table =
      tableWith({"l INT"}, unnesting(R"("l")") + "," + filtering("skip = 'yes'"));
  std::string file;
  for (int i = 1; i <= 3000; ++i) {
    file += fmt::format(R"({{"l": {}, "skip": "{}"}})", listOfNumbers(60), i % 3 == 0 ? "yes" : "");
  }
  DataFileSummary summary;
  EXPECT_EQ(table.read(file, "json", {}, &summary).size(), 120'000);
  EXPECT_EQ(summary.counts.rows_filtered, 60'000);
  EXPECT_THAT(table.read(file + R"({"l": [1, "x"]})", "json"),
              ElementsAre(HasSubstr("row 3001: column l: 'x'")));
  EXPECT_THAT(tableWith({"a.b INT"}, unnesting("")).read("a\n{oops", "csv"),
              ElementsAre(HasSubstr("row 1: field a: '{oops' is not well-formed")));
}

TEST(Flattening, AMessageIsTakenWholeOrNotAtAll) {
  const TestTable table = tableWith({"a INT", "b INT"}, unnesting(R"("a", "b")"));
  const Rows payloads = {R"({"a": [1, 2]})", R"({"a": [3, "x", 4]})",
                         fmt::format(R"({{"a": {0}, "b": {0}}})", listOfNumbers(400)),
                         R"({"a": [5, 6, 7]})", R"({"a": [8.5]})"};
  const std::vector<StreamMessage> messages = messagesOf(payloads);
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  const DecodedMessages& decoded = decoder.decode(messages, /*rows_wanted=*/3);
  EXPECT_EQ(decoded.message_count, 4);
  EXPECT_THAT(rowsOf(decoded.rows), ElementsAre("1|NULL", "2|NULL", "5|NULL", "6|NULL", "7|NULL"));
  EXPECT_EQ(fmt::to_string(fmt::join(decoded.offsets, "")), "00333");
  EXPECT_EQ(decoded.counts.fractions_dropped, 0);
  ASSERT_EQ(decoded.rejected.size(), 2);
  EXPECT_EQ(decoded.rejected[0].text, payloads[1]);
  EXPECT_THAT(decoded.rejected[1].cause, HasSubstr("more than 100000 rows"));
}

TEST(Flattening, MessagesOfVeryManyRowsComeInParts) {
  const TestTable table = tableWith({"a INT", "b INT"}, unnesting(R"("a", "b")"));
  const Rows payloads(5, fmt::format(R"({{"a": {0}, "b": {0}}})", listOfNumbers(250)));
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  const DecodedMessages& decoded = decoder.decode(messagesOf(payloads));
  EXPECT_EQ(decoded.message_count, 2);
  EXPECT_EQ(decoded.rows.rows.size, 2 * 250 * 250);
}

TEST(Flattening, ANestedTimeGoesIntoAnEpochColumnInItsUnit) {
  const TestTable table = TestTable::fromJson(
      R"("dateTimeFieldSpecs": [
          {"name": "e.at", "dataType": "LONG", "format": "EPOCH|SECONDS", "granularity": "DAYS"},
          {"name": "day", "dataType": "INT", "format": "EPOCH|DAYS", "granularity": "DAYS"}])",
      fmt::format(
          R"("segmentsConfig": {{"timeColumnName": "e.at"}}, "ingestionConfig": {{{}, {}}})",
          unnesting(R"("e")"), transforming({{"day", "CAST(e.sent AS TIMESTAMP)"}})));
  EXPECT_THAT(table.read(R"({"e": [{"at": "2020-01-01T00:00:01.5Z", "sent": "1970-01-03T10:00:00Z"},
                                   {}]})",
                         "json"),
              ElementsAre("1577836801|2", "1700000000|NULL"));
}

TEST(Enrichers, ReplaceWhatTheSourceGivesAndComeBeforeTransforms) {
  const TestTable table = tableWith(
      {"day LONG", "label STRING", "next LONG"},
      enriching(R"x("day": "toEpochDays(fromDateTime(day, 'yyyy-MM-dd'))", "label": "upper(word)",
                    "word": "concat('d', day, '')")x") +
          "," + transforming({{"next", "day + 1"}}));
  EXPECT_THAT(table.read(R"({"day": "1970-01-03", "label": "own"})", "json"),
              ElementsAre("2|D2|3"));
}

TEST(Transforms, MayPassValuesOnInFieldsThatTheSchemaLacks) {
  const TestTable table = tableWith(
      {"n LONG", "tags INT[]"},
      transforming(
          {{"n", "arrayLength(parts)"}, {"parts", "split(path, '/')"}, {"tags", "Labels"}}));
  DataFileSummary summary;
  EXPECT_THAT(
      table.read(R"({"path": "a/b/c", "Labels": [1, 2]} {"tags": [3]})", "json", {}, &summary),
      ElementsAre("3|[1,2]", "NULL|[3]"));
  EXPECT_THAT(summary.missing_columns, ElementsAre());
}

TEST(Filters, DropTheRowsForWhichTheyAreTrue) {
  const std::string file = R"({"id": 1, "n": 9, "test": true, "at": 5}
                              {"id": 2, "n": 10, "test": false, "at": 99999999999999} {"id": 3})";
  const std::map<std::string, Rows> cases = {
      {"n > 9", {"1", "3"}},
      {"n IS NULL", {"1", "2"}},
      {"test", {"2", "3"}},
      {"test = true", {"2", "3"}},
      {"NOT test", {"1", "3"}},
      {"id = 1 OR n < -1", {"2", "3"}},
      {"n < id * 6", {"1", "3"}},
      {"n >= 5 * 2", {"1", "3"}},
      {R"(\"at\" < ago('P1D'))", {"2", "3"}},
      {"id IN (1, 2, 3)", Rows()},
      {"test AND n IN (9, 10)", {"2", "3"}},
  };
  for (const auto& [function, kept] : cases) {
    DataFileSummary summary;
    EXPECT_EQ(tableWith({"id INT"}, filtering(function)).read(file, "json", {}, &summary), kept)
        << function;
    EXPECT_EQ(summary.counts.rows_filtered, 3 - kept.size()) << function;
  }
}

TEST(Filters, ComeBeforeConversionsAndTheTimeCheck) {
  const TestTable table = TestTable::fromJson(
      dimensionsJson({"kind STRING", "n INT", "m INT"}) + R"(, "dateTimeFieldSpecs": [
          {"name": "ts", "dataType": "LONG", "format": "EPOCH", "granularity": "DAYS"}])",
      fmt::format(R"("segmentsConfig": {{"timeColumnName": "ts"}},
                     "ingestionConfig": {{"rowTimeValueCheck": true, {}, {}}})",
                  filtering("kind = 'other' OR ts IS NULL OR ts = 0"),
                  transforming({{"m", "CAST(kind AS INT)"}})));
  const std::string header = "kind,n,ts\n";
  EXPECT_THAT(table.read(header + "other,many,5\n1,2,\n1,2,0\n1,2,1600000000000", "csv"),
              ElementsAre("1|2|1|1600000000000"));
  EXPECT_THAT(table.read(header + "other,1,5\n1,many,1600000000000", "csv"),
              ElementsAre(HasSubstr("row 2: column n: 'many'")));
  EXPECT_THAT(table.read(header + "1,2,5", "csv"), ElementsAre(HasSubstr("1971")));
  EXPECT_THAT(table.read(header + "1,2,soon", "csv"), ElementsAre(HasSubstr("'soon'")));
}

TEST(RowPipeline, AFaultySettingIsRefusedWithItsCause) {
  const std::map<std::string, std::string> cases = {
      {filtering("a + 1"), "filterFunction: it gives DOUBLE"},
      {filtering("Groovy({a}, a)"), "Groovy"},
      {enriching(R"("x": "y", "y": "x")"), "computed from itself"},
      {R"("enrichmentConfigs": [{"enricherType": "clpEnricher"}])",
       "'clpEnricher' is not supported"},
      {unnesting("", R"(, "prefixesToRename": {"a": "b"})"), "it renames a to b"},
      {unnesting("", R"(, "delimiter": "")"), "delimiter"},
      {R"x("aggregationConfigs": [{"columnName": "a", "aggregationFunction": "SUM(x)"}])x",
       "no metric 'a'"},
  };
  for (const auto& [settings, complaint] : cases) {
    const Status status = catchFailure([&] {
      const TestTable table = tableWith({"a INT"}, settings);
      failIfError(checkTable(table.config, table.schema));
    });
    EXPECT_THAT(status.message(), HasSubstr(complaint));
  }
}

// A segment of the dimensions k and tags, and the metrics m0, m1 and so on.
class Aggregated {
 public:
  // Each metric is its type and its function.
  explicit Aggregated(const std::vector<std::pair<std::string, std::string>>& metrics) {
    Rows specs;
    Rows entries;
    for (const auto& [type, function] : metrics) {
      const std::string name = fmt::format("m{}", specs.size());
      specs.push_back(fmt::format(R"({{"name": "{}", "dataType": "{}"}})", name, type));
      if (function.empty()) continue;
      entries.push_back(
          fmt::format(R"({{"columnName": "{}", "aggregationFunction": "{}"}})", name, function));
    }
    const Schema schema = valueOrFail(parseSchema(fmt::format(
        R"({{"schemaName": "t", {}, "metricFieldSpecs": [{}], "dateTimeFieldSpecs": [
            {{"name": "ts", "dataType": "LONG", "format": "EPOCH", "granularity": "DAYS",
              "transformFunction": "0"}}]}})",
        dimensionsJson({"k STRING", "tags INT[]"}), fmt::join(specs, ","))));
    const TableConfig config = valueOrFail(parseTableConfig(fmt::format(
        R"({{"tableName": "t", "tableType": "REALTIME", "segmentsConfig": {{"timeColumnName": "ts"}},
             "tableIndexConfig": {{"streamConfigs": {{"streamType": "local"}},
                                   "aggregateMetrics": {}}},
             "ingestionConfig": {{"aggregationConfigs": [{}]}}}})",
        entries.empty(), fmt::join(entries, ","))));
    failIfError(checkTable(config, schema));
    decoder_ = std::make_unique<MessageDecoder>(schema, config, kTestClock);
    merger_ = std::make_unique<RowMerger>(schema, config);
  }

  // Returns the rows that then stand.
  Rows add(const Rows& payloads) {
    const MergedRows& merged = merger_->merge(decoder_->decode(messagesOf(payloads)).rows);
    for (const RowId row : merged.retired) EXPECT_EQ(rows_.erase(row), 1);
    for (std::string& row : rowsOf(merged.rows)) rows_[next_row_++] = std::move(row);
    EXPECT_EQ(merger_->rowCount(), rows_.size());
    Rows standing;
    for (const auto& [id, row] : rows_) standing.push_back(row);
    return standing;
  }

 private:
  std::unique_ptr<MessageDecoder> decoder_;
  std::unique_ptr<RowMerger> merger_;
  std::map<RowId, std::string> rows_;
  RowId next_row_ = 0;
};

TEST(Aggregation, MatchesAPlainMapWhateverTheBatches) {
  struct Totals {
    int64_t count = 0;
    std::vector<int64_t> values;
  };
  std::mt19937 random(11);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  Aggregated table({{"LONG", "COUNT(*)"},
                    {"INT", "count(v)"},
                    {"LONG", "SUM(v)"},
                    {"INT", "MIN(v)"},
                    {"BIG_DECIMAL", "MAX(v)"}});
  std::map<std::string, Totals> model;
  for (int batch = 0; batch < 60; ++batch) {
    Rows payloads;
    for (auto count = random() % 12; count > 0; --count) {
      const auto k = random() % 9;
      const std::string tags = listOfNumbers(static_cast<int>(1 + (random() % 2)));
      const int64_t value = static_cast<int64_t>(random() % 200) - 100;
      const bool is_null = random() % 3 == 0;
      payloads.push_back(fmt::format(R"({{"k": "{}", "tags": {}, "v": {}}})", k, tags,
                                     is_null ? "null" : std::to_string(value)));
      Totals& totals = model[fmt::format("{}|{}", k, tags)];
      ++totals.count;
      if (!is_null) totals.values.push_back(value);
    }
    Rows expected;
    for (const auto& [key, totals] : model) {
      const std::vector<int64_t>& values = totals.values;
      const std::string folds =
          values.empty() ? "NULL|NULL|NULL"
                         : fmt::format("{}|{}|{}", std::reduce(values.begin(), values.end()),
                                       std::ranges::min(values), std::ranges::max(values));
      expected.push_back(fmt::format("{}|{}|{}|{}|0", key, totals.count, values.size(), folds));
    }
    Rows standing = table.add(payloads);
    std::ranges::sort(standing);
    std::ranges::sort(expected);
    ASSERT_EQ(standing, expected);
  }
}

TEST(Aggregation, ASumThatWouldOverflowStartsAnotherRow) {
  Aggregated table({{"LONG", ""}, {"INT", ""}});
  const std::string large = R"({"m0": 1, "m1": 1000000000})";
  EXPECT_THAT(table.add(Rows(5, large)),
              ElementsAre("NULL|NULL|2|2000000000|0", "NULL|NULL|2|2000000000|0",
                          "NULL|NULL|1|1000000000|0"));
  EXPECT_THAT(table.add({large, R"({"k": "null", "m0": 4})"}),
              UnorderedElementsAre("NULL|NULL|2|2000000000|0", "NULL|NULL|2|2000000000|0",
                                   "NULL|NULL|2|2000000000|0", "null|NULL|4|NULL|0"));
}

TEST(Aggregation, KeepsDecimalsExactAndSmallTermsOfFloats) {
  Aggregated table({{"BIG_DECIMAL", "SUM_PRECISION(d, 38)"}, {"FLOAT", "SUM(f)"}});
  table.add({R"({"d": 0.1, "f": 16777216})"});
  table.add({R"({"d": 0.2, "f": 1})"});
  EXPECT_THAT(table.add({R"({"d": 1e-25, "f": 1})"}),
              ElementsAre("NULL|NULL|0.3000000000000000000000001|1.6777218E7|0"));
}

TEST(Aggregation, StoresSketchesThatQueriesCanRead) {
  for (const auto variant : {HyperLogLog::Variant::kClassic, HyperLogLog::Variant::kPlus}) {
    const bool is_plus = variant == HyperLogLog::Variant::kPlus;
    Aggregated table({{"BYTES", is_plus ? "distinctCountHLLPlus(u)" : "DISTINCTCOUNTHLL(u, 12)"}});
    table.add({R"({"u": "a"})", R"({"u": "b"})", "{}"});
    const std::string row = table.add({R"({"u": "b"})", R"({"u": "c"})"}).at(0);
    std::string bytes;
    ASSERT_TRUE(parseHex(row.substr(10, row.size() - 12), bytes));
    HyperLogLog sketch(variant, 8);
    sketch.mergeSerialized(bytes);
    EXPECT_EQ(sketch.estimate(), 3);
  }
}

TEST(Aggregation, AFaultyFunctionIsRefusedWithItsCause) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"DOUBLE", "AVG(v)", "'AVG(v)' is not supported"},
      {"LONG", "SUM(v + 1)", "in a transform"},
      {"LONG", "SUM(*)", "must be a field"},
      {"LONG", "SUM(v, 2)", "too many arguments"},
      {"LONG", "DISTINCTCOUNTHLL(v)", "must be BYTES"},
      {"BYTES", "DISTINCTCOUNTHLL(v, 99)", "from 2 to 18"},
      {"BYTES", "DISTINCTCOUNTHLL(tags)", "INT_ARRAY"},
      {"BYTES", "", "cannot be summed"},
  };
  for (const auto& [type, function, complaint] : cases) {
    EXPECT_THAT(catchFailure([&] { const Aggregated table({{type, function}}); }).message(),
                HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace gamay
