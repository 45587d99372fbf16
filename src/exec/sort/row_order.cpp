#include "exec/sort/row_order.h"

namespace gamay {

int compareRows(std::span<const SortKey> keys, RowAt a, RowAt b) {
  for (const SortKey& key : keys) {
    const Vector& left = *a.columns[key.column];
    const Vector& right = *b.columns[key.column];
    if (left.isNull(a.row) || right.isNull(b.row)) {
      const int nulls_last = int{left.isNull(a.row)} - int{right.isNull(b.row)};
      if (nulls_last != 0) return key.nulls_first ? -nulls_last : nulls_last;
      continue;
    }
    const int ascending = withPhysicalType(left.type().physical(), [&]<typename T>() {
      const T x = left.at<T>(a.row);
      const T y = right.at<T>(b.row);
      if constexpr (std::is_same_v<T, std::string_view>) {
        return x.compare(y);
      } else {
        return int{sortsBefore(y, x)} - int{sortsBefore(x, y)};
      }
    });
    if (ascending != 0) return (ascending < 0) == key.descending ? 1 : -1;
  }
  return 0;
}

void writePrefixes(const SortKey& key, const Vector& values, Selection rows, uint64_t* prefixes) {
  const uint64_t flip = key.descending ? UINT64_MAX : 0;
  withPhysicalType(values.type().physical(), [&]<typename T>() {
    if (values.dictionary() == nullptr && rows.isPrefix()) {
      const T* slots = values.values<T>();
      for (size_t i = 0; i < rows.size; ++i) prefixes[i] = prefixOf(slots[i]) ^ flip;
    } else {
      for (size_t i = 0; i < rows.size; ++i) prefixes[i] = prefixOf(values.at<T>(rows[i])) ^ flip;
    }
  });
  if (values.nulls() == nullptr) return;
  const uint64_t null_prefix = key.nulls_first ? 0 : UINT64_MAX;
  for (size_t i = 0; i < rows.size; ++i) {
    if (values.isNull(rows[i])) prefixes[i] = null_prefix;
  }
}

ValueRange valuesUpToPrefix(const SortKey& key, Type type, uint64_t prefix) {
  const uint64_t bound = key.descending ? ~prefix : prefix;
  const auto integer = static_cast<int64_t>(bound - prefixOf(int64_t{0}));
  Value end;
  if (type.physical() == Physical::kInteger) {
    end = Value::of(type, integer);
  } else if (type.physical() == Physical::kReal) {
    end = Value::of(type, fromOrderedCode<double>(integer));
  } else {
    // The least text with this prefix or, going up, with the next.
    const uint64_t bytes = __builtin_bswap64(key.descending ? bound : bound + 1);
    const std::string_view padded(reinterpret_cast<const char*>(&bytes), sizeof(bytes));
    end = Value::of(type, padded.substr(0, padded.find_last_not_of('\0') + 1));
  }
  return key.descending ? ValueRange{.low = std::move(end)} : ValueRange{.high = std::move(end)};
}

}  // namespace gamay
