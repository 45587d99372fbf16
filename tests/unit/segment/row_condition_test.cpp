#include "segment/row_condition.h"

#include <gtest/gtest.h>

#include "common/bits.h"
#include "segment/column_encoder.h"
#include "storage/string_file.h"
#include "support/segments.h"
#include "unit/segment/random_conditions.h"

namespace gamay {
namespace {

Value integer(int64_t number) { return Value::of(TypeId::kLong, number); }

std::shared_ptr<const Column> sealColumn(const Vector& rows, bool is_quick) {
  StringFile file;
  SegmentFileWriter writer(file);
  (is_quick ? encodeColumnQuickly(rows) : encodeColumn(rows, {.type = rows.type()})).addTo(writer);
  writer.finish({.row_count = static_cast<RowId>(rows.size())});
  const auto segment = valueOrFail(openBytes(file.take()));
  return {segment, segment->findColumn({})};
}

// The same test, as one that has no ranges.
ColumnTest judging(const ColumnTest& test) {
  return {.nulls_pass = test.nulls_pass, .judge = [test](const Vector& values) {
            std::vector<uint8_t> passes(values.size());
            for (size_t i = 0; i < passes.size(); ++i)
              passes[i] = passesRanges(test, values.valueAt(i)) ? 1 : 0;
            return passes;
          }};
}

TEST(ColumnTest, BoundsNeverRuleOutAValueWithinThem) {
  for (const TypeId type : ConditionDrawer::kTypes) {
    ConditionDrawer draw(type, 12, /*has_extremes=*/true);
    for (int round = 0; round < 3000; ++round) {
      SCOPED_TRACE(fmt::format("{} round {}", Type(type).name(), round));
      const ColumnTest test = draw.test();
      std::array values = {draw.value(), draw.value(), draw.value()};
      std::ranges::sort(values, std::less<>());
      const ValueBounds bounds{draw.flip() ? values[0] : Value(), draw.flip() ? values[2] : Value(),
                               draw.flip()};
      for (const ColumnTest& form : {test, judging(test)}) {
        for (const Value& value : {values[0], values[1], values[2], Value()}) {
          const bool passes = passesRanges(test, value);
          ASSERT_EQ(form.mayPass(ValueBounds::of(value)), passes);
          ASSERT_TRUE(form.mayPass(bounds) || !passes ||
                      (value.isNull() && !bounds.may_have_nulls));
        }
      }
    }
  }
}

TEST(ColumnTest, RulesOutBoundsThatMissItsRanges) {
  ColumnTest test{.ranges = {{{integer(10), integer(20), true, false}, {integer(30), {}, false}}}};
  const auto may_pass = [&](int64_t min, int64_t max) {
    return test.mayPass({integer(min), integer(max), /*may_have_nulls=*/false});
  };
  EXPECT_FALSE(may_pass(0, 9));
  EXPECT_FALSE(may_pass(20, 30));
  EXPECT_FALSE(test.mayPass({{}, integer(9), /*may_have_nulls=*/false}));
  test.negated = true;
  EXPECT_FALSE(may_pass(10, 19));
  EXPECT_FALSE(may_pass(31, INT64_MAX));
  EXPECT_TRUE(may_pass(19, 31));
}

TEST(ColumnTest, MarksJustTheRowsThatPass) {
  constexpr RowId kRows = 1100;
  for (const TypeId type : ConditionDrawer::kTypes) {
    for (int shape = 0; shape < 16; ++shape) {
      const bool is_varied = (shape & 1) != 0;
      ConditionDrawer draw(type, is_varied ? 5000 : 12, (shape & 2) != 0);
      const Vector rows = draw.column(kRows, (shape & 4) != 0);
      const auto column = sealColumn(rows, (shape & 8) != 0);
      for (int round = 0; round < 30; ++round) {
        SCOPED_TRACE(fmt::format("{} shape {} round {}", rows.type().name(), shape, round));
        const ColumnTest test = draw.test();
        LiveRows expected(wordsForBits(kRows));
        for (RowId row = 0; row < kRows; ++row) {
          if (passesRanges(test, rows.valueAt(row))) setBit(expected.data(), row);
        }
        const std::optional<LiveRows> marks = test.markRows(*column, kRows);
        const std::optional<LiveRows> judged = judging(test).markRows(*column, kRows);
        ASSERT_EQ(marks.value_or(expected), expected);
        ASSERT_EQ(judged.value_or(expected), expected);
        // Only texts without a dictionary may be left to the filter.
        ASSERT_TRUE(marks || (type == TypeId::kString && is_varied && !test.isLookup()));
        ASSERT_TRUE(judged || type != TypeId::kString || is_varied);
      }
    }
  }
}

TEST(RowCondition, ATestThatCannotTellStandsForAllRows) {
  using enum RowCondition::Kind;
  // A column's id is its marks here, and 0 cannot tell.
  const auto marks_of = [](RowCondition::Kind kind, const std::vector<uint64_t>& terms) {
    RowCondition condition{kind};
    for (const uint64_t id : terms) condition.terms.push_back({kTest, {}, {ColumnId{id}}});
    return condition.markRows([](const ColumnTest& test) {
      const auto id = static_cast<uint64_t>(test.column);
      return id == 0 ? std::nullopt : std::optional(LiveRows{id});
    });
  };
  EXPECT_EQ(marks_of(kAllOf, {0b011, 0, 0b110}), LiveRows{0b010});
  EXPECT_EQ(marks_of(kAnyOf, {0b011, 0b110}), LiveRows{0b111});
  EXPECT_EQ(marks_of(kAnyOf, {0b011, 0}), std::nullopt);
  EXPECT_EQ(marks_of(kAllOf, {}), std::nullopt);
}

}  // namespace
}  // namespace gamay
