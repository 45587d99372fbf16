// Where a hybrid table's offline half ends and its real-time half begins.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "planner/plan.h"

namespace gamay {

// What the time boundary needs to know of some offline segments.
class OfflineTimes {
 public:
  // A file may be nullptr.
  void addFiles(const TableDefinition& table, std::span<const SegmentFile* const> files);
  // The segment's servers still hold the file that its record's replaces.
  void noteReplacement(const std::string& segment) { replaced_segment_ = segment; }
  void add(const OfflineTimes& other);

  bool hasRows() const { return has_rows_; }
  const std::string& replacedSegment() const { return replaced_segment_; }
  // In epoch milliseconds. Empty if no file has a time.
  std::optional<int64_t> latestMs(const TableDefinition& table) const;

 private:
  bool has_rows_ = false;
  // A stored value is preferred to its instant, which is stale once the format is corrected.
  Value latest_value_;
  std::optional<int64_t> latest_ms_;
  std::string replaced_segment_;
};

// The latest time in the segments that queries read of an offline table, in epoch milliseconds.
// Empty if none has a time. Those that a task moved there do not count.
std::optional<int64_t> latestTimeMs(const TableState& offline);

// Every row is on exactly one side of it. A null time counts as the column's default value.
class TimeBoundary {
 public:
  enum class Side : uint8_t { kUpTo, kAfter };

  TimeBoundary(const Field& time_field, int64_t millis);

  // Empty while the offline half has no rows but moved ones. kUnsupported if the halves cannot be
  // read as one table, and kUnavailable while a change that may move the boundary is under way.
  static Result<std::optional<TimeBoundary>> between(const TableDefinition& offline,
                                                     const OfflineTimes& times,
                                                     const TableDefinition& realtime);

  // Its instant, which the offline half alone decides.
  static Result<std::optional<int64_t>> millisOf(const TableDefinition& offline,
                                                 const OfflineTimes& times);

  const std::string& column() const { return column_.name; }
  // In the column's format.
  const std::string& text() const { return text_; }

  // False if the file may have a row on the other side.
  bool hasWhole(const SegmentFile& file, Side side) const;

  // Narrows the scan's filter to one side. Adds to the parameters of the scan's plan.
  void restrict(ScanNode& scan, Side side, std::vector<Value>& parameters) const;

 private:
  ScanColumn column_;
  std::string text_;
  Value limit_;   // What the column is compared with.
  Value format_;  // If not null, `limit_` is an instant, and values are first read by this format.
};

}  // namespace gamay
