#include "server/remote_survey.h"

#include <algorithm>

#include "common/hash.h"
#include "lake/cache/chunk_cache.h"
#include "segment/remote_rows.h"

namespace gamay {
namespace {

constexpr size_t kFilesMax = 64;

class EvenColumn final : public Column {
 public:
  EvenColumn(Type type, ColumnId id, ValueBounds bounds)
      : type_(type), bounds_(std::move(bounds)), step_(stepOf(id)) {}

  static bool canStandFor(Type type, const ValueBounds& bounds) {
    return type.physical() != Physical::kText && !type.is_array && !bounds.min.isNull() &&
           !bounds.max.isNull();
  }

  Type type() const override { return type_; }
  bool mayHaveNulls() const override { return false; }
  void readNullBits(size_t /*first_word*/, std::span<uint64_t> words) const override {
    std::ranges::fill(words, 0);
  }

  void read(std::span<const RowId> rows, bool /*with_nulls*/, Vector& out) const override {
    if (type_.physical() == Physical::kReal) {
      const auto min = bounds_.min.as<double>();
      const double span =
          std::min(bounds_.max.as<double>() - min, std::numeric_limits<double>::max());
      std::ranges::transform(rows, out.resetFlat<double>(rows.size()), [&](RowId row) {
        return min + (span * 0x1p-64 * static_cast<double>(row * step_));
      });
      return;
    }
    const auto min = static_cast<uint64_t>(bounds_.min.as<int64_t>());
    const __uint128_t count = __uint128_t{bounds_.max.as<int64_t>() - min} + 1;
    std::ranges::transform(rows, out.resetFlat<int64_t>(rows.size()), [&](RowId row) {
      return static_cast<int64_t>(min + (count * (row * step_) >> 64));
    });
  }

 private:
  // Multiples of the golden ratio repeat least. A column has its own, so that no two agree.
  static uint64_t stepOf(ColumnId id) {
    return 0x9e3779b97f4a7c15 * ((mixBits(static_cast<uint64_t>(id)) % 16) + 1);
  }

  const Type type_;
  const ValueBounds bounds_;
  const uint64_t step_;
};

// Its cached pieces, or else one that is made up. `known` loses the columns that they lack.
void addStandIns(const PinnedSegment& segment, Schema& known,
                 std::vector<PinnedSegment>& stand_ins) {
  const RemoteRows& remote = *segment.segment->remoteRows();
  FetchRequest cached;
  for (const Field& field : known.fields) {
    if (remote.findAtHand({.columns = {columnIdFor(field.name)}}))
      cached.columns.push_back(columnIdFor(field.name));
  }
  std::optional<std::vector<PinnedSegment>> pieces = remote.findAtHand(cached);
  if (!pieces) cached.columns.clear();
  const auto is_cached = [&](ColumnId id) { return std::ranges::count(cached.columns, id) > 0; };
  std::erase_if(known.fields, [&](const Field& field) {
    const ColumnId id = columnIdFor(field.name);
    return !is_cached(id) && !EvenColumn::canStandFor(field.type, remote.boundsOf(id));
  });
  for (const PinnedSegment& piece : pieces.value_or(std::vector{segment})) {
    const auto all = std::make_shared<ChunkSegment>(piece.row_count);
    for (const Field& field : known.fields) {
      const ColumnId id = columnIdFor(field.name);
      all->add(id, is_cached(id)
                       ? Chunk(piece.segment, piece.segment->findColumn(id))
                       : std::make_shared<EvenColumn>(field.type, id, remote.boundsOf(id)));
    }
    stand_ins.push_back({all, piece.row_count, piece.live_rows});
  }
}

}  // namespace

TableStatistics surveyWithRemote(std::span<const PinnedSegment> segments, const Schema& schema) {
  std::vector<PinnedSegment> surveyed;
  std::ranges::copy_if(segments, std::back_inserter(surveyed), [](const PinnedSegment& each) {
    return each.segment->remoteRows() == nullptr;
  });
  if (surveyed.size() == segments.size()) return surveyTable(segments, schema);

  Schema known = schema;
  const bool has_local = !surveyed.empty();
  uint64_t remote_rows = 0;
  for (size_t i = 0; i < segments.size(); ++i) {
    const bool is_sampled = !has_local && i % ((segments.size() / kFilesMax) + 1) == 0;
    if (is_sampled) addStandIns(segments[i], known, surveyed);
    if (!is_sampled && segments[i].segment->remoteRows() != nullptr)
      remote_rows += segments[i].row_count;
  }
  TableStatistics table = surveyTable(surveyed, known, /*follows_growth=*/!has_local);
  const double factor = 1 + (static_cast<double>(remote_rows) /
                             static_cast<double>(std::max<uint64_t>(table.row_count, 1)));
  for (ColumnStatistics& column : table.columns) {
    column.null_count = static_cast<uint64_t>(static_cast<double>(column.null_count) * factor);
    const auto distinct = static_cast<double>(column.sketch.estimate() + column.unsketched_count);
    if (2 * distinct > static_cast<double>(table.row_count))
      column.unsketched_count += static_cast<uint64_t>(distinct * (factor - 1));
  }
  table.row_count += remote_rows;
  return table;
}

}  // namespace gamay
