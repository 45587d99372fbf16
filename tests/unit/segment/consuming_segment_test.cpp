#include "segment/consuming_segment.h"

#include <gtest/gtest.h>

#include <numeric>

#include "index/index_type.h"
#include "support/random_rows.h"

namespace gamay {
namespace {

std::vector<std::string> firstRows(const Column& column, size_t count) {
  std::vector<RowId> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  Vector values(column.type());
  column.read(rows, /*with_nulls=*/true, values);
  return describeRows(values);
}

TEST(ConsumingSegment, TextsThatSeldomRepeatLoseTheirDictionary) {
  struct Case {
    ColumnRecipe recipe;
    bool prefers_raw;
    std::string_view index;
    bool keeps_dictionary;
  };
  constexpr size_t kRows = 70'000;
  for (const Case& given : std::vector<Case>{
           {{TypeId::kString, 1'000'000'000, 1, 0.01}, false, "text", false},
           {{TypeId::kString, 1'000'000'000}, false, "inverted", true},
           {{Type(TypeId::kString).array(), 1'000'000'000, 1, 0.01}, true, "", false},
           {{TypeId::kString, 40'000}, false, "", true},
           {{TypeId::kString, 40'000}, true, "", false},
           {{TypeId::kString, 100}, true, "", true},
       }) {
    SegmentSpec spec{{{columnIdFor("c"), "c", given.recipe.type, given.prefers_raw}}};
    if (!given.index.empty()) spec.columns[0].indexes = {{findIndexType(given.index)}};
    std::mt19937_64 random(1);
    const Vector values = randomColumn(given.recipe, kRows, random);
    std::vector<std::string> expected = describeRows(values);

    ConsumingSegment segment(spec);
    const Column* early = segment.findColumn(columnIdFor("c"));
    std::vector<uint32_t> batch(1000);
    for (uint32_t first = 0; first < kRows; first += batch.size()) {
      std::iota(batch.begin(), batch.end(), first);
      segment.append({{&values}, Selection::of(batch)});
    }
    const Column& column = *segment.findColumn(columnIdFor("c"));
    EXPECT_EQ(column.dictionary().has_value(), given.keeps_dictionary);
    EXPECT_EQ(column.indexes().size(), spec.columns[0].indexes.size());
    EXPECT_TRUE(firstRows(column, kRows) == expected);
    expected.resize(batch.size());
    EXPECT_TRUE(firstRows(*early, batch.size()) == expected);
  }
}

TEST(ConsumingSegment, ListsTheRowsOfEachValueOfTheSortedColumn) {
  SegmentSpec spec{{{columnIdFor("c"), "c", TypeId::kInt}}, /*sorted_column=*/0};
  std::mt19937_64 random(1);
  const Vector values = randomColumn({TypeId::kInt, 3000}, 20'000, random);
  ConsumingSegment segment(spec);
  for (int i = 0; i < 2; ++i) segment.append({{&values}, Selection::first(values.size())});

  const auto wanted = values.at<int64_t>(7);
  std::vector<RowId> expected;
  for (RowId row = 0; row < segment.rowCount(); ++row) {
    if (values.at<int64_t>(row % values.size()) == wanted) expected.push_back(row);
  }
  const auto indexes = segment.findColumn(columnIdFor("c"))->indexes();
  ASSERT_EQ(indexes.size(), 1);
  EXPECT_TRUE(std::ranges::equal(
      indexes[0]->findRows(CodeSet({{wanted, wanted}}), segment.rowCount()), expected));

  spec.time_column = 0;
  EXPECT_TRUE(ConsumingSegment(spec).findColumn(columnIdFor("c"))->indexes().empty());
}

}  // namespace
}  // namespace gamay
