// Adds a window's columns to a stream of sorted rows. It holds each batch only until all the calls
// can be computed for it.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "exec/window/window_column.h"

namespace gamay {

// For one thread at a time. The arguments must outlive it.
class WindowPass {
 public:
  WindowPass(const WindowNode& node, std::span<const Type> input_types,
             const QueryContext& context);

  bool hasEnded() const { return input_has_ended_ && waiting_.empty(); }
  bool needsRows() const;

  void take(const BatchView& rows);
  void finishInput() { input_has_ended_ = true; }

  // Unless it has ended or needs rows: does a short step. Any rows that it returns last until the
  // next call.
  const BatchView* step();

 private:
  void findBoundaries(const Batch& batch);
  // The partition or the peers of `row`, given where each of those starts.
  RowSpan spanAround(const std::deque<int64_t>& starts, int64_t row) const;
  void placeRows(std::deque<int64_t>& starts, RowSpan RowPlace::* span);
  void reserveMemory();

  const WindowNode& node_;
  const std::span<const Type> types_;
  std::vector<std::unique_ptr<WindowColumn>> columns_;
  MemoryReservation memory_;

  int64_t rows_seen_ = 0;
  bool input_has_ended_ = false;
  Batch last_row_;
  Buffer<uint8_t> changes_;
  std::deque<int64_t> partition_starts_;
  std::deque<int64_t> peer_starts_;

  std::deque<Batch> waiting_;
  size_t waiting_bytes_ = 0;
  int64_t first_waiting_ = 0;

  Buffer<RowPlace> places_;
  PlacedRows placed_;  // The first waiting batch, while `results_` is being filled.
  std::vector<const Vector*> results_;
  Batch done_;
  BatchView output_;
};

}  // namespace gamay
