// The statistics of sealed, older, consuming and partly superseded segments.
#include "server/table_survey.h"

#include <gtest/gtest.h>

#include "support/segments.h"

namespace gamay {
namespace {

const SegmentSpec& spec() {
  static const SegmentSpec kSpec{.columns = {{columnIdFor("id"), "id", TypeId::kLong},
                                             {columnIdFor("city"), "city", TypeId::kString}}};
  return kSpec;
}

// A quarter of the cities are null, and the rest have 30 names.
std::shared_ptr<ConsumingSegment> consuming(int64_t first, int64_t count) {
  Batch rows(std::to_array<Type>({TypeId::kLong, TypeId::kString}));
  for (int64_t id = first; id < first + count; ++id, ++rows.row_count) {
    rows.columns[0].push(id);
    rows.columns[1].push(std::string_view(std::to_string(id % 4 == 0 ? 1 : id % 40)));
    if (id % 4 == 0) rows.columns[1].markLastNull();
  }
  return consumingSegmentOf(rows, spec());
}

std::shared_ptr<const SealedSegment> sealed(int64_t first, int64_t count) {
  return valueOrFail(openBytes(sealToBytes(*consuming(first, count), count, spec()).bytes));
}

TableStatistics survey(const std::vector<PinnedSegment>& segments) {
  Schema schema;
  for (const ColumnSpec& column : spec().columns) {
    schema.fields.push_back({.name = column.name, .type = column.type});
  }
  schema.fields.push_back({.name = "added",
                           .type = TypeId::kInt,
                           .default_value = Value::of(TypeId::kInt, int64_t{0})});
  TableStatistics table = surveyTable(segments, schema);
  table.settle();
  return table;
}

TEST(TableSurveyTest, SealedAndConsumingSegmentsAddUp) {
  EXPECT_FALSE(sealed(0, 10)->section(columnIdFor("id"), SectionKind::kHistogram).empty());
  const TableStatistics table =
      survey({PinnedSegment::whole(sealed(0, 6000)), PinnedSegment::whole(consuming(6000, 0)),
              PinnedSegment::whole(consuming(6000, 2000))});
  EXPECT_EQ(table.row_count, 8000);
  const ColumnStatistics& id = table.columns[0];
  EXPECT_EQ(id.distinct_count, 8000);
  EXPECT_EQ(id.histogram.min().as<int64_t>(), 0);
  EXPECT_EQ(id.histogram.max().as<int64_t>(), 7999);
  EXPECT_NEAR(id.histogram.shareBelow(Value::of(TypeId::kLong, int64_t{2000}), false), 0.25, 0.04);
  EXPECT_NEAR(table.columns[1].distinct_count, 30, 1);
  EXPECT_EQ(table.columns[1].null_count, 2000);
  EXPECT_EQ(table.columns[2].null_count, 8000);
  for (size_t row = 0; row < table.sample_rows; ++row) {
    ASSERT_EQ(table.columns[1].sample.isNull(row), id.sample.at<int64_t>(row) % 4 == 0);
  }
}

TEST(TableSurveyTest, SupersededRowsDoNotCount) {
  PinnedSegment rows = PinnedSegment::whole(sealed(0, 640));
  rows.live_rows = std::make_shared<const LiveRows>(10, 0b1010);
  const TableStatistics table = survey({rows});
  ASSERT_EQ(table.row_count, 20);
  EXPECT_EQ(table.columns[0].distinct_count, 20);
  EXPECT_EQ(table.columns[0].sample.at<int64_t>(2), 65);
  EXPECT_EQ(table.columns[0].sample.at<int64_t>(19), (9 * 64) + 3);
}

TEST(TableSurveyTest, ALargeConsumingSegmentIsReadInPart) {
  const TableStatistics table = survey({PinnedSegment::whole(consuming(0, 600'000))});
  EXPECT_GT(table.columns[0].unsketched_count, 0);
  EXPECT_EQ(table.columns[0].distinct_count, 600'000);
  EXPECT_NEAR(table.columns[1].distinct_count, 30, 1);
}

TEST(TableSurveyTest, ADamagedHistogramIsRefused) {
  const std::string bytes(sealed(0, 100)->section(columnIdFor("id"), SectionKind::kHistogram));
  const auto code_of = [](std::string_view damaged, Physical physical) {
    return catchFailure([&] { Histogram::decode(damaged, physical); }).code();
  };
  EXPECT_EQ(code_of(bytes.substr(0, 40), Physical::kInteger), ErrorCode::kCorrupt);
  EXPECT_EQ(code_of(bytes, Physical::kText), ErrorCode::kCorrupt);
  EXPECT_EQ(code_of("\x02" + bytes.substr(1), Physical::kInteger), ErrorCode::kUnsupported);
}

}  // namespace
}  // namespace gamay
