#include "ingest/segment_from_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "storage/string_file.h"
#include "support/segments.h"
#include "test_table.h"

namespace gamay {
namespace {

constexpr int64_t kFirstTime = 1'600'000'000'000;

const TestTable& events() {
  static const TestTable table = TestTable::fromJson(
      dimensionsJson({"note STRING", "kind STRING", "tags INT[]"}) +
          R"(, "dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "EPOCH",
                                       "granularity": "SECONDS"}])",
      R"("segmentsConfig": {"timeColumnName": "ts"},
         "tableIndexConfig": {"invertedIndexColumns": ["note"]})");
  return table;
}

// Notes never repeat, and some are null.
std::string csvOf(int64_t row_count, Rows& expected) {
  std::string csv = "note,kind,tags,ts\n";
  for (int64_t i = 0; i < row_count; ++i) {
    const std::string note = i % 100 == 7 ? "" : fmt::format("note {}", i);
    csv += fmt::format("{},k{},{};1,{}\n", note, i % 3, i, kFirstTime + i);
    expected.push_back(
        fmt::format("{}|k{}|[{},1]|{}", note.empty() ? "NULL" : note, i % 3, i, kFirstTime + i));
  }
  return csv;
}

struct Built {
  Status status;
  std::vector<FilePart> parts;
  std::vector<std::string> segments;
};

Built build(std::string_view csv, size_t part_bytes, uint32_t failing_part = UINT32_MAX) {
  Built built;
  const auto store = [&](const FilePart& part, const WritePart& write) {
    if (part.number == failing_part) return Status(ErrorCode::kIoError, "the disk is full");
    StringFile file;
    Status written = write(fmt::format("part_{}", part.number), file).status();
    built.parts.push_back(part);
    built.segments.push_back(file.take());
    return written;
  };
  const auto file = inputOfBytes(csv);
  built.status = buildSegmentsFromFile({.schema = events().schema,
                                        .config = events().config,
                                        .file = *file,
                                        .reader = {.format = FileFormat::kCsv},
                                        .part_bytes = part_bytes,
                                        .store = store},
                                       kTestClock)
                     .status();
  return built;
}

Rows rowsOfSegment(const std::string& bytes) {
  const auto segment = valueOrFail(openBytes(bytes));
  std::vector<RowId> all(segment->rowCount());
  std::iota(all.begin(), all.end(), 0);
  Batch batch(events().schema.types());
  batch.row_count = all.size();
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const ColumnId id = columnIdFor(events().schema.fields[i].name);
    segment->findColumn(id)->read(all, /*with_nulls=*/true, batch.columns[i]);
  }
  return rowsOf(batch.view());
}

TEST(SegmentsFromFile, PartsHoldEachRowOnceAndKnowTheirTimes) {
  Rows expected;
  const std::string csv = csvOf(150'000, expected);
  for (const size_t part_bytes : {size_t{1} << 20, SegmentsFromFile::kPartBytesDefault}) {
    const Built built = build(csv, part_bytes);
    ASSERT_TRUE(built.status.ok()) << built.status.message();
    EXPECT_EQ(built.parts.size() > 3, part_bytes == size_t{1} << 20);
    Rows found;
    for (size_t i = 0; i < built.parts.size(); ++i) {
      const FilePart& part = built.parts[i];
      EXPECT_EQ(part.number, i);
      EXPECT_EQ(part.is_last, i + 1 == built.parts.size());
      EXPECT_EQ(part.time_min.as<int64_t>(), kFirstTime + std::ssize(found));
      std::ranges::move(rowsOfSegment(built.segments[i]), std::back_inserter(found));
      EXPECT_EQ(part.time_max.as<int64_t>(), kFirstTime + std::ssize(found) - 1);
    }
    EXPECT_TRUE(found == expected);
    EXPECT_TRUE(build(csv, part_bytes).segments == built.segments);
  }
}

TEST(SegmentsFromFile, AFileWithoutRowsGivesOneEmptyPart) {
  const Built built = build("note,kind,tags,ts\n", 1);
  ASSERT_EQ(built.parts.size(), 1);
  EXPECT_TRUE(built.parts[0].is_last && built.parts[0].time_min.isNull());
  EXPECT_EQ(rowsOfSegment(built.segments[0]), Rows());
}

TEST(SegmentsFromFile, ALateFaultFailsTheWholeFile) {
  Rows rows;
  const std::string csv = csvOf(30'000, rows);
  EXPECT_THAT(build(csv + "a,b,oops,1\n", 1).status.message(), testing::HasSubstr("line 30002"));
  const size_t part_count = build(csv, 1).parts.size();
  for (const size_t failing : {size_t{0}, part_count - 1}) {
    const Built built = build(csv, 1, failing);
    EXPECT_EQ(built.status.message(), "the disk is full");
    EXPECT_EQ(built.parts.size(), failing);
  }
}

}  // namespace
}  // namespace gamay
