#include "segment/row_condition.h"

#include <algorithm>
#include <numeric>

#include "common/batch.h"
#include "common/bits.h"
#include "common/bytes.h"
#include "segment/packed_column.h"

namespace gamay {
namespace {

// For a value that is not null.
bool isBelow(const ValueRange& range, const Value& value) {
  return !range.high.isNull() && (range.includes_high ? range.high < value : !(value < range.high));
}
bool isAbove(const ValueRange& range, const Value& value) {
  return !range.low.isNull() && (range.includes_low ? value < range.low : !(range.low < value));
}

bool rangesAllow(std::span<const ValueRange> ranges, bool negated, const ValueBounds& bounds) {
  const auto& [min, max, nulls, values] = bounds;
  const auto first = std::ranges::partition_point(
      ranges, [&](const ValueRange& range) { return !min.isNull() && isBelow(range, min); });
  if (first == ranges.end()) return negated;
  if (!negated) return max.isNull() || !isAbove(*first, max);
  return min.isNull() || max.isNull() || isAbove(*first, min) || isBelow(*first, max);
}

std::optional<CodeSet> passingCodes(const ColumnTest& test, const Column& column) {
  const PackedColumn& packed = *column.packed();
  if (test.ranges) {
    const CodeSet codes = packed.codesFor(*test.ranges);
    return test.negated ? codes.complement() : codes;
  }
  if (!test.judge || !packed.dictionary) return std::nullopt;
  std::vector<IntegerRange> found;
  Vector ids(column.type());
  Vector scratch;
  for (uint32_t first = 0; first < packed.dictionary->size; first += kBatchRows) {
    const size_t count = std::min<size_t>(kBatchRows, packed.dictionary->size - first);
    uint32_t* slots = ids.resetIds(count, *packed.dictionary);
    std::iota(slots, slots + count, first);
    const std::vector<uint8_t> passes = test.judge(ids.flat(scratch));
    for (size_t i = 0; i < count; ++i) {
      if (passes[i] != 0) found.push_back({slots[i], slots[i]});
    }
  }
  return CodeSet(std::move(found));
}

// For texts that have no codes.
LiveRows markListedTexts(std::span<const ValueRange> points, const Column& column, RowId count) {
  const auto text_of = [](const ValueRange& point) { return point.low.as<std::string_view>(); };
  LiveRows marks(wordsForBits(count));
  std::vector<RowId> rows;
  Vector texts(column.type());
  for (RowId first = 0; first < count; first += kBatchRows) {
    rows.resize(std::min<size_t>(kBatchRows, count - first));
    std::iota(rows.begin(), rows.end(), first);
    column.read(rows, /*with_nulls=*/false, texts);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (std::ranges::binary_search(points, texts.at<std::string_view>(i), {}, text_of))
        setBit(marks.data(), rows[i]);
    }
  }
  return marks;
}

}  // namespace

Value aboveAllWithPrefix(Type type, std::string_view prefix) {
  std::string text(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (text.empty()) return Value::null(type);
  text.back() = static_cast<char>(static_cast<uint8_t>(text.back()) + 1);
  return Value::of(type, text);
}

bool ColumnTest::isLookup() const {
  return ranges && !negated && std::ranges::all_of(*ranges, [](const ValueRange& range) {
           return !range.low.isNull() && range.low == range.high;
         });
}

bool ColumnTest::mayPass(const ValueBounds& bounds) const {
  if (bounds.may_have_nulls && nulls_pass) return true;
  if (!bounds.may_have_values) return false;
  if (ranges) return rangesAllow(*ranges, negated, bounds);
  if (!judge || bounds.min.isNull() || bounds.min != bounds.max) return true;
  Vector only(bounds.min.type());
  only.pushValue(bounds.min);
  return judge(only).front() != 0;
}

std::optional<LiveRows> ColumnTest::markRows(const Column& rows, RowId row_count) const {
  LiveRows marks;
  if (rows.packed() != nullptr) {
    const std::optional<CodeSet> codes = passingCodes(*this, rows);
    if (!codes) return std::nullopt;
    marks.assign(roundUp(row_count, kBlockRows) / 64, UINT64_MAX);
    keepBitRange(marks, 0, row_count);
    rows.packed()->codes.keepMatching(*codes, 0, marks);
    marks.resize(wordsForBits(row_count));
  } else if (isLookup() && rows.type().physical() == Physical::kText) {
    marks = markListedTexts(*ranges, rows, row_count);
  } else {
    return std::nullopt;
  }
  if (!rows.mayHaveNulls()) return marks;
  LiveRows nulls(marks.size());
  rows.readNullBits(0, nulls);
  for (size_t i = 0; i < marks.size(); ++i)
    marks[i] = nulls_pass ? marks[i] | nulls[i] : marks[i] & ~nulls[i];
  keepBitRange(marks, 0, row_count);
  return marks;
}

bool RowCondition::mayPass(const BoundsOf& bounds_of) const {
  if (kind == Kind::kTest) return test.mayPass(bounds_of(test.column));
  const auto may_pass = [&](const RowCondition& term) { return term.mayPass(bounds_of); };
  return kind == Kind::kAllOf ? std::ranges::all_of(terms, may_pass)
                              : std::ranges::any_of(terms, may_pass);
}

std::optional<LiveRows> RowCondition::markRows(const MarkRows& mark) const {
  if (kind == Kind::kTest) return mark(test);
  std::optional<LiveRows> rows;
  for (const RowCondition& term : terms) {
    std::optional<LiveRows> own = term.markRows(mark);
    if (kind == Kind::kAllOf) {
      keepCommonRows(rows, std::move(own));
      if (rows && countBits(*rows) == 0) break;
      continue;
    }
    if (!own) return std::nullopt;
    if (rows) std::ranges::transform(*own, *rows, own->begin(), std::bit_or<>());
    rows = std::move(own);
  }
  return rows;
}

void RowCondition::forEachTest(const std::function<void(const ColumnTest&)>& visit) const {
  if (kind == Kind::kTest) visit(test);
  for (const RowCondition& term : terms) term.forEachTest(visit);
}

void keepCommonRows(std::optional<LiveRows>& rows, std::optional<LiveRows> others) {
  if (!others) return;
  if (rows) std::ranges::transform(*others, *rows, others->begin(), std::bit_and<>());
  rows = std::move(others);
}

RowId endOfRows(const LiveRows& rows) {
  size_t words = rows.size();
  while (words > 0 && rows[words - 1] == 0) --words;
  return words == 0 ? 0 : ((words - 1) * 64) + std::bit_width(rows[words - 1]);
}

void markRun(LiveRows& rows, size_t begin, size_t end) {
  for (; begin < end && begin % 64 != 0; ++begin) setBit(rows.data(), begin);
  for (; begin + 64 <= end; begin += 64) rows[begin / 64] = UINT64_MAX;
  for (; begin < end; ++begin) setBit(rows.data(), begin);
}

}  // namespace gamay
