// Right rows in memory, ready to be probed: all of them or, in a join that has spilled, some.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "exec/join/asof_index.h"
#include "exec/join/held_rows.h"
#include "exec/join/key_index.h"

namespace gamay {

// Once built, safe to use from any thread.
class JoinTable {
 public:
  // The most that building a table takes for this part of its rows.
  static size_t bytesToBuild(const JoinLayout& layout, const HeldPart& part);
  static size_t indexBytesPerRow(const JoinLayout& layout);

  // Adds stages to `work` that put the rows together. The parts have reserved bytesToBuild().
  JoinTable(const JoinLayout& layout, std::vector<std::unique_ptr<HeldPart>> parts,
            const QueryContext& context, StagedWork& work);
  // Adds the stages that finish it.
  void addIndexing(const KeySummary& summary, StagedWork& work);

  const Batch& rows() const { return rows_.batch(); }
  const KeyIndex& keys() const { return *keys_; }
  const AsofIndex& asof() const { return *asof_; }

  // These are for a join that tracks its right rows.
  bool isMatched(uint32_t row) { return std::atomic_ref(matched_[row]).load(kRelaxed) != 0; }
  void setMatched(uint32_t row) {
    // Threads that only read a cache line can share it.
    if (!isMatched(row)) std::atomic_ref(matched_[row]).store(1, kRelaxed);
  }
  // After the last probe: refills `rows` with some more of those that the join yields alone, which
  // may be none. False if all have been taken.
  bool takeRowsToYield(Buffer<uint32_t>& rows);
  size_t batchesToYield() const;

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  const JoinLayout& layout_;
  const QueryContext& context_;
  HeldRows rows_;
  std::unique_ptr<KeyIndex> keys_;
  std::optional<AsofIndex> asof_;
  Buffer<uint8_t> matched_;
  std::atomic<size_t> next_to_yield_ = 0;
  OperatorMemory memory_;
  // What a small index takes only to be quicker. It makes no operator spill.
  MemoryReservation spare_memory_;
};

}  // namespace gamay
