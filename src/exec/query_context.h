// What all the fragments of one query share on one node.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "common/memory_budget.h"
#include "common/value.h"
#include "exec/profile.h"
#include "exec/spill/operator_memory.h"

namespace gamay {

class KeyFilterBoard;
class LookupSource;
class SpillFile;

struct QueryContext {
  std::vector<Value> parameters;
  std::shared_ptr<const LookupSource> lookups;  // May be null if no fragment here has a LOOKUP.
  MemoryBudget* memory = nullptr;
  std::unique_ptr<MemoryBudget> own_memory;  // The query's part of the budget, if `memory` is that.
  mutable OperatorBudget operator_memory;
  std::shared_ptr<SpillFile> spill_file;        // If null, nothing spills.
  std::shared_ptr<KeyFilterBoard> key_filters;  // If null, none are made or awaited.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  // If false, no index, statistic or packed-code shortcut is used. Answers are the same.
  bool accelerate = true;
  bool skips_star_trees = false;
  uint32_t threads_max = UINT32_MAX;  // For each fragment.
  uint32_t thread_count = 1;          // How many of those the node has.
  Profiling profiling = Profiling::kOff;
  bool is_large = false;                              // By its estimated cost.
  mutable std::atomic<int64_t> work_nanoseconds = 0;  // Its observed cost: all its slices here.
  // Set from any thread. Running fragments end with kCancelled by their next batch.
  std::atomic<bool> cancelled = false;

  // Throws a Failure once the query is cancelled or past its deadline.
  void failIfStopped(
      std::chrono::steady_clock::time_point now = std::chrono::steady_clock::now()) const;
};

// The work that a fragment's scan did.
struct ScanStats {
  uint64_t rows_total = 0;
  uint64_t rows_matched = 0;
  uint64_t values_read_in_filter = 0;
  uint64_t values_read_after_filter = 0;
  uint64_t remote_bytes_read = 0;

  // For each pinned segment, in their order.
  enum class Outcome : uint8_t { kNotReached, kPruned, kNoMatch, kMatched };
  std::vector<Outcome> segments;

  FragmentProfile profile;
};

}  // namespace gamay
