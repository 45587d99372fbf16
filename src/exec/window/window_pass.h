// Adds a window's columns to a stream of sorted rows, a batch at a time. Each call is shown only as
// many of the later rows as it needs, so one that waits long makes no other hold more.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "exec/window/waiting_rows.h"

namespace gamay {

// For one thread at a time. The arguments must outlive it.
class WindowPass {
 public:
  WindowPass(const WindowNode& node, std::span<const Type> input_types,
             const QueryContext& context);

  bool hasEnded() const { return rows_.inputHasEnded() && !has_front_ && !rows_.hasNext(); }
  bool needsRows() const { return !rows_.inputHasEnded() && rows_.end() < wanted_end_; }

  void take(const BatchView& rows) { rows_.take(rows); }
  void finishInput() { rows_.finishInput(); }

  // Unless it has ended or needs rows: does a short step. Any rows that it returns last until the
  // next call.
  const BatchView* step();

 private:
  struct Call {
    std::unique_ptr<WindowColumn> column;
    int64_t seen_end = 0;  // Of the rows that it has been shown.
  };

  // A step toward the call's results for the front batch. Null if it takes more.
  const Vector* compute(Call& call);
  bool canCompute(const Call& call);
  void reserveMemory();

  WaitingRows rows_;
  std::vector<Call> calls_;
  MemoryReservation memory_;
  int64_t wanted_end_ = 1;  // No step can be done until the rows reach this.

  bool has_front_ = false;  // Whose results are being computed.
  std::vector<const Vector*> results_;
  BatchView output_;
};

}  // namespace gamay
