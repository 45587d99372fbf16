// Rows that were sorted together, and the way back from many such runs to one order.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "exec/sort/sorted_merge.h"
#include "exec/spill/spill_file.h"

namespace gamay {

// What is sorted, and how. What it refers to must outlive its users.
struct SortSpec {
  std::span<const Type> types;
  std::span<const SortKey> keys;
  uint64_t limit = UINT64_MAX;  // Rows after so many are not wanted.
};

// In chunks, which are in memory until spill() and are freed as they are read.
class SortedRun final : public SortedInput {
 public:
  // Sizes the chunks so that a merge can hold one of each of many runs.
  SortedRun(std::span<const Type> types, size_t row_bytes, const QueryContext& context);

  void append(const BatchView& rows);
  // Also sends to the disk whatever is appended later.
  void spill();

  Next next() override;

  bool isSpilled() const { return is_spilled_; }
  size_t rowBytes() const { return row_bytes_; }
  size_t chunkBytes() const { return chunk_rows_ * row_bytes_; }
  std::span<const Batch> chunksInMemory() const { return chunks_; }

 private:
  const std::span<const Type> types_;
  const size_t row_bytes_;
  const size_t chunk_rows_;
  const QueryContext& context_;
  OperatorMemory memory_;
  bool is_spilled_ = false;
  std::vector<Batch> chunks_;
  SpilledRun extents_;
  size_t read_count_ = 0;
};

using SortedRuns = std::vector<std::unique_ptr<SortedRun>>;

// While too many runs are on disk to be read at once, it merges neighbours into longer ones.
class RunReader {
 public:
  RunReader(SortedRuns runs, const SortSpec& spec, const QueryContext& context);

  // Does a short step. Any rows that it returns last until the next call.
  const BatchView* step();
  bool hasEnded() const { return has_ended_; }

 private:
  void startMerge();

  const SortSpec spec_;
  const QueryContext& context_;
  SortedRuns runs_;
  size_t next_run_ = 0;  // Where the next merge of neighbours begins.
  std::optional<SortedMerge> merge_;
  SortedRun* longer_run_ = nullptr;  // What `merge_` fills, unless it is the last.
  uint64_t rows_left_ = 0;
  BatchView rows_;
  bool has_ended_ = false;
};

}  // namespace gamay
