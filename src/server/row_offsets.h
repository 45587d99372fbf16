// Which offset each row of a consuming segment came from, so that a replica which has read past the
// agreed end can keep the rows before it. Rows at consecutive offsets share one entry.
#pragma once

#include <span>
#include <vector>

#include "ingest/stream.h"
#include "segment/segment.h"

namespace gamay {

class RowOffsets {
 public:
  // Those of the next rows. A message's rows share its offset.
  void add(std::span<const StreamOffset> offsets);

  RowId rowsBefore(StreamOffset end) const;
  size_t memoryBytes() const { return runs_.capacity() * sizeof(Run); }

 private:
  // Each of its offsets has one row, but for the last, which has the rest.
  struct Run {
    StreamOffset first_offset{};
    RowId first_row = 0;
    uint32_t offset_count = 0;
  };

  std::vector<Run> runs_;
  RowId row_count_ = 0;
};

}  // namespace gamay
