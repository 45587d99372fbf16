// The rows of a Parquet file, once Arrow has decoded them.
#pragma once

#include <arrow/type_fwd.h>

#include <vector>

#include "ingest/files/arrow_column.h"
#include "ingest/files/arrow_input.h"
#include "ingest/files/file_reader.h"

namespace gamay {

// Hands a file's record batches to a RowWriter. Throws a Failure that names the row.
class ArrowRows {
 public:
  // All must outlive this.
  ArrowRows(const WantedColumns& wanted, const ArrowInput& input, RowWriter& rows,
            const FlushRows& flush);

  // Reads `batches`, which have the wanted columns, to their end.
  void add(arrow::RecordBatchReader& batches);
  uint64_t rowCount() const { return row_count_; }

 private:
  void requireSound(const arrow::Array& array) const;
  void addBatch(const arrow::RecordBatch& batch);

  const WantedColumns& wanted_;
  const ArrowInput& input_;
  RowWriter& rows_;
  const FlushRows& flush_;
  std::vector<ArrowColumn> copiers_;
  uint64_t row_count_ = 0;
};

// The type of column that holds those values unchanged.
Type typeToHoldArrow(const arrow::DataType& type);
std::vector<SurveyedColumn> surveyArrowSchema(const arrow::Schema& schema);

}  // namespace gamay
