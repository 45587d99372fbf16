// Rows of states, divided by the hash of their keys so that each part can be merged alone.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "exec/aggregation/group_states.h"
#include "exec/query_context.h"
#include "exec/spill/spill_file.h"

namespace gamay {

// Some of one part's rows. Those in memory count as the operator's.
class StatePile {
 public:
  StatePile(std::vector<Batch> batches, SpilledRun spilled, const QueryContext& context);

  bool wasSpilled() const { return was_spilled_; }
  // In no order. Nothing once all are taken.
  std::optional<Batch> take();

 private:
  const QueryContext& context_;
  std::vector<Batch> batches_;
  SpilledRun spilled_;
  const bool was_spilled_;
  OperatorMemory memory_;
};

// For one thread at a time. Its owner reserves memoryBytes(). The arguments must outlive it.
class StatePartitions {
 public:
  // `depth` is how often these rows were divided before.
  StatePartitions(const AggregateShape& shape, uint32_t depth, const QueryContext& context);

  // Returns the rows' hashes, which last until the next call.
  std::span<const uint64_t> add(const BatchView& states);

  size_t memoryBytes() const { return bytes_; }
  // Writes what is in memory, or a few megabytes of it.
  void spill();

  // Ends its use. One for each part; null if that has no rows.
  std::vector<std::unique_ptr<StatePile>> takePiles();

 private:
  struct Part {
    std::vector<Batch> batches;  // The last is being filled.
    SpilledRun spilled;
  };

  void append(Part& part, const BatchView& rows);

  const AggregateShape& shape_;
  const uint32_t depth_;
  const QueryContext& context_;
  std::vector<Part> parts_;
  size_t bytes_ = 0;
  size_t next_to_spill_ = 0;

  Buffer<uint64_t> hashes_;
  Buffer<uint32_t> ends_;
  Buffer<uint32_t> rows_;
};

}  // namespace gamay
