// What is known of a table's values. It steers plans and never changes an answer, so it may be old.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/column_id.h"
#include "common/distinct_sketch.h"
#include "common/histogram.h"
#include "common/vector.h"

namespace gamay {

struct ColumnStatistics {
  ColumnId id{};
  Type type;
  uint64_t null_count = 0;
  DistinctSketch sketch;  // A null counts as the default value, and an array as its elements.
  uint64_t unsketched_count = 0;  // Further values, expected in rows that were not read.
  Histogram histogram;            // Empty for an array, as is the sample.
  Vector sample;                  // Flat, with long texts cut short.
  double distinct_count = 1;      // Set by TableStatistics::settle().
};

struct TableStatistics {
  uint64_t row_count = 0;
  uint32_t sample_rows = 0;                     // The same rows in each column.
  std::vector<ColumnStatistics> columns;        // None if only the rows could be counted.
  std::shared_ptr<const TableStatistics> like;  // If given, its columns stand for these.

  // A wide table has a smaller sample.
  static uint32_t sampleRowsFor(size_t column_count);
  // Of tables that share no row. It keeps the columns that all have, and is settled.
  static TableStatistics merge(std::span<const TableStatistics> parts);

  // For a table that lacks so many of the rows of `whole`, but is otherwise like it.
  static std::shared_ptr<const TableStatistics> withoutRows(
      std::shared_ptr<const TableStatistics> whole, uint64_t count);

  // Works out each column's distinct count from the rest.
  void settle();
  // nullptr unless it has the column, and with that type.
  const ColumnStatistics* find(ColumnId id, Type type) const;
};

// Nulls aside.
struct ValueCounts {
  size_t values = 0;
  size_t distinct = 0;
  size_t seen_once = 0;
};
ValueCounts countValues(const Vector& values, Selection rows);

}  // namespace gamay
