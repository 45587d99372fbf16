#include "segment/segment_writer.h"

#include <numeric>
#include <tuple>

#include "common/check.h"
#include "common/radix_order.h"
#include "segment/column_encoder.h"
#include "segment/growing_integers.h"
#include "segment/segment_file.h"
#include "segment/star_tree/star_tree_writer.h"

namespace gamay {
namespace {

// Reads whole columns of the source, a batch of all its rows at a time.
class SourceRows {
 public:
  SourceRows(const Segment& segment, RowId row_count, const SegmentSpec& spec)
      : segment_(segment), spec_(spec), rows_(row_count) {
    std::iota(rows_.begin(), rows_.end(), 0);
  }

  std::span<const RowId> ids() const { return rows_; }

  Vector read(size_t position, bool with_nulls) const {
    const Column& column = columnAt(position);
    Vector values(column.type());
    column.read(rows_, with_nulls, values);
    return values;
  }

  // With nulls. The result may borrow from `unordered`.
  Vector readInOrder(size_t position, std::span<const RowId> order, Vector& unordered) const {
    const Column& column = columnAt(position);
    Vector values(column.type());
    const GrowingIntegers* codes = column.growingCodes();
    if (codes == nullptr || column.mayHaveNulls()) {
      unordered = read(position, true);
      values.gather(unordered, Selection::of(order));
    } else if (const std::optional<Dictionary> dictionary = column.dictionary()) {
      codes->reorder(order, values.resetIds(order.size(), *dictionary));
    } else {
      codes->reorder(order, values.resetFlat<int64_t>(order.size()));
    }
    return values;
  }

 private:
  const Column& columnAt(size_t position) const {
    const Column* column = segment_.findColumn(spec_.columns[position].id);
    GAMAY_CHECK(column != nullptr && column->type() == spec_.columns[position].type);
    return *column;
  }

  const Segment& segment_;
  const SegmentSpec& spec_;
  std::vector<RowId> rows_;
};

// The source rows by sorted column, then time, then arrival.
std::vector<RowId> sealedOrder(const SourceRows& source, const SegmentSpec& spec) {
  std::vector<RowId> order(source.ids().begin(), source.ids().end());
  // Stable sorts, the least significant key first.
  for (const auto position : {spec.time_column, spec.sorted_column}) {
    if (!position) continue;
    sortByKeys(order, sortCodes(source.read(*position, false)));
  }
  return order;
}

void recordTimeRange(const Vector& times, SegmentInfo& info) {
  if (times.size() == 0) return;
  const Buffer<int64_t> codes = sortCodes(times);
  const auto [earliest, latest] = std::ranges::minmax_element(codes);
  info.time_min = times.valueAt(earliest - codes.begin());
  info.time_max = times.valueAt(latest - codes.begin());
}

}  // namespace

Result<WrittenSegment> writeSegment(const Segment& source, RowId row_count, const SegmentSpec& spec,
                                    std::string name, WritableFile& file,
                                    const SectionSource& more_sections) {
  return catchFailure([&] {
    const SourceRows rows(source, row_count, spec);
    const std::vector<RowId> order = sealedOrder(rows, spec);
    const bool reorders = !std::ranges::is_sorted(order);

    SegmentFileWriter writer(file);
    for (size_t position = 0; position < spec.columns.size(); ++position) {
      Vector unordered;
      const Vector in_order =
          reorders ? rows.readInOrder(position, order, unordered) : rows.read(position, true);
      encodeColumn(in_order, spec.columns[position]).addTo(writer);
      for (const std::string_view hidden : truncatedTimesOf(spec.columns[position], spec)) {
        encodeTruncatedTime(in_order, hidden).addTo(writer);
      }
    }
    addStarTrees(source, row_count, spec, writer);

    SegmentInfo info{.name = std::move(name), .row_count = row_count};
    if (spec.time_column) recordTimeRange(rows.read(*spec.time_column, false), info);
    std::vector<RowId> new_row_of(row_count);
    for (RowId row = 0; row < row_count; ++row) new_row_of[order[row]] = row;
    if (more_sections) more_sections(new_row_of, writer);
    return WrittenSegment{writer.finish(std::move(info)), std::move(new_row_of)};
  });
}

}  // namespace gamay
