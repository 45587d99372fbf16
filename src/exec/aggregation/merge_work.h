// What the sinks of a final aggregation leave for its sources.
#pragma once

#include <memory>
#include <vector>

#include "exec/aggregation/group_states.h"
#include "exec/aggregation/state_partitions.h"
#include "exec/spill/operator_memory.h"

namespace gamay {

// Groups that are being merged, with their memory.
class MergeTable {
 public:
  MergeTable(const AggregateShape& shape, const QueryContext& context)
      : groups(shape, *context.memory),
        has_keys_(shape.key_count > 0),
        spillable_(context),
        fixed_(*context.memory, MemoryUse::kQuery) {}

  // False if the groups should be spilled.
  [[nodiscard]] bool tryReserve() {
    if (has_keys_) return spillable_.tryResize(groups.memoryBytes());
    failIfError(fixed_.resize(groups.memoryBytes()));
    return true;
  }
  void reserve() {
    if (!tryReserve()) spillable_.resize(groups.memoryBytes());
  }

  GroupStates groups;

 private:
  const bool has_keys_;
  OperatorMemory spillable_;
  MemoryReservation fixed_;
};

// All the states of some keys.
struct MergeWork {
  std::vector<std::unique_ptr<MergeTable>> tables;
  std::vector<std::unique_ptr<StatePile>> piles;
  uint32_t depth = 0;  // How often they have been divided.
};

}  // namespace gamay
