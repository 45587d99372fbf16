// The rows of a consuming segment that no later row has replaced.
#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "segment/consuming_segment.h"

namespace gamay {

// One thread advances it, and any may pin.
class StandingRows {
 public:
  // Shows queries the rows up to `row_count`, and hides `retired`, in one step.
  void advance(RowId row_count, std::span<const RowId> retired);
  PinnedSegment pin(std::shared_ptr<const Segment> segment) const;

 private:
  mutable std::mutex mutex_;
  RowId row_count_ = 0;
  std::shared_ptr<const LiveRows> live_;  // Null until a row is retired. Queries share it.
};

// A segment of the live rows alone, to be sealed. `pinned` must have the spec's columns.
std::shared_ptr<const Segment> copyLiveRows(const PinnedSegment& pinned, SegmentSpec spec);

}  // namespace gamay
