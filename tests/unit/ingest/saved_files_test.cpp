// Files as people and spreadsheets save them, and the survey that makes a table of one.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ingest/files/file_survey.h"
#include "unit/ingest/test_table.h"

namespace gamay {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using Properties = std::map<std::string, std::string>;

constexpr std::string_view kClean =
    "id,city,amount,order_date\n"
    "1,Zürich,1234.5,2024-01-02\n"
    "2,Lyon,-7.75,2024-03-15\n";

auto failsNaming(std::string_view place, std::string_view fix) {
  return ElementsAre(
      AllOf(StartsWith(fmt::format("error: {}", place)), HasSubstr(std::string(fix))));
}

// Of text that has only the first 256 characters.
std::string inUtf16(std::string_view text, bool is_big_endian) {
  std::string wide;
  for (const char c : absl::StrReplaceAll(text, {{"ü", "\xFC"}})) {
    wide += is_big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  }
  return wide;
}

std::string cleanWith(
    std::initializer_list<std::pair<std::string_view, std::string_view>> changes) {
  return absl::StrReplaceAll(kClean, changes);
}

Rows surveyOf(const std::vector<std::string>& files, std::string_view format) {
  ColumnSurvey survey;
  for (const std::string& file : files) {
    const Status status =
        survey.add(*inputOfBytes(file), valueOrFail(parseReaderOptions(format, {})));
    if (!status.ok()) return {"error: " + status.message()};
  }
  Rows columns;
  for (const SurveyedColumn& column : survey.columns()) {
    columns.push_back(
        fmt::format("{} {}{}", column.name, column.type.name(), column.has_nulls ? "?" : ""));
    if (column.type == TypeId::kLong && column.time_format)
      columns.back() += " " + *column.time_format;
  }
  return columns;
}

class SavedFile : public testing::Test {
 protected:
  Rows csv(std::string_view text, const Properties& properties = {}) {
    return table.read(text, "csv", properties, &summary);
  }

  const TestTable table =
      TestTable::of({"id INT", "city STRING", "amount DOUBLE", "order_date DATE"});
  const Rows expected = {"1|Zürich|1234.5|2024-01-02", "2|Lyon|-7.75|2024-03-15"};
  DataFileSummary summary;
};

TEST_F(SavedFile, LoadsAndIsSurveyedAsTheCleanOneIs) {
  const std::string clean(kClean);
  const std::vector<std::string> variants = {
      clean,
      "\xEF\xBB\xBF" + cleanWith({{"\n", "\r\n"}}),
      "\xFF\xFE" + inUtf16(cleanWith({{",", "\t"}}), false),
      "\xFE\xFF" + inUtf16(kClean, true),
      inUtf16(kClean, false),
      "sep=;\r\n" + cleanWith({{",", ";"}}),
      "Orders \"2024\n\n" + clean,
      "Orders,,,\n,,,\n" + clean + ",,,\n",
      "Exported by,Ann\ncity,all\n" + clean,
      cleanWith({{"\n", ",\n"}}),
      cleanWith({{"\n", "\n \n"}, {",", ", "}}),
      cleanWith({{",", ";"},
                 {"1234.5", "1.234,5"},
                 {"-7.75", "-7,75"},
                 {"2024-01-02", "02.01.2024"},
                 {"2024-03-15", "15.03.2024"}}),
      cleanWith(
          {{"1234.5", "\"1,234.50\""}, {"2024-01-02", "1/2/2024"}, {"2024-03-15", "3/15/2024"}}),
      cleanWith({{"2024-01-02", "02/01/2024"}, {"2024-03-15", "15/03/2024"}}),
      cleanWith({{"2024-01-02", "2 Jan 2024"}, {"2024-03-15", "\"Friday, March 15th, 2024\""}}),
      cleanWith({{",", ";"}, {"1234.5", "1\u00A0234,5"}, {"-7.75", "\u22127,75"}}),
      cleanWith({{"2024-01-02", "2024/01/02"}, {"order_date", "order date "}}),
  };
  for (const std::string& variant : variants) {
    SCOPED_TRACE(escapeControls(variant));
    EXPECT_EQ(csv(variant), expected);
    EXPECT_THAT(surveyOf({variant}, "csv"),
                ElementsAre("id LONG", "city STRING", "amount DOUBLE", "order_date DATE"));
  }
}

TEST_F(SavedFile, MaySpellValuesInOtherWays) {
  EXPECT_EQ(
      csv(cleanWith({{"1234.5", "$1234.50"}, {"-7.75", "($7.75)"}, {"order_date", "Order Date"}})),
      expected);
  EXPECT_EQ(csv(cleanWith({{"1234.5", "1'234.5"}, {"-7.75", "7.75-"}, {"2024-01-02", "20240102"}})),
            expected);
  EXPECT_EQ(
      csv(cleanWith(
          {{"1234.5", "\"1\u00A0234,5\""}, {"-7.75", "\"\u22127,75\""}, {"-02", "-02 00:00:00"}})),
      expected);
  const TestTable others = TestTable::of({"at TIMESTAMP", "paid BOOLEAN", "n INT"});
  EXPECT_EQ(
      others.read("at,paid,n\n3/15/2024 1:45 PM,Yes,N/A\n1/2/2024 12:00:01 AM UTC,f,\"12,34,567\"",
                  "csv", {}, &summary),
      others.read("at,paid,n\n2024-03-15 13:45,true,\n2024-01-02T00:00:01Z,false,1234567", "csv"));
  EXPECT_THAT(summary.warnings(), ElementsAre(AllOf(HasSubstr("column n"), HasSubstr("null: 1"))));
}

TEST_F(SavedFile, WhatIsAmbiguousNamesTheSettingThatResolvesIt) {
  const std::string dates = "order_date\n01/02/2024\n";
  EXPECT_THAT(csv(dates), failsNaming("line 2: column order_date: '01/02/2024'", "dateOrder"));
  EXPECT_THAT(csv(dates, {{"dateOrder", "DMY"}}), ElementsAre("NULL|NULL|NULL|2024-02-01"));
  EXPECT_THAT(csv(dates, {{"dateOrder", "MDY"}}), ElementsAre("NULL|NULL|NULL|2024-01-02"));
  EXPECT_THAT(csv("order_date\n15/03/2024\n03/15/2024"), failsNaming("line 3", "dateOrder"));
  EXPECT_THAT(csv("order_date\n15/03/24"), failsNaming("line 2", "dateOrder"));
  EXPECT_THAT(csv("order_date\n15/03/24", {{"dateOrder", "YMD"}}),
              ElementsAre("NULL|NULL|NULL|2015-03-24"));

  const std::string numbers = "id;amount\n15.000;1.234\n";
  EXPECT_THAT(csv(numbers), failsNaming("line 2: column id: '15.000'", "decimalSeparator"));
  EXPECT_THAT(csv(numbers, {{"decimalSeparator", "."}}), ElementsAre("15|NULL|1.234|NULL"));
  EXPECT_THAT(csv(numbers, {{"decimalSeparator", ","}}), ElementsAre("15000|NULL|1234.0|NULL"));
  EXPECT_THAT(csv(numbers, {{"delimiter", ";"}}), ElementsAre("15|NULL|1.234|NULL"));
  EXPECT_THAT(summary.warnings(),
              testing::Contains(AllOf(HasSubstr("'15.000'"), HasSubstr("decimalSeparator"))));
  EXPECT_THAT(csv(numbers + "1;0,5"), ElementsAre("15000|NULL|1234.0|NULL", "1|NULL|0.5|NULL"));
  EXPECT_THAT(csv("id,amount\n1,1.234"), ElementsAre("1|NULL|1.234|NULL"));
  EXPECT_THAT(csv("amount\n\"1,234\""), failsNaming("line 2", "decimalSeparator"));
  EXPECT_THAT(csv("id;amount\n1;0.5\n2;0,5"), failsNaming("line 3", "decimalSeparator"));
  EXPECT_THAT(csv("amount\n$1\n€1"), failsNaming("line 3", "currency"));
  EXPECT_THAT(csv("amount\n12%"), failsNaming("line 2", "does not fit"));

  const std::string latin = cleanWith({{"ü", "\xFC"}});
  EXPECT_THAT(csv(latin), failsNaming("line 2: column city", "encoding"));
  EXPECT_EQ(csv(latin, {{"encoding", "windows-1252"}}), expected);
  EXPECT_THAT(parseReaderOptions("csv", {{"encoding", "latin-99"}}).status().message(),
              HasSubstr("encoding"));
}

TEST_F(SavedFile, WhatWasSkippedOrLooksAmissIsReported) {
  EXPECT_THAT(csv("Orders\nid,city\n1,Lyon\n,Total\n"), testing::SizeIs(2));
  EXPECT_THAT(summary.warnings(),
              ElementsAre(HasSubstr("lacks: amount, order_date"), HasSubstr("header is on line 2"),
                          HasSubstr("line 4 starts with 'Total'")));
  EXPECT_THAT(csv("id,amount,city\n1,2,Lyon\n2,12,5,\n"), testing::SizeIs(2));
  EXPECT_THAT(summary.notes, ElementsAre(HasSubstr("extra empty cell, such as line 3")));
  EXPECT_EQ(csv("id\n" + std::string(kClean), {{"skipLines", "1"}}), expected);
  EXPECT_THAT(summary.warnings(), IsEmpty());
}

TEST_F(SavedFile, JsonMayHaveOtherKeysAndEncodings) {
  const std::string json =
      R"([{"ID": 1, "city": "Zürich", "amount": "1,234.5", "Order Date": "2 Jan 2024"},])";
  EXPECT_THAT(table.read("\xFF\xFE" + inUtf16(json, false), "json"), ElementsAre(expected[0]));
  EXPECT_THAT(table.read(R"({"ID": 9, "id": 1} {"id": 2, "ID": 9} {"ID": 9})", "json"),
              ElementsAre(StartsWith("1|"), StartsWith("2|"), StartsWith("NULL|")));
}

TEST_F(SavedFile, AKeyThatIsMerelyAlikeDoesNotReplaceATransform) {
  const TestTable derived =
      TestTable::fromJson(R"json("dimensionFieldSpecs": [{"name": "a", "dataType": "INT"},
      {"name": "b", "dataType": "INT", "transformFunction": "plus(a, 1)"}])json");
  EXPECT_THAT(derived.read(R"({"a": 1, "B": 7})", "json"), ElementsAre("1|2"));
}

TEST_F(SavedFile, DoubtfulTimesLoadAndAreReported) {
  const TestTable timed = TestTable::fromJson(
      R"("dimensionFieldSpecs": [{"name": "born", "dataType": "TIMESTAMP"}], "dateTimeFieldSpecs": [
         {"name": "t", "dataType": "LONG", "format": "EPOCH|MILLISECONDS", "granularity": "DAYS"}])",
      R"("segmentsConfig": {"timeColumnName": "t", "retentionTimeUnit": "DAYS", "retentionTimeValue": "30"})");
  EXPECT_THAT(timed.read("t,born\n1699999999000,1950-06-01\n", "csv", {}, &summary),
              testing::SizeIs(1));
  EXPECT_THAT(summary.warnings(), IsEmpty());
  EXPECT_THAT(
      timed.read("t,born\n1699999999000,\n1699999999,45293\n1600000000000,\n", "csv", {}, &summary),
      testing::SizeIs(3));
  EXPECT_THAT(summary.warnings(),
              ElementsAre(HasSubstr("column born, such as 45293"),
                          AllOf(HasSubstr("column t, such as 1699999999, which is 1970-01-20"),
                                testing::EndsWith(": 1")),
                          AllOf(HasSubstr("retention"), testing::EndsWith(": 1"))));
}

TEST(Survey, ChangesNoValueOfACsvFile) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"1\n-2", "LONG"},
      {"1\n007", "STRING"},
      {"+4912\n+331", "STRING"},
      {"1\n2.5\nNA", "DOUBLE?"},
      {"0.10000000000000001\n1e-3", "DOUBLE"},
      {"0.1234567890123456789", "BIG_DECIMAL"},
      {"9007199254740993\n0.5", "BIG_DECIMAL"},
      {"99999999999999999999", "BIG_DECIMAL"},
      {"true\nFALSE", "BOOLEAN"},
      {"true\n1", "STRING"},
      {"2024-01-02\n2024-01-02T03:04:05Z", "TIMESTAMP"},
      {"01/02/2024", "STRING"},
      {"1.2.10", "STRING"},
      {"\"1,2\"", "STRING"},
      {"555 123", "STRING"},
      {"a;b\nc;d", "STRING"},
      {"NA", "STRING?"}};
  for (const auto& [cells, type] : cases) {
    EXPECT_THAT(surveyOf({fmt::format("c\n{}\n", cells)}, "csv"),
                ElementsAre(fmt::format("c {}", type)))
        << cells;
  }
  EXPECT_THAT(surveyOf({",ts,created_at,count\n0,1700000000,1700000000000,1700000000\n"}, "csv"),
              ElementsAre("ts LONG EPOCH|SECONDS", "created_at LONG EPOCH|MILLISECONDS",
                          "count LONG", "column_1 LONG"));
  EXPECT_THAT(TestTable::of({"column_1 LONG"}).read(",a\n7,8\n", "csv"), ElementsAre("7"));
  EXPECT_THAT(surveyOf({"Ann,12\nBo,13\n"}, "csv"), failsNaming("line 1", "reader's header"));
  EXPECT_THAT(surveyOf({"id,ID\n1,2\n"}, "csv"), failsNaming("two columns", "rename"));
}

TEST(Survey, WidensAcrossRowsAndFiles) {
  std::string late = "a,b\n";
  for (size_t row = 0; row < 2 * kBatchRows; ++row) late += "1,2\n";
  EXPECT_THAT(surveyOf({late + "1,02\n", "A,c\n0.5,x\n"}, "csv"),
              ElementsAre("a DOUBLE", "b STRING?", "c STRING?"));
  EXPECT_THAT(
      surveyOf({R"({"n": 1, "s": "1", "v": [1], "o": {}, "l": [{}], "m": 1, "on": "2024-01-02"}
                           {"n": 2.5, "s": "2", "v": [], "o": [1], "l": [], "m": "x", "on": null, "late": true})"},
               "json"),
      ElementsAre("n DOUBLE", "s STRING", "v LONG_ARRAY?", "o JSON", "l JSON?", "m STRING",
                  "on DATE?", "late BOOLEAN?"));
}

TEST(Survey, GuessesTheFormatByContentAndThenByName) {
  const auto guess = [](std::string_view bytes, std::string_view name) {
    return nameOf(valueOrFail(guessFileFormat(*inputOfBytes(bytes), name)));
  };
  EXPECT_EQ(guess("\xFF\xFE" + inUtf16(" [ {", false), "rows.txt"), "json");
  EXPECT_EQ(guess("[id],[name]\n", "rows"), "csv");
  EXPECT_EQ(guess("ORC,PAR1\n", "a.json/rows.tsv"), "csv");
  EXPECT_EQ(guess("", "rows.JSONL.gz"), "json");
  EXPECT_EQ(guess("<html>", "rows.parquet"), "parquet");
}

}  // namespace
}  // namespace gamay
