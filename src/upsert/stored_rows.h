// Reads back rows that a partition has taken, from wherever they are now.
#pragma once

#include <span>

#include "segment/segment_spec.h"
#include "upsert/versioned_segment.h"

namespace gamay {

// Each of `rows` must be one that its segment has.
class StoredRows {
 public:
  StoredRows(const VersionedSegments& segments, std::span<const RowRef> rows);

  // Appends the rows' values, in an order of its own. A column that a segment lacks is null there.
  void read(const ColumnSpec& column, Vector& values) const;
  // Where that puts each of the rows.
  std::span<const uint32_t> positions() const { return positions_; }

 private:
  struct Run {
    const Segment* segment = nullptr;
    std::vector<RowId> rows;  // They ascend.
  };

  std::vector<Run> runs_;
  std::vector<uint32_t> positions_;
};

}  // namespace gamay
