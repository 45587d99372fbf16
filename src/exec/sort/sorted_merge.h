// Merges streams of sorted rows. Of rows that tie, those of an earlier input come first.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/batch.h"
#include "exec/query_context.h"
#include "planner/plan.h"

namespace gamay {

class SortedInput {
 public:
  virtual ~SortedInput() = default;

  struct Next {
    std::optional<Batch> batch;
    bool ended = false;  // With neither, there are no rows yet.
  };
  virtual Next next() = 0;
};

// For one thread at a time. What its arguments refer to must outlive it.
class SortedMerge {
 public:
  SortedMerge(std::vector<std::unique_ptr<SortedInput>> inputs, std::span<const SortKey> keys,
              std::span<const Type> types, const QueryContext& context);

  // The next batch of rows, which lasts until the next call. Null if there are no more, or if an
  // input has none yet.
  const BatchView* next();
  bool hasEnded() const { return open_count_ == 0; }

 private:
  struct Cursor {
    std::unique_ptr<SortedInput> input;  // Null once it has ended.
    Batch batch;
    BatchView view;
    Buffer<uint64_t> prefixes;
    uint32_t row = 0;
    Buffer<uint32_t> places;  // In the output, of the rows before `row` that are not yet staged.
  };

  bool refill(uint32_t cursor);
  bool isBefore(uint32_t a, uint32_t b) const;
  bool winsTie(uint32_t a, uint32_t b) const;
  uint32_t playFrom(size_t node);
  void replay();
  void stage(Cursor& cursor);

  const std::span<const SortKey> keys_;
  std::vector<Cursor> cursors_;
  size_t open_count_;
  size_t filled_count_ = 0;  // Of the cursors, before the first row.

  // A tournament. Cursor i is leaf `cursors_.size() + i`, and the parent of node n is n / 2.
  std::vector<uint64_t> heads_;  // The prefix of each cursor's row.
  std::vector<uint32_t> losers_;
  uint32_t winner_ = 0;
  bool winner_is_empty_ = false;

  // Rows are copied a cursor at a time, and a selection puts them in order.
  Batch staged_;
  Buffer<uint32_t> order_;
  Buffer<uint32_t> range_;
  BatchView output_;
  MemoryReservation memory_;
  size_t cursor_bytes_ = 0;
};

}  // namespace gamay
