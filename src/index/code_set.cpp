#include "index/code_set.h"

#include <algorithm>

#include "common/ordered_code.h"
#include "index/code_ranges.h"

namespace gamay {

CodeSet::CodeSet(std::vector<IntegerRange> ranges) : ranges_(std::move(ranges)) {
  std::erase_if(ranges_, [](IntegerRange range) { return range.min > range.max; });
  if (ranges_.size() < 2) return;
  std::ranges::sort(ranges_, {}, &IntegerRange::min);
  size_t last_kept = 0;
  for (const IntegerRange range : std::span(ranges_).subspan(1)) {
    IntegerRange& kept = ranges_[last_kept];
    if (range.min <= kept.max || range.min - 1 == kept.max) {
      kept.max = std::max(kept.max, range.max);
    } else {
      ranges_[++last_kept] = range;
    }
  }
  ranges_.resize(last_kept + 1);
  if (ranges_.size() < 2) return;

  const IntegerRange front = ranges_.front();
  const IntegerRange back = ranges_.back();
  const int64_t first = front.min == INT64_MIN ? front.max : front.min - 1;
  const int64_t last = back.max == INT64_MAX ? back.min : back.max + 1;
  constexpr size_t kTableBytesPerRange = 1024;
  constexpr size_t kTableBytesMax = size_t{1} << 24;
  if (distanceBetween(first, last) >=
      std::min(ranges_.size() * kTableBytesPerRange, kTableBytesMax))
    return;
  table_first_ = first;
  table_.resize(distanceBetween(first, last) + 1);
  for (const IntegerRange range : ranges_) {
    std::fill(table_.data() + distanceBetween(first, std::max(range.min, first)),
              table_.data() + distanceBetween(first, std::min(range.max, last)) + 1, 1);
  }
}

CodeSet CodeSet::ofIntegers(std::span<const ValueRange> ranges) {
  std::vector<IntegerRange> codes;
  for (const ValueRange& range : ranges) {
    IntegerRange closed{INT64_MIN, INT64_MAX};
    const bool empty =
        (!range.low.isNull() && __builtin_add_overflow(range.low.as<int64_t>(),
                                                       range.includes_low ? 0 : 1, &closed.min)) ||
        (!range.high.isNull() && __builtin_sub_overflow(range.high.as<int64_t>(),
                                                        range.includes_high ? 0 : 1, &closed.max));
    if (!empty) codes.push_back(closed);
  }
  return CodeSet(std::move(codes));
}

CodeSet CodeSet::ofDoubles(std::span<const ValueRange> ranges) {
  std::vector<IntegerRange> codes;
  codes.reserve(ranges.size());
  for (const auto& [low, high, includes_low, includes_high] : ranges) {
    codes.push_back(
        {low.isNull() ? INT64_MIN : orderedCode(low.as<double>()) + (includes_low ? 0 : 1),
         high.isNull() ? INT64_MAX : orderedCode(high.as<double>()) - (includes_high ? 0 : 1)});
  }
  return CodeSet(std::move(codes));
}

std::span<const IntegerRange> CodeSet::rangesTouching(IntegerRange bounds) const {
  const auto begin = std::ranges::lower_bound(ranges_, bounds.min, {}, &IntegerRange::max);
  return {begin,
          std::ranges::upper_bound(begin, ranges_.end(), bounds.max, {}, &IntegerRange::min)};
}

bool CodeSet::containsAll(IntegerRange bounds) const {
  const auto touching = rangesTouching(bounds);
  return !touching.empty() && touching[0].min <= bounds.min && bounds.max <= touching[0].max;
}

double CodeSet::shareOf(IntegerRange bounds) const {
  double codes = 0;
  for (const IntegerRange range : rangesTouching(bounds)) {
    codes += codeCountOf({std::max(range.min, bounds.min), std::min(range.max, bounds.max)});
  }
  return codes / codeCountOf(bounds);
}

CodeSet CodeSet::complement() const {
  std::vector<IntegerRange> gaps;
  int64_t next = INT64_MIN;
  for (const IntegerRange range : ranges_) {
    if (range.min > next) gaps.push_back({next, range.min - 1});
    if (range.max == INT64_MAX) return CodeSet(std::move(gaps));
    next = range.max + 1;
  }
  gaps.push_back({next, INT64_MAX});
  return CodeSet(std::move(gaps));
}

template <typename Code>
void CodeSet::test(std::span<const Code> codes, uint8_t* found) const {
  if (ranges_.size() == 1) {
    const int64_t min = ranges_[0].min;
    const uint64_t length = distanceBetween(min, ranges_[0].max);
    for (const int64_t code : codes) *found++ = distanceBetween(min, code) <= length;
  } else if (!table_.empty()) {
    const uint8_t* table = table_.data();
    const int64_t first = table_first_;
    const int64_t last = first + static_cast<int64_t>(table_.size() - 1);
    for (const int64_t code : codes)
      *found++ = table[std::min(std::max(code, first), last) - first];
  } else {
    for (const int64_t code : codes) *found++ = containsAny({code, code});
  }
}

template void CodeSet::test(std::span<const int64_t>, uint8_t*) const;
template void CodeSet::test(std::span<const uint32_t>, uint8_t*) const;

}  // namespace gamay
