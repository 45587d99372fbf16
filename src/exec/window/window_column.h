// Computes one call of a window over a stream of sorted rows, which are numbered from zero. It
// works a batch at a time, however many partitions that holds or however few.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "common/batch.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

// Offsets are cut to this, so that adding one to a position cannot overflow.
inline constexpr int64_t kDistanceMax = int64_t{1} << 62;

struct RowSpan {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  friend bool operator==(const RowSpan&, const RowSpan&) = default;
};

// Of one row. Until a later row shows where they end, both end with the rows seen so far.
struct RowPlace {
  RowSpan partition;
  RowSpan peers;
};

struct PlacedRows {
  int64_t first = 0;
  std::span<const RowPlace> places;
  BatchView view;  // Selects a prefix.

  int64_t end() const { return first + std::ssize(places); }
};

class WindowColumn {
 public:
  virtual ~WindowColumn() = default;

  // Is shown every row, as late as may be, and copies what it will need. `rows` selects a prefix.
  virtual void take(const BatchView& /*rows*/) {}

  // Whether the rows seen so far decide the results up to `row`, whose partition may go on.
  virtual bool canCompute(int64_t row, const RowPlace& place) const = 0;

  // The next rows cannot be computed yet. It may sum up what it holds for them, to hold less.
  virtual void await(const PlacedRows& /*rows*/) {}

  // Does a short step toward the results of the next rows. Null if it is to be called again with
  // the same. The results last until the next call.
  virtual const Vector* compute(const PlacedRows& rows) = 0;

  virtual size_t memoryBytes() const { return 0; }
};

// The arguments must outlive what these make.
std::unique_ptr<WindowColumn> makeRankColumn(const WindowCall& call, const QueryContext& context);
std::unique_ptr<WindowColumn> makeNeighbourColumn(const WindowCall& call,
                                                  const QueryContext& context);
std::unique_ptr<WindowColumn> makeFrameValueColumn(const WindowCall& call,
                                                   std::span<const SortKey> order,
                                                   const QueryContext& context);
std::unique_ptr<WindowColumn> makeAggregateColumn(const WindowCall& call,
                                                  std::span<const SortKey> order,
                                                  const QueryContext& context);

}  // namespace gamay
