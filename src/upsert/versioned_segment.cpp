#include "upsert/versioned_segment.h"

#include <ranges>

#include "common/bits.h"
#include "common/bytes.h"

namespace gamay {

VersionedSegment::VersionedSegment(const std::shared_ptr<const SealedSegment>& file,
                                   const RowHistory& history, std::vector<bool> superseded)
    : digest(history.digest),
      latest_time(history.latest_time),
      rows_(file),
      file_(file.get()),
      name_(file->info().name),
      places_(*file, history.dropped),
      superseded_(std::move(superseded)),
      row_count_(file->rowCount()) {
  superseded_.resize(history.arrival_count);
  if (!history.tombstones.isEmpty()) tombstones_.resize(history.tombstones.maximum() + 1);
  for (const RowId arrival : history.tombstones) tombstones_[arrival] = true;

  LiveRows& live = *live_rows_;
  live.resize(wordsForBits(row_count_));
  places_.forEach(history.arrival_count, [&](RowId arrival, RowId row) {
    if (superseded_[arrival] || isTombstone(arrival)) return;
    setBit(live.data(), row);
    ++live_count_;
  });
}

size_t VersionedSegment::memoryBytes() const {
  return ((superseded_.capacity() + tombstones_.capacity()) / 8) +
         (live_rows_->capacity() * sizeof(uint64_t));
}

PinnedSegment VersionedSegment::pin(bool with_every_version) const {
  if (with_every_version || live_count_ == row_count_) return {rows_, row_count_};
  return {rows_, row_count_, live_rows_};
}

void VersionedSegment::addRow(bool is_tombstone) {
  superseded_.push_back(false);
  const RowId row = row_count_++;
  if (is_tombstone) {
    tombstones_.resize(row_count_);
    tombstones_[row] = true;
  }
  setLive(row, !is_tombstone);
}

void VersionedSegment::truncate(RowId arrival_count) {
  while (row_count_ > arrival_count) setLive(--row_count_, false);
  superseded_.resize(row_count_);
  tombstones_.resize(std::min<size_t>(tombstones_.size(), row_count_));
}

void VersionedSegment::setSuperseded(RowId arrival, bool is_superseded) {
  superseded_[arrival] = is_superseded;
  if (places_.has(arrival))
    setLive(places_.rowOf(arrival), !is_superseded && !isTombstone(arrival));
}

void VersionedSegment::setLive(RowId row, bool is_live) {
  // Copied only while a query holds it. Releasing the temporary orders this thread's writes after
  // the reads of the queries that have let go, which use_count() alone would not.
  if (std::shared_ptr(live_rows_).use_count() > 2) {
    live_rows_ = std::make_shared<LiveRows>(*live_rows_);
  }
  LiveRows& live = *live_rows_;
  if (row / 64 >= live.size()) live.resize((row / 64) + 1);
  const uint64_t bit = uint64_t{1} << (row % 64);
  if (((live[row / 64] & bit) != 0) == is_live) return;
  live[row / 64] ^= bit;
  live_count_ += is_live ? 1 : -1;
}

// From the newest, since only a segment itself and those after it replace its rows.
VersionedSegments readVersions(std::span<const DurableFile> files) {
  VersionedSegments segments;
  std::map<uint32_t, Arrivals> superseded;
  for (const DurableFile& file : std::views::reverse(files)) {
    const RowHistory history = RowHistory::of(*file.segment);
    for (const auto& [sequence, arrivals] : history.superseded) superseded[sequence] |= arrivals;
    std::vector<bool> own(history.arrival_count);
    for (const RowId arrival : superseded[file.sequence]) {
      ByteReader::require(arrival < own.size(), "a replaced row that never was");
      own[arrival] = true;
    }
    superseded.erase(file.sequence);
    segments.try_emplace(file.sequence, file.segment, history, std::move(own));
  }
  return segments;
}

}  // namespace gamay
