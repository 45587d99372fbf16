#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "ingest/files/csv_rows.h"
#include "ingest/gzip.h"
#include "ingest/plain_values.h"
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
  EXPECT_THAT(csv("\xEF\xBB\xBF\"id\",note,tags\r\n1,,\r\n0,\"\",\"\"\r\n"),
              ElementsAre("1|NULL|NULL", "0||NULL"));
  EXPECT_THAT(csv("id,note\n,\n", {{"ignoreEmptyLines", "false"}}), ElementsAre("NULL|NULL|NULL"));
  EXPECT_EQ(summary.empty_rows, 1);
  EXPECT_THAT(csv("id,note\n,\n"), IsEmpty());
  EXPECT_THAT(summary.notes, ElementsAre(HasSubstr("ignoreEmptyLines: 1")));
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

// Plain rows take a shortcut, and the text comes in pieces. Neither may change what is read.
TEST(Csv, GivesTheCellsAndLinesOfTheTokenizer) {
  const std::vector<std::string_view> cells = {"",         "a",         " b c\t",     "\"\"",
                                               "\"d,e\"",  "\"f\"\"\"", "\"g\r\nh\"", " \"i\" ",
                                               "5\" pipe", "j\\,k",     "é",          "l#"};
  const std::vector<std::string_view> ends = {"\n",   "\n",          "\r\n", "\r",
                                              "\n\n", "\n# a,b\r\n", ",\n"};
  std::mt19937 random(5);
  ReaderOptions options{.format = FileFormat::kCsv, .csv = {.escape = '\\', .comment_marker = '#'}};
  for (int round = 0; round < 24; ++round) {
    // The first piece ends at each place in a row in turn.
    std::string text = fmt::format("a,b,c{}\n", std::string(round, ' '));
    random.seed(5 + (round / 12));
    while (text.size() < 270'000) {
      text += fmt::format("{},{},x{}", cells[random() % cells.size()],
                          cells[random() % cells.size()], ends[random() % ends.size()]);
    }
    CsvTokenizer expected(text, options.csv);
    expected.next();
    const auto file = inputOfBytes(text);
    for (CsvRows rows(*file, options, [](auto names) { return names.size() == 3 ? 3 : 0; });
         rows.next();) {
      for (size_t row = 0; row < rows.size(); ++row) {
        ASSERT_TRUE(expected.next());
        ASSERT_EQ(rows.lineOf(row), expected.line());
        for (size_t i = 0; i < 3; ++i) {
          const std::string_view cell = rows.column(i)[row];
          ASSERT_EQ(cell, expected.cells()[i].text) << "line " << expected.line();
          ASSERT_EQ(cell.data() == nullptr, isNullCell(expected.cells()[i], options.csv));
        }
      }
    }
    ASSERT_FALSE(expected.next());
  }
}

TEST(PlainValues, AgreeWithTheStandardParsers) {
  std::mt19937 random(9);
  std::array<size_t, 4> taken{};
  for (int round = 0; round < 200'000; ++round) {
    std::string text =
        fmt::format("{:04}-{:02}-{:02}", random() % 2500, random() % 14, random() % 33);
    if (round % 2 == 0) text.assign(random() % 21, '0');
    for (size_t i = 0; round % 2 == 0 && i < text.size(); ++i)
      text[i] = static_cast<char>('0' + (random() % 10));
    for (size_t edits = random() % 3; edits > 0 && !text.empty(); --edits)
      text[random() % text.size()] = "..--/: \xB0"[random() % 8];
    int64_t integer = 0;
    double real = 0;
    if (parsePlainInteger(text, integer) && ++taken[0] > 0) {
      ASSERT_EQ(integer, parseInteger(text)) << text;
    }
    if (parsePlainDouble(text, real) && ++taken[1] > 0) {
      ASSERT_EQ(real, parseDouble(text)) << text;
    }
    if (parsePlainDecimal(text, 3, integer) && ++taken[2] > 0) {
      ASSERT_EQ(integer, parseDecimal(text, 3)) << text;
    }
    if (parsePlainDate(text, integer) && ++taken[3] > 0) {
      ASSERT_EQ(integer, parseDate(text)) << text;
    }
  }
  EXPECT_THAT(taken, testing::Each(testing::Gt(10'000)));
}

TEST_F(TextFile, ARowMayBeLongerThanARead) {
  const std::string note(600'000, 'x');
  const TestTable unlimited = TestTable::fromJson(
      R"("dimensionFieldSpecs": [{"name": "note", "dataType": "STRING", "maxLengthExceedStrategy": "NO_ACTION"}])");
  EXPECT_EQ(unlimited.read(fmt::format("note\na\n\"{}\"\nb", note), "csv"), (Rows{"a", note, "b"}));
  EXPECT_EQ(unlimited.read(fmt::format(R"([{{"note": "{}"}}, {{"note": "b"}}])", note), "json"),
            (Rows{note, "b"}));
}

TEST_F(TextFile, RowsComeBeforeTheFileIsRead) {
  std::string text = "id\n";
  while (text.size() < 3'000'000) text += "12345\n";
  uint64_t first_progress = 0;
  const auto stop = [&](const BatchView& /*batch*/, const ReadProgress& progress) {
    first_progress = progress.bytes_read;
    fail(ErrorCode::kCancelled, "enough");
  };
  const auto result = readDataFile(*inputOfBytes(text), {.format = FileFormat::kCsv}, table.schema,
                                   table.config, kTestClock, stop);
  EXPECT_EQ(result.status().code(), ErrorCode::kCancelled);
  EXPECT_THAT(first_progress, AllOf(testing::Gt(0), testing::Lt(text.size() / 2)));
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
  EXPECT_THAT(csv("note,id\na,1\nb,x\n\xFF,2\nc\n"), failsWith("line 3: column id"));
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

std::string compressed(arrow::Compression::type type, std::string_view text) {
  const auto codec = arrow::util::Codec::Create(type).ValueOrDie();
  const auto sink = arrow::io::BufferOutputStream::Create().ValueOrDie();
  const auto stream = arrow::io::CompressedOutputStream::Make(codec.get(), sink).ValueOrDie();
  EXPECT_TRUE(stream->Write(text).ok() && stream->Close().ok());
  return sink->Finish().ValueOrDie()->ToString();
}

TEST_F(TextFile, EachCompressionIsReadWholeOrNotAtAll) {
  using namespace std::string_literals;
  const std::string text = "id\n7\n8\n";
  const std::string snappy = "\x07\x18" + text;
  const std::vector<std::string> files = {
      compressed(arrow::Compression::GZIP, text),
      compressed(arrow::Compression::ZSTD, text),
      compressed(arrow::Compression::BZ2, text),
      compressed(arrow::Compression::LZ4_FRAME, text),
      "\x78\x9C\xCB\x4C\xE1\x32\xE7\xB2\xE0\x02\x00\x06\xE4\x01\x5B"s,
      "\0\0\0\x07\0\0\0\x09"s + snappy,
      "\xFF\x06\0\0sNaPpY\0\x0D\0\0\xCE\x4B\x40\xD5"s + snappy};
  for (const std::string& file : files) {
    SCOPED_TRACE(escapeControls(file));
    EXPECT_THAT(csv(file), ElementsAre("7|NULL|NULL", "8|NULL|NULL"));
    EXPECT_THAT(csv(file + file, {{"header", "note"}}), testing::SizeIs(6));
    for (size_t size = 11; size < file.size(); ++size) {
      EXPECT_THAT(csv(file.substr(0, size)), failsWith("", "is damaged")) << size;
    }
  }
  std::string flipped = files.back();
  flipped[flipped.size() - 2] = '9';
  EXPECT_THAT(csv(flipped), failsWith("the Snappy data is damaged"));
  EXPECT_THAT(csv("x^2,id\n4,2\n"), ElementsAre("2|NULL|NULL"));
  EXPECT_THAT(csv("PK\x03\x04"), failsWith("this is a zip archive or an Excel workbook"));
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
