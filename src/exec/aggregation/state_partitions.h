// Rows of states, divided by the hash of their keys so that each part can be merged alone. They
// stay in memory or, once that has been refused, all go to the disk.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exec/aggregation/state_runs.h"
#include "exec/query_context.h"
#include "exec/spill/spill_file.h"
#include "exec/spill/spilling_share.h"

namespace gamay {

// For one thread at a time until it is finished, and then for any number to read. The arguments
// must outlive it.
class StatePartitions {
 public:
  // `depth` is how often these rows were divided before.
  StatePartitions(const AggregateShape& shape, uint32_t part_bits, uint32_t depth,
                  const QueryContext& context);

  // Returns the rows' hashes, which last until the next call.
  std::span<const uint32_t> add(const BatchView& states);

  // Has all rows go to the disk in the end, since the merge needs the memory.
  void expectSpill() { must_spill_ = true; }
  // While this holds, call spill() rather than add().
  bool isSpilling() const { return is_spilling_; }
  // Writes a few megabytes.
  void spill();
  // Makes all rows readable. False if it must spill first, and be asked again.
  bool finish();

  uint32_t partCount() const { return 1U << part_bits_; }
  size_t rowCount() const { return row_count_; }
  bool wasSpilled() const { return !spilled_.empty(); }

  // Reads some parts, in no order. The partitions must outlive it, and the texts that it gives.
  class Reader {
   public:
    Reader(const StatePartitions& source, PartRange parts);
    // As StateRuns::Reader::read().
    bool read(StateRows& out);

   private:
    const StatePartitions& source_;
    PartRange parts_;
    size_t extents_read_ = 0;  // Of the first of those.
    StateRuns::Reader in_memory_;
  };

 private:
  void startRuns();

  const AggregateShape& shape_;
  const uint32_t part_bits_;
  const uint32_t depth_;
  const QueryContext& context_;
  std::optional<StateRuns> runs_;
  size_t row_count_ = 0;
  SpillingShare memory_;

  bool must_spill_ = false;
  bool is_spilling_ = false;
  uint32_t next_to_spill_ = 0;
  std::optional<StateRuns::Reader> spilling_part_;
  std::vector<SpilledRun> spilled_;  // By part.
};

}  // namespace gamay
