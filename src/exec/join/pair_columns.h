// Some columns of some pairs of rows: what a join yields, or what its condition reads.
#pragma once

#include <span>
#include <vector>

#include "exec/gather_memory.h"
#include "exec/join/join_layout.h"

namespace gamay {

// Becomes the chosen rows of `source`, with a null for each kNoRow.
void gatherOrNull(const Vector& source, std::span<const uint32_t> rows, Vector& target);

// Holds scratch space, so each thread has its own. For each batch the left side is set first, and
// then any other. The result borrows from both sides.
class PairColumns {
 public:
  // As the join's output has them.
  static PairColumns forOutput(const JoinLayout& layout, MemoryBudget& budget);
  // At their positions in a pair, for an expression.
  static PairColumns forExpression(const JoinLayout& layout, std::span<const PairColumn> columns,
                                   MemoryBudget& budget);

  // `places` count among the selected rows of `left`. Unless they `may_repeat`, they ascend, and
  // then no column is copied where that can be helped.
  void setLeft(const BatchView& left, Selection places, bool may_repeat);
  void setNullLeft(size_t count);

  void setRight(const Batch& right, std::span<const uint32_t> rows);
  void setRightOrNull(const Batch& right, std::span<const uint32_t> rows);
  void setNullRight();
  void setMarks(const Vector& marks);

  const BatchView& view() const { return view_; }

 private:
  struct Slot {
    uint32_t source = 0;  // In its JoinSide.
    uint32_t target = 0;  // In the view.
    Vector vector;
    GatherMemory memory;
  };

  PairColumns(const JoinLayout& layout, std::span<const PairColumn> columns, bool is_output,
              MemoryBudget& budget);
  void setNulls(std::vector<Slot>& slots);

  std::vector<Slot> left_;
  std::vector<Slot> right_;
  std::vector<uint32_t> mark_targets_;
  Buffer<uint32_t> left_rows_;
  BatchView view_;
};

}  // namespace gamay
