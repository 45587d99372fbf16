// What the rows of one segment did to their partition as they arrived, and where they are in its
// file. Both are sections of the file (docs/segment-format.md).
//
// Which rows count thus follows from the files alone, with no key read or compared. So replicas
// agree on it, and a row stays superseded even once the row that did that has been compacted away.
#pragma once

#include <map>
#include <optional>
#include <roaring/roaring.hh>
#include <span>
#include <string>

#include "segment/packed_integers.h"
#include "segment/sealed_segment.h"
#include "upsert/key_version.h"

namespace gamay {

class SegmentFileWriter;

// Rows of one segment, by RowRef::arrival.
using Arrivals = roaring::Roaring;

std::string encodeArrivals(Arrivals arrivals);
// Throws a kCorrupt Failure unless they are all below `arrival_count`.
Arrivals decodeArrivals(std::string_view bytes, RowId arrival_count);

struct RowHistory {
  uint64_t digest = 0;  // Of each row's key, fate and merged values, for replicas to compare.
  RowId arrival_count = 0;
  double latest_time = kNoTime;  // Of the partition's rows, up to the segment's end.
  // By sequence, the rows that its own replaced, and those of its own that came out of order.
  std::map<uint32_t, Arrivals> superseded;
  Arrivals tombstones;
  Arrivals dropped;  // By compaction.

  // Throws a kCorrupt Failure, or kUnsupported for a newer version.
  static RowHistory of(const SealedSegment& file);
  // `rows` says where the file has each row that is not dropped, in order of arrival.
  void addTo(SegmentFileWriter& writer, std::span<const RowId> rows) const;
};

// Where a segment has each row. By default, where it arrived.
class RowPlaces {
 public:
  RowPlaces() = default;
  // `file` must outlive it. Throws a kCorrupt Failure.
  RowPlaces(const SealedSegment& file, Arrivals dropped);

  bool has(RowId arrival) const { return !dropped_.contains(arrival); }
  bool hasNone(const Arrivals& arrivals) const { return arrivals.isSubset(dropped_); }
  // Of a row that it has.
  RowId rowOf(RowId arrival) const {
    return rowAt(arrival - static_cast<RowId>(dropped_.rank(arrival)));
  }

  // Calls `visit(arrival, row)` for the rows that it has, in order of arrival.
  template <typename Visit>
  void forEach(RowId arrival_count, Visit visit) const {
    RowId kept = 0;
    const bool has_all = dropped_.isEmpty();
    for (RowId arrival = 0; arrival < arrival_count; ++arrival) {
      if (has_all || has(arrival)) visit(arrival, rowAt(kept++));
    }
  }

 private:
  RowId rowAt(RowId kept) const { return rows_ ? static_cast<RowId>(rows_->at(kept)) : kept; }

  Arrivals dropped_;
  std::optional<PackedIntegers> rows_;
};

}  // namespace gamay
