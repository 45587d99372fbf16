// For a sort with a limit: drops the rows that those seen so far prove to be past it.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "exec/sort/row_order.h"
#include "exec/sort/sorted_runs.h"

namespace gamay {

// One for each thread. They share `worst_prefix`, which no row within the limit exceeds.
class TopRows {
 public:
  TopRows(const SortSpec& spec, std::atomic<uint64_t>& worst_prefix)
      : spec_(spec), worst_prefix_(worst_prefix) {}

  // Those of `input` that may yet come within the limit. Lasts until the next call.
  Selection candidates(const BatchView& input);

  // This row is the last within the limit, of some that were seen.
  void noteLastRow(RowAt last);
  // For limits that no one run reaches. These rows are sorted, and were not noted before.
  void noteChunk(const Batch& chunk);

 private:
  uint64_t prefixAt(const Vector& values, uint32_t row) const;
  void tighten(uint64_t prefix);

  const SortSpec spec_;
  std::atomic<uint64_t>& worst_prefix_;

  Batch last_row_;
  BatchView last_view_;
  uint64_t last_prefix_ = 0;

  std::vector<std::pair<uint64_t, size_t>> chunks_;  // A heap of the last prefix and size of each.
  uint64_t chunk_rows_ = 0;

  Buffer<uint64_t> prefixes_;
  Buffer<uint64_t> ranked_;
  Buffer<uint32_t> rows_;
};

}  // namespace gamay
