#include "upsert/stored_rows.h"

#include <algorithm>
#include <tuple>

namespace gamay {

StoredRows::StoredRows(const VersionedSegments& segments, std::span<const RowRef> rows)
    : positions_(rows.size()) {
  std::vector<std::tuple<uint32_t, RowId, size_t>> places;
  places.reserve(rows.size());
  for (const RowRef& row : rows) {
    places.emplace_back(row.sequence, segments.at(row.sequence).places().rowOf(row.arrival),
                        places.size());
  }
  std::ranges::sort(places);

  uint32_t count = 0;
  for (const auto& [sequence, row, index] : places) {
    const Segment* segment = &segments.at(sequence).rows();
    if (runs_.empty() || runs_.back().segment != segment) runs_.push_back({segment});
    std::vector<RowId>& run = runs_.back().rows;
    if (run.empty() || run.back() != row) {
      run.push_back(row);
      ++count;
    }
    positions_[index] = count - 1;
  }
}

void StoredRows::read(const ColumnSpec& column, Vector& values) const {
  Vector part(column.type);
  for (const Run& run : runs_) {
    if (const Column* stored = run.segment->findColumn(column.id)) {
      stored->read(run.rows, /*with_nulls=*/true, part);
      values.append(part, Selection::first(part.size()));
    } else {
      for (size_t i = 0; i < run.rows.size(); ++i) values.pushNull();
    }
  }
}

}  // namespace gamay
