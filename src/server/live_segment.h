// A consuming segment with its share of the memory budget, which it holds until its last reader
// has let go.
#pragma once

#include <atomic>
#include <string>

#include "common/memory_budget.h"
#include "ingest/stream.h"
#include "segment/consuming_segment.h"
#include "server/rejected_rows.h"

namespace gamay {

struct LiveSegment {
  LiveSegment(SegmentSpec spec, MemoryBudget& budget, std::string segment_name = {})
      : name(std::move(segment_name)),
        rows(std::move(spec)),
        memory(budget, MemoryUse::kIngestion) {}

  const std::string name;
  ConsumingSegment rows;
  RejectedRows rejected;
  MemoryReservation memory;  // For the consumer's thread alone.
  std::atomic<int64_t> last_append_ms = 0;
  std::atomic<StreamOffset> next_offset{};  // Set after the rows before it are appended.
};

}  // namespace gamay
