#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "ingest/column_writer.h"
#include "ingest/files/json_value_writer.h"

namespace gamay {

bool isUuid(const arrow::DataType& type);

// Copies Arrow's arrays to a column, a batch at a time.
class ArrowColumn {
 public:
  // `column` must outlive this.
  explicit ArrowColumn(ColumnWriter& column) : column_(column) {}

  // Moves to the next array, which must have been validated.
  void start(std::shared_ptr<arrow::Array> array);
  // Gives the empty writer these rows of the array, and lends it their texts. Throws as
  // ColumnWriter does, its rowCount() then telling which row failed.
  void add(int64_t first, int64_t count);

 private:
  bool fill(int64_t first, size_t count);
  bool fillWithDecimals(int64_t first, size_t count);
  const uint8_t* nullsOf(int64_t first, size_t count);
  void addRow(int64_t row);

  std::shared_ptr<arrow::Array> array_;
  std::shared_ptr<arrow::Array> entries_;  // The dictionary that was last offered to the column.
  ColumnWriter& column_;
  bool is_plain_text_ = false;
  bool uses_dictionary_ = false;
  Buffer<uint8_t> nulls_;
  Buffer<int64_t> integers_;
  Buffer<std::string_view> texts_;
  JsonValueWriter json_;
};

}  // namespace gamay
