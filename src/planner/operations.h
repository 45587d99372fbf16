// The settings of operations that logical and physical plans have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/value.h"
#include "expr/aggregate_call.h"
#include "expr/expr.h"

namespace gamay {

enum class JoinKind : uint8_t {
  kInner,
  kLeft,
  kRight,
  kFull,
  kSemi,       // Each left row that has a match, once.
  kAnti,       // Each left row that has none.
  kRightSemi,  // The same two for right rows, so that either side can be the one that is held.
  kRightAnti,
  // Each left row once, with a BOOLEAN: whether it has a match. Given a test, the OR of that test
  // over its matches, in three-valued logic.
  kMark,
  kSingle,  // As kLeft, but a second match for a row is an error: a scalar subquery.
};

// left >= right, left > right, left <= right, left < right.
enum class AsofComparison : uint8_t { kAtLeast, kAbove, kAtMost, kBelow };

struct UnnestRules {
  bool adds_position = false;  // A last column, an INT from 1.
  // Whether a row that has no element stays, once, with nulls: if an array is null, and if none is.
  bool keeps_null = false;
  bool keeps_empty = false;
};

enum class WindowFunction : uint8_t {
  kAggregate,
  kRowNumber,    // ()
  kRank,         // ()
  kDenseRank,    // ()
  kPercentRank,  // ()
  kCumeDist,     // ()
  kNtile,        // (buckets LONG)
  kLag,          // (value, distance LONG, default)
  kLead,         // (value, distance LONG, default)
  kFirstValue,   // (value)
  kLastValue,    // (value)
  kNthValue,     // (value, n LONG)
};

struct FrameBound {
  enum class Kind : uint8_t {
    kUnboundedPreceding,
    kPreceding,
    kCurrentRow,
    kFollowing,
    kUnboundedFollowing,
  };

  Kind kind = Kind::kCurrentRow;
  // For kPreceding and kFollowing, and not negative. With ROWS a LONG. With RANGE, there is one
  // sort key, and this is a distance in its type: days for a DATE, milliseconds for a TIMESTAMP.
  Value offset;
};

// What EXCLUDE takes out of a row's frame: the row, it and its peers, or only its peers.
enum class FrameExclusion : uint8_t { kNone, kCurrentRow, kGroup, kTies };

struct WindowFrame {
  bool counts_rows = false;  // ROWS, and not RANGE.
  FrameBound start = {.kind = FrameBound::Kind::kUnboundedPreceding};
  FrameBound end;
  FrameExclusion exclusion = FrameExclusion::kNone;
};

struct WindowCall {
  WindowFunction function = WindowFunction::kAggregate;
  std::vector<Expr> arguments;             // A value and a default have the result's type.
  std::optional<AggregateCall> aggregate;  // For kAggregate, in place of `arguments`.
  bool ignores_nulls = false;
  WindowFrame frame;
  Type result_type;  // LONG for the ranks and kNtile, DOUBLE for kPercentRank and kCumeDist.
};

// Gives every series a row in every bucket of time in [start, end), in the order of time. Adds a
// last column like the time's: the start of the span of `span_ms` that the row falls in.
struct GapfillNode {
  uint32_t time_column = 0;
  std::string time_format;  // As DateTimeFormat reads it.
  int64_t start_ms = 0;
  int64_t end_ms = 0;
  int64_t bucket_ms = 1;
  int64_t span_ms = 1;
  std::vector<uint32_t> series_columns;  // No arrays.
  // An added row takes these from its series' row before, and has zero or nothing in the rest.
  std::vector<uint32_t> carried_columns;
};

}  // namespace gamay
