// A consuming segment with its share of the memory budget, which it holds until its last reader
// has let go.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "common/memory_budget.h"
#include "ingest/stream.h"
#include "segment/consuming_segment.h"
#include "server/rejected_rows.h"
#include "server/standing_rows.h"

namespace gamay {

struct LiveSegment {
  LiveSegment(SegmentSpec spec, MemoryBudget& budget, std::string segment_name = {})
      : name(std::move(segment_name)),
        rows(std::move(spec)),
        memory(budget, MemoryUse::kIngestion) {}

  const std::string name;
  ConsumingSegment rows;
  // If the table aggregates. Such a segment never ends short of its rows.
  std::optional<StandingRows> standing;
  RejectedRows rejected;
  MemoryReservation memory;  // For the consumer's thread alone.
  std::atomic<int64_t> last_append_ms = 0;
  std::atomic<StreamOffset> next_offset{};  // Set after the rows before it are appended.
};

// What a query is to read of it: the rows so far or, once it has ended, those before its end.
inline PinnedSegment pinRows(const std::shared_ptr<const LiveSegment>& segment,
                             std::optional<RowId> final_row_count = std::nullopt) {
  std::shared_ptr<const Segment> rows(segment, &segment->rows);
  if (segment->standing) return segment->standing->pin(std::move(rows));
  return {std::move(rows), final_row_count.value_or(segment->rows.rowCount())};
}

}  // namespace gamay
