// What each kind of work costs for one row, in rough nanoseconds. Only the ratios matter.
#pragma once

#include <algorithm>
#include <cmath>

namespace gamay::cost {

inline constexpr double kReadRow = 3;  // Of the columns of a row that has passed its filters.
inline constexpr double kTestKey = 1;  // Against a key filter.
inline constexpr double kTryPair = 1;  // Against a join's conditions other than its keys.
inline constexpr double kYieldRow = 3;
inline constexpr double kSortRow = 50;

// A hash table slows down as it outgrows the processor's caches.
inline double slowdownOf(double entries) {
  constexpr double kCachedEntries = 1 << 14;
  return entries <= kCachedEntries ? 1 : 1 + (std::log2(entries / kCachedEntries) / 3);
}

inline double ofHolding(double rows) { return 12 * rows * slowdownOf(rows); }
inline double ofProbing(double rows, double held_rows) { return 3 * rows * slowdownOf(held_rows); }
inline double ofGrouping(double rows, double groups) {
  return ofProbing(rows, groups) + ofHolding(groups);
}

}  // namespace gamay::cost
