// The ways to compute an aggregate over many frames, through its Accumulator alone. Each gives an
// accumulator many frames at once, as its groups, and a frame's items in their order.
#pragma once

#include <memory>
#include <span>

#include "exec/window/recent_rows.h"
#include "expr/aggregate.h"

namespace gamay {

// About how many items one step may touch.
inline constexpr int64_t kStepItems = int64_t{1} << 16;

struct FramedAggregate {
  AggregateForm form;
  Type result_type;

  std::unique_ptr<Accumulator> makeAccumulator(size_t group_count) const;
  // Whether a state may be as large as the items in it, as a set is.
  bool stateGrows() const { return std::ranges::any_of(form.state_types, &Type::is_array); }
};

class FrameAggregator {
 public:
  virtual ~FrameAggregator() = default;

  // Does a short step, which appends the results of some of the first frames, or of none. Returns
  // how many. `pieces` are as Frames gives them.
  virtual size_t compute(std::span<const RowSpan> pieces, Vector& results) = 0;

  // The next frame will begin as `frame` does, and end no sooner. Only for frames that only grow.
  virtual void addAhead(RowSpan /*frame*/) {}

  virtual size_t memoryBytes() const = 0;
};

// The arguments must outlive what these make.

// For frames that only grow. Adds each item once, and needs none before the last frame's end.
std::unique_ptr<FrameAggregator> makeGrowingFrames(const FramedAggregate& aggregate,
                                                   const RecentRows& items);
// For any frames. Merges O(log n) states for a frame of n items.
std::unique_ptr<FrameAggregator> makeFrameTree(const FramedAggregate& aggregate,
                                               const RecentRows& items, size_t pieces_per_frame);
// For COUNT(DISTINCT) over frames of one piece, which would otherwise merge large sets.
std::unique_ptr<FrameAggregator> makeSlidingDistinctCount(const RecentRows& items);

// Rows on their way into the groups of an accumulator.
class Picks {
 public:
  void pick(uint32_t slot, uint32_t group) {
    slots_.push(slot);
    groups_.push(group);
  }
  void pickAll(const RecentRows& rows, RowSpan span, uint32_t group) {
    for (int64_t at = span.begin; at < span.end; ++at) pick(rows.slotOf(at), group);
  }

  // These use up the picks.
  void addItems(const RecentRows& items, Accumulator& accumulator);
  void mergeStates(const RecentRows& states, Accumulator& accumulator);

 private:
  size_t gather(const RecentRows& rows);

  Buffer<uint32_t> slots_;
  Buffer<uint32_t> groups_;
  std::vector<Vector> gathered_;
  std::vector<const Vector*> columns_;
};

}  // namespace gamay
