// One segment of a partition, and which of its rows count.
#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "upsert/durable_files.h"
#include "upsert/row_history.h"

namespace gamay {

// Not safe to change while another thread uses it, but what pin() gave never changes.
class VersionedSegment {
 public:
  // One that is being consumed. `rows` keeps `name` alive.
  VersionedSegment(std::shared_ptr<const Segment> rows, std::string_view name)
      : rows_(std::move(rows)), name_(name) {}
  // A durable one, of whose rows those in `superseded` have been replaced. Throws as RowPlaces
  // does.
  VersionedSegment(const std::shared_ptr<const SealedSegment>& file, const RowHistory& history,
                   std::vector<bool> superseded);

  const Segment& rows() const { return *rows_; }
  bool isDurable() const { return file_ != nullptr; }
  const SealedSegment* file() const { return file_; }
  std::string_view name() const { return name_; }
  const RowPlaces& places() const { return places_; }
  RowId arrivalCount() const { return static_cast<RowId>(superseded_.size()); }
  const std::vector<bool>& superseded() const { return superseded_; }
  bool isTombstone(RowId arrival) const {
    return arrival < tombstones_.size() && tombstones_[arrival];
  }
  // Whether it has the row, and nothing has replaced that.
  bool isLatest(RowId arrival) const {
    return arrival < arrivalCount() && !superseded_[arrival] && places_.has(arrival);
  }
  size_t memoryBytes() const;

  PinnedSegment pin(bool with_every_version) const;

  // These two are for one that is being consumed.
  void addRow(bool is_tombstone);
  void truncate(RowId arrival_count);

  // Of a row that it has.
  void setSuperseded(RowId arrival, bool is_superseded);

  // These two are fixed once it has ended.
  std::optional<uint64_t> digest;
  double latest_time = kNoTime;

 private:
  void setLive(RowId row, bool is_live);

  std::shared_ptr<const Segment> rows_;
  const SealedSegment* file_ = nullptr;
  std::string_view name_;
  RowPlaces places_;
  std::vector<bool> superseded_;  // By arrival, as is the next.
  std::vector<bool> tombstones_;  // It ends after the last.
  RowId row_count_ = 0;
  RowId live_count_ = 0;
  std::shared_ptr<LiveRows> live_rows_ = std::make_shared<LiveRows>();
};

// By sequence.
using VersionedSegments = std::map<uint32_t, VersionedSegment>;

// Throws a Failure if a file's history cannot be read.
VersionedSegments readVersions(std::span<const DurableFile> files);

}  // namespace gamay
