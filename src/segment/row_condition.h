// What every row that a scan wants is known to satisfy, in a form that statistics and indexes can
// judge. It only rules rows out: those that are left still meet the scan's filter.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "segment/segment.h"

namespace gamay {

// What some rows hold in one column.
struct ValueBounds {
  Value min;  // Each is null if it is not known. They need not occur.
  Value max;
  bool may_have_nulls = true;
  bool may_have_values = true;

  static ValueBounds of(const Value& constant) {
    return {constant, constant, constant.isNull(), !constant.isNull()};
  }
};

// A text that is above all those which begin with `prefix`, or null if there is none.
Value aboveAllWithPrefix(Type type, std::string_view prefix);

// Of one single-value column. Safe to use from any thread.
struct ColumnTest {
  ColumnId column{};
  bool nulls_pass = true;
  // Only values within these pass or, if `negated`, only those outside. They ascend.
  std::optional<std::vector<ValueRange>> ranges;
  bool negated = false;
  // Where there are no ranges, this may tell: a byte for each value, 0 only if it fails.
  std::function<std::vector<uint8_t>(const Vector& values)> judge;
  // Not empty if only values pass for which `function(value, constants...)` is true.
  std::string_view function;
  std::vector<Value> constants;

  // Whether only some listed values pass.
  bool isLookup() const;
  bool mayPass(const ValueBounds& bounds) const;
  // A bit for each row that may pass, or nothing if only the filter can tell.
  std::optional<LiveRows> markRows(const Column& rows, RowId row_count) const;
};

struct RowCondition {
  enum class Kind : uint8_t { kAllOf, kAnyOf, kTest };
  using BoundsOf = std::function<ValueBounds(ColumnId)>;
  using MarkRows = std::function<std::optional<LiveRows>(const ColumnTest&)>;

  Kind kind = Kind::kAllOf;
  std::vector<RowCondition> terms;
  ColumnTest test;

  bool mayPass(const BoundsOf& bounds_of) const;
  // Combines what `mark` tells of each test. Nothing stands for all rows.
  std::optional<LiveRows> markRows(const MarkRows& mark) const;
  void forEachTest(const std::function<void(const ColumnTest&)>& visit) const;
};

// Leaves in `rows` those that are in `others` too.
void keepCommonRows(std::optional<LiveRows>& rows, std::optional<LiveRows> others);
void markRun(LiveRows& rows, size_t begin, size_t end);
// One past the last of them.
RowId endOfRows(const LiveRows& rows);

}  // namespace gamay
