#include "segment/row_stage.h"

#include <numeric>

namespace gamay {
namespace {

// Enough to tell a column of some 100,000 texts from one whose texts never repeat.
constexpr RowId kSampleRows = 1 << 16;

}  // namespace

RowStage::RowStage(SegmentSpec spec) : spec_(std::move(spec)) {
  for (ColumnSpec& column : spec_.columns) column.indexes.clear();
  rows_ = std::make_unique<ConsumingSegment>(spec_);
}

void RowStage::append(const BatchView& rows) {
  rows_->append(rows);
  if (!has_judged_dictionaries_ && rows_->rowCount() >= kSampleRows) dropUselessDictionaries();
}

std::unique_ptr<const Segment> RowStage::take() {
  return std::exchange(rows_, std::make_unique<ConsumingSegment>(spec_));
}

// Sealing picks encodings by itself, so this changes only the time and memory that staging takes.
void RowStage::dropUselessDictionaries() {
  has_judged_dictionaries_ = true;
  const RowId row_count = rows_->rowCount();
  bool has_changed = false;
  for (ColumnSpec& column : spec_.columns) {
    const std::optional<Dictionary> dictionary = rows_->findColumn(column.id)->dictionary();
    if (dictionary && !column.type.is_array && dictionary->size > row_count / 8 * 7) {
      column.prefers_raw = has_changed = true;
    }
  }
  if (!has_changed) return;

  const std::unique_ptr<const Segment> sample = take();
  std::vector<RowId> all(row_count);
  std::iota(all.begin(), all.end(), 0);
  std::vector<Vector> values;
  std::vector<const Vector*> columns;
  values.reserve(spec_.columns.size());
  for (const ColumnSpec& column : spec_.columns) {
    sample->findColumn(column.id)->read(all, /*with_nulls=*/true, values.emplace_back(column.type));
    columns.push_back(&values.back());
  }
  rows_->append({columns, Selection::first(row_count)});
}

}  // namespace gamay
