// The memory of operators that can spill: hash tables, and rows held for sorting or reading again.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/memory_budget.h"

namespace gamay {

struct QueryContext;

// Of one query on one node.
struct OperatorBudget {
  size_t limit_bytes = SIZE_MAX;  // Past this they spill. Fixed before the query starts.
  std::atomic<size_t> used_bytes = 0;
  std::atomic<size_t> peak_bytes = 0;
};

// One owner's share of that, which counts in the memory budget too. For one thread at a time.
class OperatorMemory {
 public:
  explicit OperatorMemory(const QueryContext& context);
  OperatorMemory(const OperatorMemory&) = delete;
  OperatorMemory& operator=(const OperatorMemory&) = delete;
  ~OperatorMemory();

  // False, leaving the share as it was, if the owner should spill instead: the query is past its
  // limit, or the process is short of memory.
  [[nodiscard]] bool tryResize(size_t bytes);

  // For what the owner cannot work without, such as a batch for each run that it merges. It may
  // pass the limit, and throws a Failure if the memory budget has no room.
  void resize(size_t bytes);

  size_t bytes() const { return reservation_.bytes(); }

  // What one thread may plan to hold while it works through spilled rows. It falls as the process
  // runs short, so that queries which spill at once all fit; but is never tiny, so that work ends.
  static size_t workingBytes(const QueryContext& context);

 private:
  void count(size_t bytes_before);

  const QueryContext& context_;
  MemoryReservation reservation_;
};

}  // namespace gamay
