// A join whose right side does not fit in memory. Both sides are divided by their keys, and each
// thread then joins one partition at a time. A partition that is still too large is divided again.
// One that will not come apart, as it has one key or none, is held a block at a time, and its left
// rows are read once for each block.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "exec/join/key_summary.h"
#include "exec/join/partitioner.h"
#include "exec/operator.h"

namespace gamay {

// Safe to use from any thread. Its sources are for when both sides have been added whole.
class SpilledJoin final : public RowSupply {
 public:
  SpilledJoin(const JoinLayout& layout, const KeySummary& all_keys, const QueryContext& context);

  std::unique_ptr<Partitioner> makePartitioner(const JoinSide& side) const;
  void addLeft(Partitioner& partitioner);
  void addRight(Partitioner& partitioner);
  SpilledRun rightBatches() const;

  std::unique_ptr<Source> makeSource(const Waker& waker) override;
  size_t partsLeft() const override;

 private:
  class Joiner;

  struct Partition {
    SpilledPart left;
    SpilledPart right;
    uint32_t depth = 0;  // Of the division that made it.
    bool may_divide = true;
  };

  void add(Partitioner& partitioner, SpilledPart Partition::* side);
  std::optional<Partition> take();

  const JoinLayout& layout_;
  const KeySummary& all_keys_;
  const QueryContext& context_;
  const uint32_t part_count_;

  mutable std::mutex mutex_;
  std::vector<Partition> partitions_;
};

}  // namespace gamay
