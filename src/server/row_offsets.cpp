#include "server/row_offsets.h"

#include <algorithm>

namespace gamay {

void RowOffsets::add(std::span<const StreamOffset> offsets) {
  for (const StreamOffset offset : offsets) {
    const RowId row = row_count_++;
    if (!runs_.empty()) {
      Run& run = runs_.back();
      const int64_t distance = format_as(offset) - format_as(run.first_offset);
      if (distance < run.offset_count) continue;
      if (distance == run.offset_count && row == run.first_row + run.offset_count) {
        ++run.offset_count;
        continue;
      }
    }
    runs_.push_back({offset, row, 1});
  }
}

RowId RowOffsets::rowsBefore(StreamOffset end) const {
  const auto later = std::ranges::lower_bound(runs_, end, {}, &Run::first_offset);
  if (later == runs_.begin()) return 0;
  const Run& run = *std::prev(later);
  const int64_t distance = format_as(end) - format_as(run.first_offset);
  if (distance < run.offset_count) return run.first_row + static_cast<RowId>(distance);
  return later == runs_.end() ? row_count_ : later->first_row;
}

}  // namespace gamay
