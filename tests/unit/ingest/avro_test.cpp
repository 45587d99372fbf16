#include <arrow/result.h>
#include <arrow/util/compression.h>
#include <gmock/gmock.h>
#include <zlib.h>

#include <random>

#include "ingest/avro/avro_file.h"
#include "unit/ingest/avro_bytes.h"
#include "unit/ingest/test_table.h"

namespace gamay {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const std::string kMarker = "0123456789abcdef";
const std::string kIdSchema = avroRecordSchema(R"({"name": "id", "type": "long"})");

std::string header(std::string_view schema, std::string_view codec = "null") {
  return "Obj\x01" + avroLong(2) + avroBytes("avro.schema") + avroBytes(schema) +
         avroBytes("avro.codec") + avroBytes(codec) + avroLong(0) + kMarker;
}

std::string block(int64_t record_count, std::string_view bytes) {
  return avroLong(record_count) + avroBytes(bytes) + kMarker;
}

std::string compressed(std::string_view bytes, std::string_view codec_name) {
  using arrow::Compression;
  if (codec_name == "null") return std::string(bytes);
  arrow::util::GZipCodecOptions options;
  options.gzip_format = arrow::util::GZipFormat::DEFLATE;
  const auto kind = codec_name == "deflate"  ? Compression::GZIP
                    : codec_name == "snappy" ? Compression::SNAPPY
                                             : Compression::ZSTD;
  const auto codec = arrow::util::Codec::Create(kind, options).ValueOrDie();
  const auto* const input = reinterpret_cast<const uint8_t*>(bytes.data());
  std::string out(codec->MaxCompressedLen(std::ssize(bytes), input), '\0');
  out.resize(*codec->Compress(std::ssize(bytes), input, std::ssize(out),
                              reinterpret_cast<uint8_t*>(out.data())));
  for (int shift = 24; shift >= 0 && codec_name == "snappy"; shift -= 8) {
    out += static_cast<char>(crc32_z(0, input, bytes.size()) >> shift);
  }
  return out;
}

// Of a file with one record, whose one field is "v".
std::string readValue(std::string_view column, std::string_view type, std::string_view bytes) {
  const std::string schema = avroRecordSchema(fmt::format(R"({{"name": "v", "type": {}}})", type));
  return TestTable::of({column}).read(header(schema) + block(1, bytes), "avro").at(0);
}

TEST(Avro, ADecimalIsTheSameInAnyUnionOrderAndInAnArray) {
  const std::string decimal =
      R"({"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2})";
  const std::string value = avroBytes("\x01\xE2\x40");
  const std::string list = fmt::format(R"({{"type": "array", "items": ["null", {}]}})", decimal);
  const std::string items = avroLong(1) + avroLong(1) + value + avroLong(0);
  EXPECT_EQ(readValue("v BIG_DECIMAL", R"(["null", )" + decimal + "]", avroLong(1) + value),
            "1234.56");
  EXPECT_EQ(readValue("v BIG_DECIMAL", "[" + decimal + R"(, "null"])", avroLong(0) + value),
            "1234.56");
  EXPECT_EQ(readValue("v STRING[]", list, items), "[1234.56]");
  EXPECT_EQ(readValue("v DOUBLE[]", list, items), "[1234.56]");
  EXPECT_EQ(readValue("v JSON", list, items), "[1234.56]");
}

TEST(Avro, ReadsDecimalsOfAnySizeAndSign) {
  const auto fixed = [](const std::string& bytes, int scale) {
    return readValue(
        "v STRING",
        fmt::format(
            R"({{"type": "fixed", "name": "D", "size": {}, "logicalType": "decimal", "scale": {}}})",
            bytes.size(), scale),
        bytes);
  };
  EXPECT_EQ(fixed("\xFB", 3), "-0.005");
  EXPECT_EQ(fixed(std::string(20, '\xFF'), 0), "-1");
  EXPECT_EQ(fixed(std::string(20, '\0'), 1), "0.0");
  EXPECT_EQ(fixed("\x80" + std::string(15, '\0'), 0), "-170141183460469231731687303715884105728");
  EXPECT_EQ(fixed("\x01" + std::string(16, '\0'), 2), "3402823669209384634633746074317682114.56");
  EXPECT_EQ(fixed("\xFF" + std::string(16, '\0'), 2), "-3402823669209384634633746074317682114.56");

  const std::string_view big = R"({"type": "bytes", "logicalType": "big-decimal"})";
  EXPECT_EQ(readValue("v BIG_DECIMAL", big, avroBytes(avroBytes("\x0C") + avroLong(1))), "1.2");
  EXPECT_EQ(readValue("v BIG_DECIMAL", big, avroBytes(avroBytes("\x0C") + avroLong(-2))), "1200");
}

TEST(Avro, ReadsUuidsAndDurationsInFixeds) {
  const std::string_view uuid =
      R"({"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"})";
  EXPECT_EQ(readValue("v STRING", uuid, kMarker), "30313233-3435-3637-3839-616263646566");
  EXPECT_EQ(readValue("v JSON",
                      R"({"type": "fixed", "name": "D", "size": 12, "logicalType": "duration"})",
                      "\1\0\0\0\2\0\0\0\3\0\0\0"s),
            R"({"months":1,"days":2,"milliseconds":3})");
  EXPECT_EQ(readValue("v LONG", R"({"type": "long", "logicalType": "other"})", avroLong(-7)), "-7");
}

TEST(Avro, ReadsItemsInSeveralBlocksWithOrWithoutTheirSize) {
  const std::string items =
      avroLong(-2) + avroLong(2) + avroLong(1) + avroLong(2) + avroLong(1) + avroLong(3) + '\0';
  EXPECT_EQ(readValue("v INT[]", R"({"type": "array", "items": "int"})", items), "[1,2,3]");
}

TEST(Avro, BoundsTheDepthOfARecursiveType) {
  const auto chain = [](size_t length) { return std::string(length, '\2') + '\0'; };
  const std::string_view type = R"(["null", "R"])";
  EXPECT_EQ(readValue("v JSON", type, chain(2)), R"({"v":{"v":null}})");
  EXPECT_THAT(readValue("v JSON", type, chain(100'000)), HasSubstr("nested more than 200 deep"));

  const std::string skipped =
      avroRecordSchema(R"({"name": "next", "type": ["null", "R"]}, {"name": "id", "type": "int"})");
  EXPECT_THAT(TestTable::of({"id INT"}).read(header(skipped) + block(1, chain(100'000)), "avro"),
              ElementsAre(HasSubstr("nested more than 200 deep")));
}

TEST(Avro, RefusesCountsAndLengthsThatItsBytesCannotHold) {
  const int64_t huge = int64_t{1} << 60;
  const std::string_view nulls = R"({"type": "array", "items": "null"})";
  for (const int64_t count : {huge, -huge, INT64_MIN}) {
    EXPECT_THAT(readValue("v INT[]", nulls, avroLong(count) + "\0\0"s), HasSubstr("more values"));
    EXPECT_THAT(readValue("v STRING", R"("string")", avroLong(count)), HasSubstr("middle of"));
  }
  const TestTable table = TestTable::of({"id LONG"});
  const auto error = [&](const std::string& file) { return table.read(file, "avro").at(0); };
  const std::string takes_no_bytes = avroRecordSchema(R"({"name": "id", "type": "null"})");
  EXPECT_THAT(error(header(takes_no_bytes) + block(huge, "")), HasSubstr("more values"));
  EXPECT_THAT(error(header(kIdSchema) + block(1, "\2\2")), HasSubstr("more than its records"));
  EXPECT_THAT(error(header(kIdSchema) + block(3, "\2\2")), HasSubstr("row 3: "));
  EXPECT_THAT(error(header(kIdSchema) + avroLong(1) + avroLong(huge) + kMarker),
              HasSubstr("over 256 MiB"));
  EXPECT_THAT(error(header(kIdSchema, "snappy") + block(1, "\xFF\xFF\xFF\x7F....")),
              HasSubstr("claims more bytes"));
  std::string wrong_checksum = compressed("\2", "snappy");
  ++wrong_checksum.back();
  EXPECT_THAT(error(header(kIdSchema, "snappy") + block(1, wrong_checksum)), HasSubstr("checksum"));
}

TEST(Avro, NamesWhatIsWrongWithAHeader) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"id\n1\n", "does not start as one"},
      {header(kIdSchema, "xz"), "codec 'xz' is not supported"},
      {header("{"), "not well-formed JSON"},
      {header(R"("long")"), "not a record"},
      {header(R"({"type": "record", "name": "R"})"), R"(lacks its "fields")"},
      {header(avroRecordSchema(R"({"name": "id", "type": "Id"})")), "'Id' is not defined"},
      {header(avroRecordSchema(R"({"name": "id", "type": [["int"]]})")), "holds a union"},
      {header(std::string(100'000, '[') + std::string(100'000, ']')), "nested more than"},
      {header(avroRecordSchema(R"({"name": "key", "type": "int"})")), "it has 'key'"},
  };
  for (const auto& [file, cause] : cases) {
    EXPECT_THAT(TestTable::of({"id LONG"}).read(file, "avro"), ElementsAre(HasSubstr(cause)));
  }
}

TEST(Avro, ADamagedFileGivesAnErrorOrAllOfItsRows) {
  const std::string schema = avroRecordSchema(R"(
      {"name": "id", "type": "long"},
      {"name": "tags", "type": {"type": "array", "items": "string"}},
      {"name": "at", "type": {"type": "map", "values": ["null",
          {"type": "long", "logicalType": "timestamp-micros"}, {"type": "int", "logicalType": "date"}]}},
      {"name": "skipped", "type": {"type": "map", "values": "boolean"}})");
  const TestTable table = TestTable::of({"id LONG", "tags STRING[]", "at JSON"});
  constexpr size_t kRows = 20;
  std::string records;
  for (int64_t id = 0; std::cmp_less(id, kRows); ++id) {
    records += avroLong(id) + avroLong(1) + avroBytes("tag") + '\0';
    records += avroLong(1) + avroBytes("k") + avroLong(1) + avroLong(id << 44) + '\0';
    records += avroLong(1) + avroBytes("k") + '\1' + '\0';
  }
  std::mt19937 random(5);
  for (const std::string_view codec : {"null", "deflate", "snappy", "zstandard"}) {
    const std::string start = header(schema, codec);
    const std::string file = start + block(kRows, compressed(records, codec));
    ASSERT_EQ(table.read(file, "avro").size(), kRows) << table.read(file, "avro").at(0);
    for (size_t size = 1; size < file.size(); ++size) {
      if (size == start.size()) continue;  // That is a sound file with no rows.
      ASSERT_THAT(table.read(file.substr(0, size), "avro"), ElementsAre(StartsWith("error: ")));
    }
    for (int trial = 0; trial < 1000; ++trial) {
      std::string damaged = file;
      damaged[random() % file.size()] ^= static_cast<char>(1 << random() % 8);
      const Rows rows = table.read(damaged, "avro");
      if (rows.size() != kRows) ASSERT_THAT(rows, ElementsAre(StartsWith("error: ")));
    }
  }
}

TEST(Avro, ReadsAFileLargerThanOneRead) {
  const std::string schema =
      avroRecordSchema(R"({"name": "id", "type": "long"}, {"name": "pad", "type": "bytes"})");
  std::string file = header(schema);
  Rows expected;
  for (int64_t id = 0; id < 5000; ++id) {
    file += block(1, avroLong(id) + avroBytes(std::string(id == 3000 ? 9 << 20 : 3001, 'x')));
    expected.push_back(std::to_string(id));
  }
  EXPECT_EQ(TestTable::of({"id LONG"}).read(file, "avro"), expected);
}

TEST(Avro, SurveysTheSchema) {
  const std::string file = header(avroRecordSchema(R"(
      {"name": "id", "type": ["int"]},
      {"name": "at", "type": ["null", {"type": "long", "logicalType": "timestamp-micros"}]},
      {"name": "tags", "type": {"type": "array", "items": ["string", "null"]}},
      {"name": "parts", "type": {"type": "array", "items": "R"}},
      {"name": "any", "type": ["long", "string"]})"));
  Rows columns;
  for (const SurveyedColumn& column : surveyAvro(*inputOfBytes(file))) {
    columns.push_back(column.name + " " + column.type.name() + (column.has_nulls ? "?" : ""));
  }
  EXPECT_THAT(columns, ElementsAre("id INT", "at TIMESTAMP?", "tags STRING_ARRAY", "parts JSON",
                                   "any STRING"));
}

}  // namespace
}  // namespace gamay
