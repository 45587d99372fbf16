// What one name of a table reads.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "query/table_route.h"
#include "query/time_boundary.h"

namespace gamay {

struct OfflineHalf {
  std::shared_ptr<const TableRoute> route;
  std::optional<TimeBoundary> boundary;  // Empty while all of its rows were moved there.
};

// How an offline table's segments came there.
enum class Origin : uint8_t { kAny, kPushed, kMoved };

// Some of a table's rows, as a logical table reads them.
struct TableSlice {
  Origin origin = Origin::kAny;
  std::optional<TimeBoundary> boundary;
  TimeBoundary::Side side = TimeBoundary::Side::kUpTo;
};

// A materialized view's usable segments, or those of the fact table that they stand for.
struct SegmentChoice {
  bool keeps = false;  // If not, the listed ones are left out.
  // With what a server must find of an upsert table's: LiveSegmentRows::rows_checksum.
  std::unordered_map<const SegmentState*, uint64_t> segments;
  uint64_t row_count = 0;  // Theirs.
};

struct NamedRoute {
  // kNotFound if the table is another tenant's, and kUnavailable if a later state may do better.
  // The rest is meaningless unless this is success.
  Status status;
  std::shared_ptr<const TableRoute> route;  // For a hybrid table's bare name, the real-time half's.
  // What that name reads besides. nullptr for any other, and while that half has no rows.
  std::shared_ptr<const OfflineHalf> offline;
  std::shared_ptr<const TableSlice> slice;      // Of `route`. nullptr for all of it.
  std::shared_ptr<const SegmentChoice> choice;  // nullptr for all its segments.

  std::vector<const TableRoute*> halves() const {
    if (!offline) return {route.get()};
    return {route.get(), offline->route.get()};
  }
};

}  // namespace gamay
