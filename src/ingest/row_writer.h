// Gathers converted rows into a batch in the schema's column order.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/batch.h"
#include "ingest/column_writer.h"

namespace gamay {

void addCounts(ConversionCounts& total, const ConversionCounts& more);
ConversionCounts countsSince(const ConversionCounts& before, const ConversionCounts& after);

// For one thread. Fill it a row at a time, with endRow(), or a whole column at a time.
class RowWriter {
 public:
  // `clock` must outlive the writer.
  RowWriter(const Schema& schema, const TableConfig& config, const Clock& clock);

  std::span<ColumnWriter> columns() { return columns_; }
  // Of the rows that every column has ended.
  size_t rowCount() const { return columns_.back().rowCount(); }

  // Throws as ColumnWriter does.
  void endRow() {
    for (ColumnWriter& column : columns_) column.endRow();
  }
  // Drops whatever some columns have taken of a row that failed.
  void discardUnfinishedRow();

  // Valid until the writer is changed.
  BatchView view() const;
  void clear();

  ConversionCounts counts() const;

 private:
  std::vector<ColumnWriter> columns_;
};

}  // namespace gamay
