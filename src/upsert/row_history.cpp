#include "upsert/row_history.h"

#include <algorithm>

#include "common/bytes.h"
#include "segment/segment_file.h"

namespace gamay {
namespace {

constexpr uint32_t kHistoryVersion = 1;

}  // namespace

std::string encodeArrivals(Arrivals arrivals) {
  arrivals.runOptimize();
  std::string bytes(arrivals.getSizeInBytes(), '\0');
  arrivals.write(bytes.data());
  return bytes;
}

Arrivals decodeArrivals(std::string_view bytes, RowId arrival_count) {
  auto* read = roaring::api::roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
  ByteReader::require(read != nullptr, "an unreadable set of rows");
  Arrivals arrivals(read);
  ByteReader::require(roaring::api::roaring_bitmap_internal_validate(&arrivals.roaring, nullptr) &&
                          (arrivals.isEmpty() || arrivals.maximum() < arrival_count),
                      "an unsound set of rows");
  return arrivals;
}

RowHistory RowHistory::of(const SealedSegment& file) {
  const std::string_view section = file.section(SectionKind::kRowHistory);
  if (section.empty()) {
    fail(ErrorCode::kCorrupt, "segment {} does not say which rows it replaced", file.info().name);
  }
  ByteReader reader(section);
  if (const auto version = reader.get<uint32_t>(); version != kHistoryVersion) {
    fail(ErrorCode::kUnsupported,
         "segment {} has a row history of version {}, but this Gamay reads version {}: upgrade it",
         file.info().name, version, kHistoryVersion);
  }
  RowHistory history;
  history.digest = reader.get<uint64_t>();
  history.arrival_count = reader.get<RowId>();
  history.latest_time = reader.get<double>();
  history.tombstones = decodeArrivals(reader.getText(), history.arrival_count);
  history.dropped = decodeArrivals(reader.getText(), history.arrival_count);
  ByteReader::require(history.arrival_count <= kSegmentValuesMax &&
                          history.arrival_count - history.dropped.cardinality() == file.rowCount(),
                      "a history of other rows");
  for (uint32_t left = reader.getCount(); left > 0; --left) {
    const auto sequence = reader.get<uint32_t>();
    history.superseded[sequence] = decodeArrivals(reader.getText(), kSegmentValuesMax);
  }
  return history;
}

void RowHistory::addTo(SegmentFileWriter& writer, std::span<const RowId> rows) const {
  ByteWriter out;
  out.put(kHistoryVersion);
  out.put(digest);
  out.put(arrival_count);
  out.put(latest_time);
  out.putText(encodeArrivals(tombstones));
  out.putText(encodeArrivals(dropped));
  out.put(static_cast<uint32_t>(superseded.size()));
  for (const auto& [sequence, arrivals] : superseded) {
    out.put(sequence);
    out.putText(encodeArrivals(arrivals));
  }
  writer.addSection(SectionKind::kRowHistory, out.take());
  if (std::ranges::is_sorted(rows)) return;
  writer.addSection(SectionKind::kRowPlaces,
                    packIntegers(std::vector<int64_t>(rows.begin(), rows.end())));
}

RowPlaces::RowPlaces(const SealedSegment& file, Arrivals dropped) : dropped_(std::move(dropped)) {
  const std::string_view section = file.section(SectionKind::kRowPlaces);
  if (section.empty()) return;
  rows_.emplace(section, file.rowCount());
  ByteReader::require(rows_->allWithin({0, int64_t{file.rowCount()} - 1}),
                      "a row outside its segment");
}

}  // namespace gamay
