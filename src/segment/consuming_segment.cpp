#include "segment/consuming_segment.h"

#include <numeric>

#include "common/check.h"
#include "segment/consuming_column.h"
#include "segment/format.h"

namespace gamay {

namespace {

// A filter on the sorted column will be cheap once the rows are sealed, and a list of each value's
// rows makes it so meanwhile. Times need none, as they arrive nearly in order.
ColumnSpec consumingSpecOf(const SegmentSpec& spec, size_t position) {
  ColumnSpec column = spec.columns[position];
  const IndexType* inverted = findIndexType("inverted");
  if (position == spec.sorted_column && position != spec.time_column &&
      std::ranges::count(column.indexes, inverted, &IndexSpec::type) == 0) {
    column.indexes.push_back({inverted});
  }
  return column;
}

}  // namespace

ConsumingSegment::ConsumingSegment(SegmentSpec spec)
    : spec_(std::move(spec)), columns_(spec_.columns.size()) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    owned_columns_.push_back(std::make_unique<ConsumingColumn>(
        consumingSpecOf(spec_, i), ConsumingColumn::Texts::kInDictionary));
    column_ids_.push_back(spec_.columns[i].id);
    columns_[i] = owned_columns_.back().get();
  }
}

ConsumingSegment::~ConsumingSegment() = default;

bool ConsumingSegment::hasRoomFor(const BatchView& rows) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Vector& added = *rows.columns[i];
    const size_t values = added.type().is_array ? added.elements().size() : 0;
    if (columns_[i].load()->valueCount() + values > kSegmentValuesMax) return false;
  }
  return rowCount() + rows.rows.size <= kSegmentValuesMax;
}

void ConsumingSegment::append(const BatchView& rows) {
  GAMAY_CHECK_EQ(rows.columns.size(), columns_.size());
  GAMAY_CHECK(hasRoomFor(rows));
  Vector selected;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!rows.rows.isPrefix()) selected.gather(*rows.columns[i], rows.rows);
    ConsumingColumn& column = *columns_[i];
    column.append(rows.rows.isPrefix() ? *rows.columns[i] : selected, rows.rows.size);
    if (column.hasUselessDictionary()) dropDictionary(i, rowCount() + rows.rows.size);
  }
  // Sealing widens a column at a time and orders the rows, which may take more than narrow ones do.
  constexpr size_t kSealingBytesPerRow = 24;
  size_t memory_bytes = (rowCount() + rows.rows.size) * kSealingBytesPerRow;
  for (const auto& column : owned_columns_) memory_bytes += column->memoryBytes();
  memory_bytes_.store(memory_bytes, std::memory_order_relaxed);
  row_count_.fetch_add(static_cast<RowId>(rows.rows.size), std::memory_order_release);
}

void ConsumingSegment::dropDictionary(size_t position, RowId row_count) {
  std::vector<RowId> all(row_count);
  std::iota(all.begin(), all.end(), 0);
  Vector values(spec_.columns[position].type);
  columns_[position].load()->read(all, /*with_nulls=*/true, values);
  auto raw = std::make_unique<ConsumingColumn>(consumingSpecOf(spec_, position),
                                               ConsumingColumn::Texts::kRaw);
  raw->append(values, row_count);
  columns_[position] = owned_columns_.emplace_back(std::move(raw)).get();
}

const Column* ConsumingSegment::findColumn(ColumnId id) const {
  const auto found = std::ranges::find(column_ids_, id);
  return found == column_ids_.end() ? nullptr : columns_[found - column_ids_.begin()].load();
}

}  // namespace gamay
