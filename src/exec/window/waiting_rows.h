// The sorted rows of a window whose results are not known yet, with their partitions and peers.
// They may be a whole partition, so past their memory they go to disk.
//
// A partition or set of peers that outlasts a batch begins one too. So where a call must wait long
// for the end of either, all the rows that it is computing wait for the same.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "exec/spill/spill_file.h"
#include "exec/window/window_column.h"

namespace gamay {

// For one thread at a time. The arguments must outlive it.
class WaitingRows {
 public:
  WaitingRows(const WindowNode& node, std::span<const Type> types, const QueryContext& context);

  // The newest rows count only once more have come, or the input has ended.
  void take(const BatchView& rows);
  void finishInput();
  bool inputHasEnded() const { return input_has_ended_; }
  int64_t end() const { return end_; }

  // Drops the front batch, and makes the next one that.
  bool hasNext() const { return !queue_.empty(); }
  void advance();
  int64_t frontEnd() const { return front_.end(); }
  // Placed as if the rows ended at `seen_end`, which is not within it. Lasts until the next call.
  const PlacedRows& front(int64_t seen_end);
  // Whether the partition of the front's last row is known to end by `position`.
  bool partitionEndsBy(int64_t position) const;

  // The batch that begins at `first`: the front, or a later one. It lasts until the next call.
  BatchView batchAt(int64_t first);

  // Besides what it reserves for itself.
  size_t memoryBytes() const;

 private:
  struct Queued {
    int64_t first = 0;
    std::optional<Batch> rows;
    SpillFile::Extent extent;  // In place of `rows`.
  };

  // Partitions, or sets of peers.
  struct Division {
    int64_t bit = 0;  // Of a row's changes, if the row starts one.
    RowSpan RowPlace::* span = nullptr;
    int64_t last_start = 0;            // Up to the front's end.
    std::deque<int64_t> later_starts;  // After it: the first in each batch that has any.
  };

  void addChanges(Batch& batch) const;
  void enqueueNewest(std::vector<size_t> cuts);
  void enqueue(Batch batch);
  void placeFront(Division& division);

  const WindowNode& node_;
  const QueryContext& context_;
  std::vector<Type> types_;  // A batch here has one more column: what changes at each row.
  Division partitions_;
  Division peers_;

  Batch newest_;
  bool input_has_ended_ = false;
  std::deque<Queued> queue_;
  OperatorMemory queue_memory_;
  int64_t end_ = 0;

  Batch front_rows_;
  Buffer<RowPlace> places_;
  PlacedRows front_;
  Batch loaded_;
};

}  // namespace gamay
