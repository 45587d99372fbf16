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
  MergeTable(std::unique_ptr<GroupStates> groups, const QueryContext& context)
      : groups_(std::move(groups)),
        spillable_(context),
        fixed_(*context.memory, MemoryUse::kQuery) {}

  GroupStates& groups() { return *groups_; }

  // False if the groups should be spilled.
  [[nodiscard]] bool tryReserve() {
    if (groups_->hasKeys()) return spillable_.tryResize(groups_->memoryBytes());
    failIfError(fixed_.resize(groups_->memoryBytes()));
    return true;
  }
  void reserve() {
    if (!tryReserve()) spillable_.resize(groups_->memoryBytes());
  }

 private:
  std::unique_ptr<GroupStates> groups_;
  OperatorMemory spillable_;
  MemoryReservation fixed_;
};

// All the states of some keys: those in the tables, and in these parts of each of the partitions.
struct MergeWork {
  std::vector<std::unique_ptr<MergeTable>> tables;
  std::vector<std::shared_ptr<const StatePartitions>> partitions;
  PartRange parts;
  uint32_t depth = 0;  // How often they have been divided.
};

}  // namespace gamay
