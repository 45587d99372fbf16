// Seeded columns and tests of them, drawn from the same awkward values so that they often meet.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <random>

#include "segment/row_condition.h"

namespace gamay {

class ConditionDrawer {
 public:
  static constexpr std::array kTypes = {TypeId::kLong, TypeId::kDouble, TypeId::kString};

  // There are a few times `spread` different values. The extremes of the type may be among them.
  ConditionDrawer(Type type, uint64_t spread, bool has_extremes)
      : type_(type), spread_(spread), has_extremes_(has_extremes), random_(spread) {}

  Value value() {
    using Real = std::numeric_limits<double>;
    const auto number = static_cast<int64_t>((random_() % spread_) - (spread_ / 2));
    const bool is_extreme = has_extremes_ && random_() % 8 == 0;
    if (type_.physical() == Physical::kInteger) {
      const int64_t extreme = number < 0 ? INT64_MIN - (number + 1) : INT64_MAX - number;
      return Value::of(type_, is_extreme ? extreme : number * 3);
    }
    if (type_.physical() == Physical::kReal) {
      constexpr std::array kExtremes = {Real::infinity(), Real::max(), Real::denorm_min(), 0.1};
      const double extreme = kExtremes[random_() % kExtremes.size()] * (number < 0 ? -1 : 1);
      return Value::of(type_, is_extreme ? extreme : static_cast<double>(number) / 4);
    }
    if (is_extreme) return Value::of(type_, std::string(random_() % 11, number < 0 ? 0 : '\xff'));
    const std::string prefix(random_() % 2 == 0 ? 40 : 70, 'p');
    return Value::of(type_, prefix + std::to_string(number) + std::string(random_() % 2, '\0'));
  }

  // A null row holds a value too, which must not count.
  Vector column(size_t row_count, bool has_nulls) {
    Vector rows(type_);
    while (rows.size() < row_count) {
      rows.pushValue(value());
      if (has_nulls && random_() % 5 == 0) rows.markLastNull();
    }
    return rows;
  }

  // Half are lookups.
  ColumnTest test() {
    std::vector<Value> ends(2 * (random_() % 4));
    std::ranges::generate(ends, [this] { return value(); });
    std::ranges::sort(ends, std::less<>());
    ends.erase(std::ranges::unique(ends).begin(), ends.end());
    const bool lists_values = flip();
    std::vector<ValueRange> ranges;
    for (size_t i = 0; i + 1 < ends.size(); i += 2) {
      ranges.push_back(lists_values ? ValueRange{ends[i], ends[i]}
                                    : ValueRange{ends[i], ends[i + 1], flip(), flip()});
    }
    if (!lists_values && !ranges.empty() && flip())
      (flip() ? ranges.front().low : ranges.back().high) = {};
    return {.nulls_pass = flip() && flip(), .ranges = ranges, .negated = flip() && flip()};
  }

  bool flip() { return random_() % 2 == 0; }

 private:
  const Type type_;
  const uint64_t spread_;
  const bool has_extremes_;
  std::mt19937_64 random_;
};

inline bool passesRanges(const ColumnTest& test, const Value& value) {
  if (value.isNull()) return test.nulls_pass;
  for (const auto& [low, high, includes_low, includes_high] : *test.ranges) {
    if ((low.isNull() || low < value || (includes_low && low == value)) &&
        (high.isNull() || value < high || (includes_high && high == value)))
      return !test.negated;
  }
  return test.negated;
}

}  // namespace gamay
