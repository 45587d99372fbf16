#include "upsert/compaction.h"

#include <algorithm>

#include "segment/segment_file.h"
#include "upsert/stored_rows.h"

namespace gamay {
namespace {

void addExpiredTombstones(const VersionedSegments& segments, std::span<const RowRef> tombstones,
                          const ColumnSpec& comparison, const Expiry& expiry, Arrivals& droppable) {
  const StoredRows stored(segments, tombstones);
  Vector times(comparison.type);
  stored.read(comparison, times);
  EncodedRows orders;
  orders.encodeOrders({{&times}, Selection::of(stored.positions())}, std::array{size_t{0}});
  for (size_t i = 0; i < tombstones.size(); ++i) {
    if (expiry.covers({tombstones[i], true, orders[i]})) droppable.add(tombstones[i].arrival);
  }
}

Arrivals droppableIn(uint32_t sequence, const VersionedSegments& segments, const SegmentSpec& spec,
                     const UpsertRules& rules) {
  const VersionedSegment& segment = segments.at(sequence);
  Arrivals droppable;
  std::vector<RowRef> tombstones;
  for (RowId arrival = 0; arrival < segment.arrivalCount(); ++arrival) {
    if (segment.superseded()[arrival]) {
      if (segment.places().has(arrival)) droppable.add(arrival);
    } else if (segment.isTombstone(arrival) && segment.places().has(arrival)) {
      tombstones.push_back({sequence, arrival});
    }
  }
  addExpiredTombstones(segments, tombstones, spec.columns[rules.comparison_columns.front()],
                       Expiry(rules.lifetimes, segments.rbegin()->second.latest_time), droppable);
  return droppable;
}

// Whether no other file has a row that only this one's history keeps from counting.
bool hidesNothing(const DurableFile& file, const VersionedSegments& segments) {
  return std::ranges::all_of(RowHistory::of(*file.segment).superseded, [&](const auto& entry) {
    const auto owner = segments.find(entry.first);
    return entry.first == file.sequence || owner == segments.end() ||
           owner->second.places().hasNone(entry.second);
  });
}

}  // namespace

std::vector<DroppableRows> findDroppableRows(std::span<const DurableFile> files,
                                             const SegmentSpec& spec, const UpsertRules& rules) {
  const VersionedSegments segments = readVersions(files);
  std::vector<DroppableRows> found;
  found.reserve(files.size());
  for (const DurableFile& file : files) {
    Arrivals droppable = droppableIn(file.sequence, segments, spec, rules);
    const auto count = static_cast<uint32_t>(droppable.cardinality());
    // The last has the partition's latest time, and a replica that lags may ask where it ended.
    const bool is_removable =
        file.segment->rowCount() == 0 && &file != &files.back() && hidesNothing(file, segments);
    found.push_back({count, encodeArrivals(std::move(droppable)), is_removable});
  }
  return found;
}

Compaction planCompaction(const SealedSegment& file, std::string_view arrivals) {
  auto history = std::make_shared<RowHistory>(RowHistory::of(file));
  const RowPlaces places(file, history->dropped);
  history->dropped |= decodeArrivals(arrivals, history->arrival_count);

  std::vector<RowId> by_arrival;
  places.forEach(history->arrival_count, [&](RowId arrival, RowId row) {
    if (!history->dropped.contains(arrival)) by_arrival.push_back(row);
  });
  std::vector<RowId> kept_rows = by_arrival;
  std::ranges::sort(kept_rows);
  for (RowId& row : by_arrival) {
    row = static_cast<RowId>(std::ranges::lower_bound(kept_rows, row) - kept_rows.begin());
  }
  auto sections = [&file, history, by_arrival = std::move(by_arrival)](
                      std::span<const RowId> new_row_of, SegmentFileWriter& writer) {
    std::vector<RowId> rows = by_arrival;
    for (RowId& row : rows) row = new_row_of[row];
    history->addTo(writer, rows);
    if (const std::string_view rejected = file.section(SectionKind::kRejectedRows);
        !rejected.empty()) {
      writer.addSection(SectionKind::kRejectedRows, std::string(rejected));
    }
  };
  return {std::move(kept_rows), std::move(sections)};
}

}  // namespace gamay
