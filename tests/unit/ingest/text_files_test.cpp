#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "ingest/gzip.h"
#include "storage/string_file.h"
#include "unit/ingest/test_table.h"

namespace gamay {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

auto failsWith(std::string_view start, std::string_view part = "") {
  return ElementsAre(
      AllOf(StartsWith(fmt::format("error: {}", start)), HasSubstr(std::string(part))));
}

std::string gzipped(std::string_view text) {
  StringFile file;
  failIfError(writeGzip(std::array{text}, file));
  return file.take();
}

class TextFile : public testing::Test {
 protected:
  Rows csv(std::string_view text, const std::map<std::string, std::string>& properties = {}) {
    return table.read(text, "csv", properties, &summary);
  }
  Rows json(std::string_view text) { return table.read(text, "json", {}, &summary); }

  const TestTable table = TestTable::of({"id INT", "note STRING", "tags STRING[]"});
  DataFileSummary summary;
};

TEST_F(TextFile, CsvSplitsOnlyMultiValueColumns) {
  EXPECT_THAT(csv("id,note,tags\n1,left; right,p;;q\n2,\"x,\"\"y\"\"\nz\",r\n"),
              ElementsAre("1|left; right|[p,q]", "2|x,\"y\"\nz|[r]"));
}

TEST_F(TextFile, CsvTellsNullFromTheEmptyString) {
  EXPECT_THAT(csv("\xEF\xBB\xBF\"id\",note,tags\r\n,,\r\n0,\"\",\"\"\r\n"),
              ElementsAre("NULL|NULL|NULL", "0||NULL"));
  EXPECT_EQ(summary.empty_rows, 1);
}

TEST_F(TextFile, CsvMatchesHeadersLoosely) {
  EXPECT_THAT(csv(" Note ,extra,ID\r\r  a b ,x, \"1\" ,\r"), ElementsAre("1|a b|NULL"));
  EXPECT_THAT(summary.missing_columns, ElementsAre("tags"));
  EXPECT_THAT(csv("ID,id\n1,2"), ElementsAre("2|NULL|NULL"));
  EXPECT_THAT(csv("id,id\n1,2"), failsWith("line 1", "both named id"));
}

TEST_F(TextFile, CsvTakesItsDelimiterFromTheHeaderUnlessGivenOne) {
  EXPECT_THAT(csv("\"id\";note;tags\n1;a,b;\"p;q\""), ElementsAre("1|a,b|[p,q]"));
  EXPECT_THAT(csv("id\tnote\n1\ta"), ElementsAre("1|a|NULL"));
  EXPECT_THAT(csv("note\na;b"), ElementsAre("NULL|a;b|NULL"));
  EXPECT_THAT(csv("id;note\n1;a", {{"delimiter", ","}}), failsWith("line 1", "delimiter"));
}

TEST(Csv, ReadsBackAnyQuotedText) {
  const TestTable table = TestTable::of({"a STRING", "b STRING"});
  constexpr std::string_view kCharacters = "x ,;\"\\\r\n\t#";
  std::mt19937 random(11);
  std::string text = "a,b\n";
  Rows expected(3 * kBatchRows);
  for (std::string& row : expected) {
    for (const std::string_view end : {",", "\r\n"}) {
      text += '"';
      for (size_t length = random() % 6; length > 0; --length) {
        row += kCharacters[random() % kCharacters.size()];
        text.append(row.back() == '"' ? 2 : 1, row.back());
      }
      text += fmt::format("\"{}", end);
      if (end == ",") row += '|';
    }
  }
  EXPECT_EQ(table.read(text, "csv"), expected);
}

TEST_F(TextFile, CsvHonoursReaderOptions) {
  EXPECT_THAT(csv("skipped\n# note\n1|'a|b'|x,y\n2|NA|a\\|b\n", {{"header", "id|note|tags"},
                                                                 {"skipHeader", "true"},
                                                                 {"delimiter", "|"},
                                                                 {"quoteCharacter", "'"},
                                                                 {"escapeCharacter", "\\"},
                                                                 {"commentMarker", "#"},
                                                                 {"multiValueDelimiter", ","},
                                                                 {"nullStringValue", "NA"}}),
              ElementsAre("1|a|b|[x,y]", "2|NULL|[a|b]"));
  EXPECT_THAT(csv("id\tnote\n\t\\N\n", {{"fileFormat", "mysql"}}), ElementsAre("NULL|NULL|NULL"));
  EXPECT_THAT(
      csv("note\n a \n\n", {{"ignoreSurroundingSpaces", "false"}, {"ignoreEmptyLines", "false"}}),
      ElementsAre("NULL| a |NULL", "NULL|NULL|NULL"));
  EXPECT_THAT(parseReaderOptions("csv", {{"delimiter", "||"}}).status().message(),
              HasSubstr("delimiter"));
  EXPECT_THAT(parseReaderOptions("csv", {{"delimeter", "|"}})->ignored.at(0).reason,
              HasSubstr("delimiter"));
}

TEST_F(TextFile, CsvErrorsNameTheLineAndColumn) {
  EXPECT_THAT(csv("id,note\n1,\"a\r\nb\"\n\nx,c\n"), failsWith("line 5: column id: 'x'"));
  EXPECT_THAT(csv("id,note\n1,a,b\n"), failsWith("line 2", "found 3"));
  EXPECT_THAT(csv("id,note\n1\n"), failsWith("line 2", "found 1"));
  EXPECT_THAT(csv("id,note\n1,\"a\n2,b\n"), failsWith("line 2", "never closed"));
  EXPECT_THAT(csv("id,note\n1,\"a\"b\n"), failsWith("line 2", "closing quote"));
  EXPECT_THAT(csv("id,note\n1,caf\xE9\n"), failsWith("line 2: column note", "UTF-8"));
  EXPECT_THAT(csv("\xFF\xFEi"), failsWith("", "UTF-16"));
}

TEST_F(TextFile, JsonMayBeLinesPrettyObjectsOrOneList) {
  for (const std::string_view text :
       {"{\"id\":1,\"note\":\"}\\\"\"}\r\n\n{\"id\":2}",
        "{\n \"id\": 1,\n \"note\": \"}\\\"\"\n}{\"id\": 2}\n",
        "\xEF\xBB\xBF[\n{\"id\":1,\"note\":\"}\\\"\"},\n{\"id\":2}\n]\n"}) {
    EXPECT_THAT(json(text), ElementsAre("1|}\"|NULL", "2|NULL|NULL")) << text;
    EXPECT_THAT(summary.missing_columns, ElementsAre("tags"));
  }
}

TEST_F(TextFile, JsonErrorsNameTheLine) {
  EXPECT_THAT(json("{\"id\":1}\n{\"id\":\"x\"}"), failsWith("line 2: column id"));
  EXPECT_THAT(json("{\"id\":1}\n{\"id\":2\n{\"id\":3}"), failsWith("line 2", "never closed"));
  EXPECT_THAT(json("[{\"id\":1},\n{\"id\":2}"), failsWith("line 2", "end of the file"));
  EXPECT_THAT(json("id,note\n1,a"), failsWith("line 1", "JSON object"));
  EXPECT_THAT(json(R"({"rows": [{"id": 1}]})"), failsWith("the file has none"));
}

TEST_F(TextFile, AFileMayHaveNoRows) {
  EXPECT_THAT(csv(""), IsEmpty());
  EXPECT_THAT(csv("id\n"), IsEmpty());
  EXPECT_THAT(json(" [ ] "), IsEmpty());
}

TEST_F(TextFile, GzipIsReadWholeOrNotAtAll) {
  std::string text = "id\n";
  for (int id = 0; id < 5000; ++id) text += fmt::format("{}\n", id);
  const std::string joined = gzipped(text) + gzipped("5000\n");
  const Rows rows = csv(joined);
  EXPECT_EQ(rows.size(), 5001);
  EXPECT_EQ(rows.back(), "5000|NULL|NULL");
  EXPECT_THAT(csv(joined.substr(0, joined.size() - 3)), failsWith("the gzip data is damaged"));
}

TEST(BatchConfig, GivesTheFormatAndReaderOptions) {
  EXPECT_EQ(parseBatchConfig({{"inputFormat", "CSV"}, {"recordReader.prop.delimiter", "\\t"}})
                ->csv.delimiter,
            '\t');
  EXPECT_THAT(parseBatchConfig({}).status().message(), HasSubstr("inputFormat"));
  EXPECT_THAT(parseBatchConfig({{"inputFormat", "xlsx"}}).status().message(), HasSubstr("xlsx"));
}

}  // namespace
}  // namespace gamay
