#include "segment/packed_column.h"

#include "common/compressed_texts.h"
#include "common/ordered_code.h"

namespace gamay {
namespace {

// A text may be valid only while `arena` is.
template <typename T>
T decode(const PackedColumn& column, int64_t code, TextArena& arena) {
  const auto id = static_cast<uint32_t>(code);
  if constexpr (std::is_same_v<T, double>) {
    if (column.encoding == Encoding::kFloat) return fromOrderedCode<float>(code);
    if (column.encoding == Encoding::kDouble) return fromOrderedCode<double>(code);
    if (column.encoding == Encoding::kDecimal) return column.decimal.decode(code);
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    if (const CompressedTexts* compressed = column.dictionary->compressed) {
      std::string_view text;
      compressed->decode({&id, 1}, &text, arena);
      return text;
    }
  }
  return column.dictionary->at<T>(id);
}

// The first code whose value is past `bound`, or at it if `or_equal`. One past the last if none is.
template <typename T>
int64_t firstCodePast(const PackedColumn& column, T bound, bool or_equal) {
  IntegerRange codes = column.codes.bounds();
  if (column.dictionary) codes = {0, int64_t{column.dictionary->size} - 1};
  __int128 low = codes.min;
  __int128 end = __int128{codes.max} + 1;
  TextArena arena;
  while (low < end) {
    const auto middle = static_cast<int64_t>((low + end) >> 1);
    const T value = decode<T>(column, middle, arena);
    if (or_equal ? !sortsBefore(value, bound) : sortsBefore(bound, value)) {
      end = middle;
    } else {
      low = __int128{middle} + 1;
    }
  }
  return static_cast<int64_t>(low);
}

}  // namespace

Value PackedColumn::valueOf(int64_t code, Type type) const {
  if (encoding == Encoding::kInteger) return Value::of(type, code);
  TextArena arena;
  return withPhysicalType(
      physical, [&]<typename T>() { return Value::of(type, decode<T>(*this, code, arena)); });
}

CodeSet PackedColumn::codesFor(std::span<const ValueRange> ranges) const {
  if (encoding == Encoding::kInteger) return CodeSet::ofIntegers(ranges);
  std::vector<IntegerRange> found;
  found.reserve(ranges.size());
  withPhysicalType(physical, [&]<typename T>() {
    for (const auto& [low, high, includes_low, includes_high] : ranges) {
      found.push_back(
          {low.isNull() ? INT64_MIN : firstCodePast(*this, low.template as<T>(), includes_low),
           high.isNull() ? INT64_MAX
                         : firstCodePast(*this, high.template as<T>(), !includes_high) - 1});
    }
  });
  return CodeSet(std::move(found));
}

}  // namespace gamay
