// Finds the frame of each row. Neither end of a frame ever moves back from one row to the next.
#pragma once

#include <optional>
#include <span>

#include "exec/window/recent_rows.h"
#include "exec/window/window_column.h"

namespace gamay {

class Frames {
 public:
  // `frame` must outlive it.
  Frames(const WindowFrame& frame, std::span<const SortKey> order);

  // As in WindowColumn.
  void take(const BatchView& rows);
  bool canCompute(int64_t row, const RowPlace& place) const;

  // EXCLUDE leaves up to three pieces of a frame: before the row's peers, the row, and after them.
  size_t piecesPerFrame() const { return frame_.exclusion == FrameExclusion::kNone ? 1 : 3; }
  // Whether each frame is the one before it and some more rows, or else starts a partition.
  bool onlyGrow() const;

  // The pieces of the frames of the next rows, in order, as spans of `items`. Some may be empty.
  // Has `items` forget the rows that no later frame needs to look up.
  std::span<const RowSpan> find(const PlacedRows& rows, Items& items);
  // For rows that cannot be computed yet. If their frames only grow and are all the same: what has
  // been seen of that frame, whose rows `items` then forgets.
  std::optional<RowSpan> findUnfinished(const PlacedRows& rows, Items& items) const;

  size_t memoryBytes() const { return keys_.memoryBytes() + pieces_.memoryBytes(); }

 private:
  enum class Side : uint8_t { kStart, kEnd };

  void findBounds(Side side, const PlacedRows& rows);
  template <typename T>
  void findBoundsByKey(Side side, const PlacedRows& rows);

  const WindowFrame& frame_;
  const bool reads_keys_;
  SortKey key_;
  RecentRows keys_;
  RowSpan last_;  // The last bounds found, of which the start may be past the end.
  Buffer<RowSpan> bounds_;
  Buffer<RowSpan> pieces_;
};

}  // namespace gamay
