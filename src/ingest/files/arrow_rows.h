// What the readers of Parquet and ORC share, once Arrow has decoded their files.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <vector>

#include "ingest/files/arrow_column.h"
#include "ingest/files/arrow_input.h"
#include "ingest/files/file_reader.h"

namespace gamay {

// Hands a file's record batches to a RowWriter. Throws a Failure that names the row.
class ArrowRows {
 public:
  // `names` are those of the file's columns. The rest must outlive this.
  ArrowRows(std::vector<std::string> names, const ArrowInput& input, RowWriter& rows,
            const FlushRows& flush);

  // The positions among `names` of the columns to read, ascending.
  const std::vector<size_t>& wanted() const { return wanted_; }
  int64_t rowCount() const { return row_count_; }

  // Reads `batches`, which have the wanted columns, to their end. Calls `after_each` after each.
  void add(arrow::RecordBatchReader& batches, const std::function<void()>& after_each = {});

  // Checks that all rows came, and says for each of the writer's columns whether the file has it.
  std::vector<bool> finish(int64_t declared_rows) const;

 private:
  void requireSound(const arrow::Array& array) const;
  void addBatch(const arrow::RecordBatch& batch);

  const ArrowInput& input_;
  RowWriter& rows_;
  const FlushRows& flush_;
  std::vector<size_t> wanted_;
  std::vector<std::optional<int>> array_of_column_;
  std::vector<ArrowColumn> copiers_;
  int64_t row_count_ = 0;
};

std::vector<SurveyedColumn> surveyArrowSchema(const arrow::Schema& schema);

}  // namespace gamay
