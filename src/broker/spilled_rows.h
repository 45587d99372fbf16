// Rows of a result that wait on disk for their client.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exec/spill/spill_file.h"

namespace gamay {

// Any thread may read while none appends. A full or failing disk throws a Failure.
class SpilledRows {
 public:
  explicit SpilledRows(SpillSpace& space) : file_(space) {}

  void append(std::span<const Batch> batches);

  uint64_t rowCount() const { return parts_.empty() ? 0 : parts_.back().end_row; }
  uint64_t diskBytes() const { return file_.bytesWritten(); }
  size_t memoryBytes() const { return parts_.capacity() * sizeof(Part); }

  struct Found {
    Batch batch;
    uint64_t first_row = 0;
  };
  // The batch that has this row, which must be below rowCount().
  Found batchWith(uint64_t row) const;

 private:
  struct Part {
    SpillFile::Extent extent;
    uint64_t end_row = 0;
  };

  SpillFile file_;
  std::vector<Part> parts_;
};

}  // namespace gamay
