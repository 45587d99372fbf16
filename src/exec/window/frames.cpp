#include "exec/window/frames.h"

#include <cmath>
#include <string>

#include "common/big_decimal.h"
#include "common/ordered_code.h"

namespace gamay {
namespace {

using Kind = FrameBound::Kind;

bool hasOffset(const FrameBound& bound) {
  return bound.kind == Kind::kPreceding || bound.kind == Kind::kFollowing;
}

// For ROWS: how far after the row the bound is.
int64_t rowsAhead(const FrameBound& bound) {
  if (!hasOffset(bound)) return 0;
  const int64_t distance = std::min(bound.offset.as<int64_t>(), kDistanceMax);
  return bound.kind == Kind::kPreceding ? -distance : distance;
}

// These move a key by an offset, into a form that has room for the result.
__int128 moved(int64_t key, int64_t offset, bool upward) {
  return upward ? __int128{key} + offset : __int128{key} - offset;
}
double moved(double key, double offset, bool upward) {
  const double step = upward ? offset : -offset;
  return std::isinf(step) && !std::isnan(key) ? step : key + step;
}
std::string moved(std::string_view key, std::string_view offset, bool upward) {
  const BigDecimal step = BigDecimal::decode(offset);
  return (BigDecimal::decode(key) + (upward ? step : -step)).encode();
}

int compare(int64_t key, __int128 edge) { return int{key > edge} - int{key < edge}; }
int compare(double key, double edge) {
  return int{sortsBefore(edge, key)} - int{sortsBefore(key, edge)};
}
int compare(std::string_view key, std::string_view edge) {
  return std::clamp(key.compare(edge), -1, 1);
}

// For RANGE: the key at which a bound of a row lies.
template <typename T>
class Edge {
 public:
  Edge(const Vector& keys, const SortKey& order, const FrameBound& bound, uint32_t slot)
      : keys_(keys),
        order_(order),
        edge_(moved(keys.values<T>()[slot], bound.offset.as<T>(),
                    (bound.kind == Kind::kFollowing) != order.descending)) {}

  // Negative if the row in `slot` comes before the edge, and positive if after.
  int sideOf(uint32_t slot) const {
    if (keys_.isNull(slot)) return order_.nulls_first ? -1 : 1;
    const int ascending = compare(keys_.values<T>()[slot], edge_);
    return order_.descending ? -ascending : ascending;
  }

 private:
  const Vector& keys_;
  const SortKey& order_;
  const decltype(moved(T(), T(), true)) edge_;
};

}  // namespace

Frames::Frames(const WindowFrame& frame, std::span<const SortKey> order)
    : frame_(frame),
      reads_keys_(!frame.counts_rows && (hasOffset(frame.start) || hasOffset(frame.end))) {
  if (reads_keys_) key_ = order[0];
}

void Frames::take(const BatchView& rows) {
  if (reads_keys_) keys_.append({{rows.columns[key_.column]}, rows.rows});
}

bool Frames::onlyGrow() const {
  return frame_.start.kind == Kind::kUnboundedPreceding && piecesPerFrame() == 1;
}

// Only the end matters: a start that lies past the rows seen so far leaves the frame empty.
bool Frames::canCompute(int64_t row, const RowPlace& place) const {
  const FrameBound& end = frame_.end;
  const int64_t rows_seen = place.partition.end;
  if (end.kind == Kind::kUnboundedFollowing) return false;
  if (frame_.counts_rows) return row + rowsAhead(end) < rows_seen;
  if (!hasOffset(end) || keys_.columns()[0].isNull(keys_.slotOf(row))) {
    return place.peers.end < rows_seen;
  }
  const Vector& keys = keys_.columns()[0];
  return withPhysicalType(keys.type().physical(), [&]<typename T>() {
    return Edge<T>(keys, key_, end, keys_.slotOf(row)).sideOf(keys_.slotOf(rows_seen - 1)) > 0;
  });
}

std::span<const RowSpan> Frames::find(const PlacedRows& rows, Items& items) {
  const size_t count = rows.places.size();
  bounds_.resize(count);
  findBounds(Side::kStart, rows);
  findBounds(Side::kEnd, rows);
  last_ = bounds_[count - 1];

  RowSpan* piece = pieces_.resize(count * piecesPerFrame());
  for (size_t i = 0; i < count; ++i) {
    const RowSpan frame{std::min(bounds_[i].begin, bounds_[i].end), bounds_[i].end};
    if (frame_.exclusion == FrameExclusion::kNone) {
      *piece++ = items.of(frame);
      continue;
    }
    const auto within = [&](RowSpan span) {
      return RowSpan{std::clamp(span.begin, frame.begin, frame.end),
                     std::clamp(span.end, frame.begin, frame.end)};
    };
    const int64_t row = rows.first + static_cast<int64_t>(i);
    const RowSpan own = within({row, row + 1});
    const RowSpan hole =
        frame_.exclusion == FrameExclusion::kCurrentRow ? own : within(rows.places[i].peers);
    *piece++ = items.of({frame.begin, hole.begin});
    *piece++ =
        items.of({own.begin, frame_.exclusion == FrameExclusion::kTies ? own.end : own.begin});
    *piece++ = items.of({hole.end, frame.end});
  }

  const int64_t first_row = std::min(last_.begin, last_.end);
  items.forgetRowsBefore(onlyGrow() ? last_.end : first_row, first_row);
  if (reads_keys_) {
    const int64_t first_key = hasOffset(frame_.start) ? first_row : last_.end;
    keys_.forgetBefore(std::min(first_key, rows.end()));
  }
  return pieces_;
}

std::optional<RowSpan> Frames::findUnfinished(const PlacedRows& rows, Items& items) const {
  const bool ends_with_peers = !frame_.counts_rows && frame_.end.kind == Kind::kCurrentRow;
  if (!onlyGrow() || !(ends_with_peers || frame_.end.kind == Kind::kUnboundedFollowing)) return {};
  const auto shared = ends_with_peers ? &RowPlace::peers : &RowPlace::partition;
  const RowPlace& place = rows.places.back();
  if (rows.places.front().*shared != place.*shared) return {};
  const RowSpan frame = items.of({place.partition.begin, (place.*shared).end});
  items.forgetRowsBefore((place.*shared).end, place.partition.begin);
  return frame;
}

void Frames::findBounds(Side side, const PlacedRows& rows) {
  const FrameBound& bound = side == Side::kStart ? frame_.start : frame_.end;
  if (!frame_.counts_rows && hasOffset(bound)) {
    withPhysicalType(keys_.columns()[0].type().physical(),
                     [&]<typename T>() { findBoundsByKey<T>(side, rows); });
    return;
  }
  const auto edge = side == Side::kStart ? &RowSpan::begin : &RowSpan::end;
  const auto fill = [&](auto position_of) {
    for (size_t i = 0; i < rows.places.size(); ++i) {
      bounds_[i].*edge = position_of(rows.places[i], static_cast<int64_t>(i));
    }
  };
  if (bound.kind == Kind::kUnboundedPreceding) {
    fill([](const RowPlace& place, int64_t) { return place.partition.begin; });
  } else if (bound.kind == Kind::kUnboundedFollowing) {
    fill([](const RowPlace& place, int64_t) { return place.partition.end; });
  } else if (frame_.counts_rows) {
    const int64_t first = rows.first + rowsAhead(bound) + (side == Side::kEnd ? 1 : 0);
    fill([&](const RowPlace& place, int64_t i) {
      return std::clamp(first + i, place.partition.begin, place.partition.end);
    });
  } else {
    fill([&](const RowPlace& place, int64_t) { return place.peers.*edge; });
  }
}

template <typename T>
void Frames::findBoundsByKey(Side side, const PlacedRows& rows) {
  const FrameBound& bound = side == Side::kStart ? frame_.start : frame_.end;
  const auto own = side == Side::kStart ? &RowSpan::begin : &RowSpan::end;
  // The start stops at the first row that is on the edge, and the end only after the last.
  const int passed_max = side == Side::kStart ? -1 : 0;
  const Vector& keys = keys_.columns()[0];
  int64_t position = last_.*own;
  for (size_t i = 0; i < rows.places.size(); ++i) {
    const RowPlace& place = rows.places[i];
    const uint32_t slot = keys_.slotOf(rows.first + static_cast<int64_t>(i));
    if (keys.isNull(slot)) {
      position = place.peers.*own;
    } else {
      const Edge<T> edge(keys, key_, bound, slot);
      position = std::max(position, place.partition.begin);
      while (position < place.partition.end && edge.sideOf(keys_.slotOf(position)) <= passed_max) {
        ++position;
      }
    }
    bounds_[i].*own = position;
  }
}

}  // namespace gamay
