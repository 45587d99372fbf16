// Parquet and ORC.
#include <arrow/adapters/orc/adapter.h>
#include <arrow/array/array_nested.h>
#include <arrow/extension/uuid.h>
#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <parquet/arrow/writer.h>

#include <random>

#include "ingest/files/file_survey.h"
#include "ingest/gzip.h"
#include "storage/string_file.h"
#include "unit/ingest/test_table.h"

namespace gamay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

struct FileColumn {
  std::string name;
  std::shared_ptr<arrow::DataType> type;
  std::string json;
};

std::shared_ptr<arrow::Table> tableOf(const std::vector<FileColumn>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const FileColumn& column : columns) {
    fields.push_back(arrow::field(column.name, column.type));
    const bool is_uuid = column.type->Equals(arrow::extension::uuid());
    const auto stored = arrow::json::ArrayFromJSONString(
                            is_uuid ? arrow::fixed_size_binary(16) : column.type, column.json)
                            .ValueOrDie();
    arrays.push_back(is_uuid ? arrow::ExtensionType::WrapArray(column.type, stored) : stored);
  }
  return arrow::Table::Make(arrow::schema(fields), arrays);
}

std::string orcOf(const std::vector<FileColumn>& columns,
                  arrow::Compression::type codec = arrow::Compression::UNCOMPRESSED) {
  const auto sink = arrow::io::BufferOutputStream::Create().ValueOrDie();
  const auto writer =
      arrow::adapters::orc::ORCFileWriter::Open(sink.get(), {.compression = codec}).ValueOrDie();
  EXPECT_TRUE(writer->Write(*tableOf(columns)).ok() && writer->Close().ok());
  return sink->Finish().ValueOrDie()->ToString();
}

std::string parquetOf(const std::vector<FileColumn>& columns, int64_t group_rows = 2,
                      arrow::Compression::type codec = arrow::Compression::UNCOMPRESSED) {
  const auto sink = arrow::io::BufferOutputStream::Create().ValueOrDie();
  const arrow::Status status =
      parquet::arrow::WriteTable(*tableOf(columns), arrow::default_memory_pool(), sink, group_rows,
                                 parquet::WriterProperties::Builder().compression(codec)->build(),
                                 parquet::ArrowWriterProperties::Builder().store_schema()->build());
  EXPECT_TRUE(status.ok()) << status.message();
  return sink->Finish().ValueOrDie()->ToString();
}

Rows convert(std::shared_ptr<arrow::DataType> from, std::string json, std::string_view to) {
  return TestTable::of({fmt::format("c {}", to)})
      .read(parquetOf({{"c", std::move(from), std::move(json)}}), "parquet");
}

TEST(Parquet, ConvertsScalars) {
  EXPECT_THAT(convert(arrow::int16(), "[1, null, -3]", "LONG"), ElementsAre("1", "NULL", "-3"));
  EXPECT_THAT(convert(arrow::uint64(), "[18446744073709551615]", "BIG_DECIMAL"),
              ElementsAre("18446744073709551615"));
  EXPECT_THAT(convert(arrow::float64(), "[NaN, -0.0, 2.5]", "DOUBLE"),
              ElementsAre("NULL", "0.0", "2.5"));
  EXPECT_THAT(convert(arrow::float64(), "[NaN, 3.0]", "INT"), ElementsAre("NULL", "3"));
  EXPECT_THAT(convert(arrow::float32(), "[0.1]", "STRING"), ElementsAre("0.1"));
  EXPECT_THAT(convert(arrow::boolean(), "[true]", "BOOLEAN"), ElementsAre("true"));
  EXPECT_THAT(convert(arrow::decimal128(6, 2), R"(["-12.50"])", "BIG_DECIMAL"),
              ElementsAre("-12.5"));
  EXPECT_THAT(convert(arrow::decimal128(6, 2), R"(["0.25"])", "DOUBLE"), ElementsAre("0.25"));
  EXPECT_THAT(convert(arrow::binary(), R"(["ab"])", "BYTES"), ElementsAre("6162"));
  EXPECT_THAT(convert(arrow::large_utf8(), R"(["7", ""])", "INT"), ElementsAre("7", "NULL"));
  EXPECT_THAT(convert(arrow::dictionary(arrow::int32(), arrow::utf8()), R"(["a", null, "b", "a"])",
                      "STRING"),
              ElementsAre("a", "NULL", "b", "a"));
}

TEST(Parquet, ConvertsTimesToTheColumnsUnit) {
  const auto micros = arrow::timestamp(arrow::TimeUnit::MICRO);
  EXPECT_THAT(convert(micros, "[1500, -1]", "LONG"), ElementsAre("1", "-1"));
  EXPECT_THAT(convert(arrow::date32(), "[19813]", "STRING"), ElementsAre("2024-03-31"));
  EXPECT_THAT(convert(arrow::date32(), "[19813]", "INT"), ElementsAre("19813"));
  const TestTable table = TestTable::fromJson(R"("dateTimeFieldSpecs": [
      {"name": "a", "dataType": "LONG", "format": "EPOCH|MICROSECONDS", "granularity": "DAYS"},
      {"name": "b", "dataType": "INT", "format": "SIMPLE_DATE_FORMAT|yyyyMMdd", "granularity": "DAYS"}])");
  EXPECT_THAT(table.read(parquetOf({{"a", micros, "[1501]"}, {"b", arrow::date32(), "[19813]"}}),
                         "parquet"),
              ElementsAre("1501|20240331"));
}

TEST(Parquet, ReadsListsAndNestedValues) {
  const auto numbers = arrow::list(arrow::int32());
  EXPECT_THAT(convert(numbers, "[[1, null, 2], [], null, [3]]", "INT[]"),
              ElementsAre("[1,2]", "NULL", "NULL", "[3]"));
  EXPECT_THAT(
      convert(arrow::struct_({{"n", numbers}, {"m", arrow::map(arrow::utf8(), arrow::utf8())}}),
              R"([{"n": [1, null], "m": [["k", "v\""]]}, null])", "JSON"),
      ElementsAre(R"({"n":[1,null],"m":{"k":"v\""}})", "NULL"));
}

TEST(Parquet, LogicalTypesKeepTheirMeaning) {
  const std::string uuid = R"(["0123456789abcdef"])";
  EXPECT_THAT(convert(arrow::extension::uuid(), uuid, "STRING"),
              ElementsAre("30313233-3435-3637-3839-616263646566"));
  EXPECT_THAT(convert(arrow::extension::uuid(), uuid, "BYTES"),
              ElementsAre("30313233343536373839616263646566"));
  const auto time = arrow::time64(arrow::TimeUnit::MICRO);
  EXPECT_THAT(convert(time, "[3723000400]", "STRING"), ElementsAre("01:02:03.000400"));
  EXPECT_THAT(convert(time, "[3723000400]", "LONG"), ElementsAre("3723000400"));
  EXPECT_THAT(convert(arrow::timestamp(arrow::TimeUnit::NANO), "[1999999, null, -1]", "LONG"),
              ElementsAre("1", "NULL", "-1"));
  EXPECT_THAT(convert(arrow::uint32(), "[4294967295]", "LONG"), ElementsAre("4294967295"));
  EXPECT_THAT(convert(arrow::decimal128(30, 1), R"(["12345678901234567890123.4"])", "BIG_DECIMAL"),
              ElementsAre("12345678901234567890123.4"));
  EXPECT_THAT(convert(arrow::list(arrow::decimal128(6, 2)), R"([["0.07", "-1.10"]])", "DOUBLE[]"),
              ElementsAre("[0.07,-1.1]"));
  EXPECT_THAT(
      convert(
          arrow::struct_({{"at", arrow::timestamp(arrow::TimeUnit::MICRO)},
                          {"on", arrow::date32()},
                          {"sum", arrow::decimal128(6, 2)},
                          {"raw", arrow::binary()},
                          {"by", arrow::map(arrow::int32(), arrow::float64())}}),
          R"([{"at": -1, "on": 19813, "sum": "1.50", "raw": "ab", "by": [[1, 0.5], [2, NaN]]}])",
          "JSON"),
      ElementsAre(
          R"({"at":"1969-12-31T23:59:59.999999Z","on":"2024-03-31","sum":1.50,"raw":"6162","by":{"1":0.5,"2":null}})"));
}

TEST(Parquet, TheTextsOfNestedTimesReadBack) {
  const TestTable table = TestTable::fromJson(R"("dateTimeFieldSpecs": [
      {"name": "a", "dataType": "LONG", "format": "EPOCH|MICROSECONDS", "granularity": "DAYS"},
      {"name": "b", "dataType": "STRING", "format": "SIMPLE_DATE_FORMAT|yyyyMMdd", "granularity": "DAYS"},
      {"name": "c", "dataType": "INT", "format": "EPOCH|DAYS", "granularity": "DAYS"}])");
  EXPECT_THAT(
      table.read(R"({"a": "1969-12-31T23:59:59.999999Z", "b": "2024-03-31", "c": "2024-03-31"})",
                 "json"),
      ElementsAre("-1|20240331|19813"));
}

TEST(Parquet, ADictionaryPassesThroughWithTheDefaultUnderNulls) {
  const TestTable table = TestTable::of({"s STRING"});
  const std::string file = parquetOf({{"s", arrow::utf8(), R"(["a", null, "a"])"}}, 3);
  Rows stored;
  const auto take = [&](const BatchView& batch, const ReadProgress& /*progress*/) {
    EXPECT_NE(batch.columns[0]->dictionary(), nullptr);
    for (size_t row = 0; row < batch.rows.size; ++row)
      stored.emplace_back(batch.columns[0]->at<std::string_view>(row));
  };
  EXPECT_TRUE(readDataFile(*inputOfBytes(file), {.format = FileFormat::kParquet}, table.schema,
                           table.config, kTestClock, take)
                  .ok());
  EXPECT_THAT(stored, ElementsAre("a", "null", "a"));
  const TestTable short_table = TestTable::fromJson(
      R"("dimensionFieldSpecs": [{"name": "s", "dataType": "STRING", "maxLength": 2, "maxLengthExceedStrategy": "TRIM_LENGTH"}])");
  EXPECT_THAT(short_table.read(parquetOf({{"s", arrow::utf8(), R"(["abc", "a"])"}}), "parquet"),
              ElementsAre("ab", "a"));
}

// Fails once it has given `bytes_max`.
class MeteredInput final : public InputFile {
 public:
  MeteredInput(std::string_view bytes, size_t bytes_max) : bytes_(bytes), left_(bytes_max) {}
  uint64_t size() const override { return bytes_.size(); }
  Status read(uint64_t offset, std::span<char> target) const override {
    if (target.size() > left_) return {ErrorCode::kUnavailable, "the store is busy"};
    left_ -= bytes_.copy(target.data(), target.size(), offset);
    return {};
  }

 private:
  std::string_view bytes_;
  mutable size_t left_;
};

TEST(ColumnarFiles, OnlyTheNeededColumnsAreFetched) {
  Rows texts(500, std::string(24'000, 'x'));
  for (size_t i = 0; i < texts.size(); ++i) texts[i] += fmt::to_string(i);
  const std::vector<FileColumn> columns = {
      {"id", arrow::int32(), fmt::format("{}", std::vector(texts.size(), 1))},
      {"wide", arrow::utf8(), fmt::format("{}", texts)}};
  for (const auto& [format, bytes] : {std::pair(FileFormat::kParquet, parquetOf(columns, 100)),
                                      std::pair(FileFormat::kOrc, orcOf(columns))}) {
    const auto read = [&](std::string_view column) {
      const TestTable table = TestTable::of({column});
      return readDataFile(MeteredInput(bytes, 6'000'000), {.format = format}, table.schema,
                          table.config, kTestClock,
                          [](const auto& /*batch*/, const auto& /*progress*/) {})
          .status();
    };
    EXPECT_EQ(read("id INT").message(), "");
    EXPECT_EQ(read("wide STRING").code(), ErrorCode::kUnavailable);
  }
}

TEST(ColumnarFiles, EveryCodecIsRead) {
  using Codec = arrow::Compression;
  std::vector<int> numbers(5000);
  std::iota(numbers.begin(), numbers.end(), 0);
  Rows expected;
  expected.reserve(numbers.size());
  for (const int number : numbers) expected.push_back(fmt::to_string(number));
  const std::vector<FileColumn> columns = {{"c", arrow::int32(), fmt::format("{}", numbers)}};
  const TestTable table = TestTable::of({"c INT"});
  for (const Codec::type codec : {Codec::GZIP, Codec::SNAPPY, Codec::ZSTD, Codec::LZ4}) {
    EXPECT_EQ(table.read(parquetOf(columns, 3000, codec), "parquet"), expected);
    EXPECT_EQ(table.read(orcOf(columns, codec), "orc"), expected);
  }
  StringFile gzipped;
  const std::string plain = parquetOf(columns, 3000, Codec::BROTLI);
  failIfError(writeGzip(std::array{std::string_view(plain)}, gzipped));
  EXPECT_EQ(table.read(gzipped.take(), "parquet"), expected);
  EXPECT_THAT(table.read(plain, "csv"), ElementsAre(HasSubstr("set the format to parquet")));
  EXPECT_THAT(table.read(orcOf(columns), "parquet"),
              ElementsAre(HasSubstr("set the format to orc")));
}

std::vector<FileColumn> columnsOfManyTypes() {
  return {{"Unit Price", arrow::decimal128(6, 2), R"(["1.25", null])"},
          {"skipped", arrow::struct_({{"x", arrow::int8()}}), R"([null, {"x": 1}])"},
          {"at", arrow::timestamp(arrow::TimeUnit::NANO), "[1700000000123000000, 5000000]"},
          {"on", arrow::date32(), "[19813, null]"},
          {"tags", arrow::list(arrow::utf8()), R"([["x", "y"], []])"},
          {"m", arrow::map(arrow::utf8(), arrow::int16()), R"([[["k", 1]], null])"},
          {"s", arrow::utf8(), R"(["a", "é"])"}};
}

TEST(Orc, ReadsColumnsByName) {
  const TestTable table = TestTable::of({"s STRING", "unit_price BIG_DECIMAL", "at LONG", "on DATE",
                                         "tags STRING[]", "m JSON", "gone INT"});
  EXPECT_THAT(table.read(orcOf(columnsOfManyTypes()), "orc"),
              ElementsAre(R"(a|1.25|1700000000123|2024-03-31|[x,y]|{"k":1}|NULL)",
                          "é|NULL|5|NULL|NULL|NULL|NULL"));
}

TEST(Orc, ADamagedFileGivesRowsOrOneError) {
  const TestTable table =
      TestTable::of({"s STRING", "unit_price DOUBLE", "at LONG", "tags STRING[]", "m JSON"});
  const std::string file = orcOf(columnsOfManyTypes());
  for (size_t at = 0; at < file.size(); ++at) {
    std::string damaged = file;
    damaged[at] ^= 0x40;
    const Rows rows = table.read(damaged, "orc");
    ASSERT_EQ(rows.size(), !rows.empty() && rows[0].starts_with("error: ") ? 1 : 2) << at;
    ASSERT_THAT(table.read(file.substr(0, at), "orc"), ElementsAre(StartsWith("error: "))) << at;
  }
}

TEST(Orc, AUnionGivesTheValueThatItHolds) {
  const auto type =
      arrow::sparse_union({arrow::field("n", arrow::int32()), arrow::field("s", arrow::utf8())});
  EXPECT_THAT(TestTable::of({"c STRING"})
                  .read(orcOf({{"c", type, R"([[0, 7], [1, "x"], [0, 8]])"}}), "orc"),
              ElementsAre("7", "x", "8"));
}

TEST(ColumnarFiles, ASurveyGoesByTheSchema) {
  for (const std::string& file : {parquetOf(columnsOfManyTypes()), orcOf(columnsOfManyTypes())}) {
    const auto input = inputOfBytes(file);
    const FileFormat format = valueOrFail(guessFileFormat(*input, "part-0.csv"));
    ColumnSurvey survey;
    failIfError(survey.add(*input, {.format = format}));
    Rows found;
    for (const SurveyedColumn& column : survey.columns())
      found.push_back(column.name + " " + column.type.name());
    EXPECT_THAT(found,
                ElementsAre("Unit_Price " + Type::decimal(2).name(), "skipped JSON", "at TIMESTAMP",
                            "on DATE", "tags STRING_ARRAY", "m JSON", "s STRING"));
    EXPECT_FALSE(survey.columns()[2].has_nulls);
    EXPECT_TRUE(survey.columns()[3].has_nulls);
  }
}

TEST(Parquet, FindsColumnsByNameInAnyOrder) {
  const std::string file =
      parquetOf({{"b", arrow::list(arrow::int32()), "[[1]]"},
                 {"unused", arrow::struct_({{"x", arrow::int8()}, {"y", arrow::int8()}}), "[null]"},
                 {"A", arrow::int32(), "[2]"}});
  DataFileSummary summary;
  EXPECT_THAT(TestTable::of({"a INT", "gone INT", "b INT[]"}).read(file, "parquet", {}, &summary),
              ElementsAre("2|NULL|[1]"));
  EXPECT_THAT(summary.missing_columns, ElementsAre("gone"));
  EXPECT_THAT(TestTable::of({"z INT"}).read(file, "parquet"), ElementsAre(HasSubstr("none of")));
}

TEST(Parquet, ErrorsNameTheRowAndColumn) {
  std::vector<int64_t> numbers(3000, 1);
  numbers[2500] = int64_t{1} << 31;
  const std::string file = parquetOf({{"c", arrow::int64(), fmt::format("{}", numbers)}}, 1000);
  const TestTable table = TestTable::of({"c INT"});
  EXPECT_THAT(table.read(file, "parquet"),
              ElementsAre(StartsWith("error: row 2501: column c: '2147483648'")));
  EXPECT_THAT(table.read(file.substr(0, file.size() - 1), "parquet"),
              ElementsAre(HasSubstr("not a readable Parquet file")));
  EXPECT_THAT(table.read("", "parquet"), ElementsAre(HasSubstr("not a readable Parquet file")));
}

TEST(Parquet, ADamagedFileGivesRowsOrOneError) {
  const auto texts = arrow::dictionary(arrow::int32(), arrow::utf8());
  const std::string file = parquetOf(
      {
          {"n", arrow::decimal128(6, 2), R"(["1.00", null, "3.50"])"},
          {"s", texts, R"(["a", "b", "a"])"},
          {"t", arrow::utf8(), R"(["a", null, "bc"])"},
          {"v", arrow::list(arrow::utf8()), R"([["x"], [], ["y", "z"]])"},
          {"j", arrow::struct_({{"m", arrow::map(arrow::utf8(), arrow::int8())}, {"s", texts}}),
           R"([{"m": [["k", 1]], "s": "a"}, null, {}])"},
      },
      /*group_rows=*/3);
  const TestTable table =
      TestTable::of({"n DOUBLE", "s STRING", "t STRING", "v STRING[]", "j JSON"});
  ASSERT_EQ(table.read(file, "parquet").size(), 3);
  std::mt19937 random(3);
  size_t errors = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = file;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    const Rows rows = table.read(damaged, "parquet");
    if (rows.size() == 1 && rows[0].starts_with("error: ")) {
      ++errors;
    } else {
      ASSERT_EQ(rows.size(), 3) << "round " << round;
    }
  }
  EXPECT_GT(errors, 0);
}

}  // namespace
}  // namespace gamay
