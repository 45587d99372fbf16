// The input side of a sort or a window: each thread sorts its rows into runs.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "exec/operator.h"
#include "exec/sort/sorted_runs.h"

namespace gamay {

// Safe to use from any thread. What its arguments refer to must outlive it.
class RunCollector {
 public:
  // Many rows are divided into parts, which can be read at once. Rows that are equal in
  // `part_columns` share a part. With no such columns there is one.
  RunCollector(const SortSpec& spec, std::span<const uint32_t> part_columns,
               const QueryContext& context)
      : spec_(spec), part_columns_(part_columns), context_(context) {}

  std::unique_ptr<Operator> makeSink();
  const std::atomic<uint64_t>& worstPrefix() const { return worst_prefix_; }

  // Once all sinks have drained. The runs of one sink are in the order of their rows' arrival.
  size_t partsLeft() const;
  // Empty if none is left.
  SortedRuns takePart();

 private:
  class Sink;

  // The first call decides, from the rows seen by then.
  uint32_t partCount();
  void add(std::vector<SortedRuns> parts);

  const SortSpec spec_;
  const std::span<const uint32_t> part_columns_;
  const QueryContext& context_;
  std::atomic<uint64_t> worst_prefix_ = UINT64_MAX;
  std::atomic<uint64_t> rows_seen_ = 0;

  mutable std::mutex mutex_;
  std::vector<SortedRuns> parts_;
};

}  // namespace gamay
