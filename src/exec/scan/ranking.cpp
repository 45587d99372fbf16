#include "exec/scan/ranking.h"

#include "exec/sort/row_order.h"
#include "segment/packed_column.h"

namespace gamay {

uint64_t Ranking::bestPrefixIn(const ScannedSegment& segment) const {
  const auto bounds = lead ? segment.columns[lead->column]->integerBounds() : std::nullopt;
  if (!bounds) return 0;
  return lead->descending ? ~prefixOf(bounds->max) : prefixOf(bounds->min);
}

const SegmentFilter* Contenders::testFor(const ScannedSegment& segment) {
  const uint64_t worst = ranking_.worst_prefix->load(std::memory_order_relaxed);
  if (!ranking_.lead || worst == UINT64_MAX) return nullptr;
  const SortKey& key = *ranking_.lead;
  const Column* column = segment.columns[key.column];
  const PackedColumn* packed = column->packed();
  if (packed == nullptr) return nullptr;
  if (column == column_ && worst == worst_prefix_) return &test_;

  const ScanColumn& spec = segment.specs[key.column];
  const ValueRange values = valuesUpToPrefix(key, spec.type, worst);
  const bool has_nulls = spec.reads_nulls && column->mayHaveNulls();
  test_ = {.way = SegmentFilter::PackedCodes{&packed->codes, packed->codesFor({&values, 1})},
           .nullable_column = has_nulls ? column : nullptr,
           .nulls_pass = has_nulls && key.nulls_first};
  column_ = column;
  worst_prefix_ = worst;
  return &test_;
}

const SegmentFilter::PackedCodes* Contenders::codesFor(const ScannedSegment& segment) {
  const SegmentFilter* test = testFor(segment);
  if (test == nullptr || test->nulls_pass) return nullptr;
  return &std::get<SegmentFilter::PackedCodes>(test->way);
}

bool Contenders::mayBeIn(const ScannedSegment& segment) {
  const auto* test = codesFor(segment);
  return test == nullptr || test->codes.containsAny(test->packed->bounds());
}

bool Contenders::mayBeIn(const ScannedSegment& segment, RowId first_row, RowId last_row) {
  const auto* test = codesFor(segment);
  if (test == nullptr) return true;
  for (size_t block = first_row / kBlockRows; block <= last_row / kBlockRows; ++block) {
    if (test->codes.containsAny(test->packed->blockBounds(block))) return true;
  }
  return false;
}

}  // namespace gamay
