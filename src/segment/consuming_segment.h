// A segment that grows in memory. One thread appends; any number read, without locks.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "common/batch.h"
#include "segment/segment.h"
#include "segment/segment_spec.h"

namespace gamay {

class ConsumingColumn;

class ConsumingSegment final : public Segment {
 public:
  explicit ConsumingSegment(SegmentSpec spec);
  ~ConsumingSegment() override;

  const SegmentSpec& spec() const { return spec_; }

  // Whether the segment stays within the format's bounds (2^30 rows, and as many elements in a
  // multi-value column) with `rows` added. If not, seal it and start another.
  bool hasRoomFor(const BatchView& rows) const;

  // Copies `rows`, which have the spec's columns in order, and publishes them all at once. A null
  // row holds the column's default value (for an array, that one element); none is NaN or -0.0.
  void append(const BatchView& rows);

  // Safe to call from any thread.
  size_t memoryBytes() const { return memory_bytes_.load(std::memory_order_relaxed); }

  RowId rowCount() const override { return row_count_.load(std::memory_order_acquire); }
  // The column has the rows that rowCount() told of before this call, and perhaps no later ones.
  const Column* findColumn(ColumnId id) const override;

 private:
  void dropDictionary(size_t position, RowId row_count);

  const SegmentSpec spec_;
  std::vector<ColumnId>
      column_ids_;  // As in `spec_`, but close together: every scan searches them.
  std::vector<std::atomic<ConsumingColumn*>> columns_;
  // A column of texts starts with a dictionary. If they seldom repeat, a copy without one takes its
  // place, and it is kept for the readers that have it.
  std::vector<std::unique_ptr<ConsumingColumn>> owned_columns_;
  std::atomic<RowId> row_count_ = 0;
  std::atomic<size_t> memory_bytes_ = 0;
};

}  // namespace gamay
