#include "ingest/row_writer.h"

namespace gamay {

void addCounts(ConversionCounts& total, const ConversionCounts& more) {
  total.too_long += more.too_long;
  total.times_supplied += more.times_supplied;
  total.rows_filtered += more.rows_filtered;
  total.unfit += more.unfit;
  total.fractions_dropped += more.fractions_dropped;
}

ConversionCounts countsSince(const ConversionCounts& before, const ConversionCounts& after) {
  return {.too_long = after.too_long - before.too_long,
          .unfit = after.unfit - before.unfit,
          .fractions_dropped = after.fractions_dropped - before.fractions_dropped,
          .times_supplied = after.times_supplied - before.times_supplied,
          .rows_filtered = after.rows_filtered - before.rows_filtered};
}

RowWriter::RowWriter(const Schema& schema, const TableConfig& config, const Clock& clock) {
  columns_.reserve(schema.fields.size());
  for (const Field& field : schema.fields) columns_.emplace_back(field, config, clock);
}

void RowWriter::discardUnfinishedRow() {
  const size_t rows = rowCount();
  for (ColumnWriter& column : columns_) column.truncate(rows);
}

BatchView RowWriter::view() const {
  BatchView result{.rows = Selection::first(rowCount())};
  result.columns.reserve(columns_.size());
  for (const ColumnWriter& column : columns_) result.columns.push_back(&column.vector());
  return result;
}

void RowWriter::clear() {
  for (ColumnWriter& column : columns_) column.clear();
}

ConversionCounts RowWriter::counts() const {
  ConversionCounts total;
  for (const ColumnWriter& column : columns_) addCounts(total, column.counts());
  return total;
}

}  // namespace gamay
