// Runs one transform on batches, and makes its results values of its column.
#pragma once

#include <memory>
#include <string>

#include "common/batch.h"
#include "expr/evaluator.h"
#include "ingest/column_writer.h"
#include "ingest/transform_plan.h"
#include "ingest/value_copier.h"

namespace gamay {

// For one thread.
class ColumnDeriver {
 public:
  // `clock` must outlive it.
  ColumnDeriver(const Transform& transform, const Field& field, const TableConfig& config,
                const Clock& clock);

  // `inputs` are the first rows of the transform's inputs. A row that has a value in `given`, if
  // there is that, keeps it. One that cannot be computed or does not fit is null and, unless the
  // config has continueOnError, a fault. Rows that are flagged in `dropped` are only made null. The
  // result is valid until the next call.
  const Vector& derive(const BatchView& inputs, const Vector* given, RowFaults& faults,
                       const uint8_t* dropped = nullptr);

  ConversionCounts counts() const;

 private:
  void bind();
  void addRow(const Vector& values, Type type, size_t row);

  const Transform transform_;
  const bool continue_on_error_;
  RowExpression expression_;
  std::unique_ptr<Evaluator> evaluator_;
  ColumnWriter writer_;
  Buffer<uint32_t> wanted_rows_;
  ValueCopier copier_;
  uint64_t failed_count_ = 0;
};

}  // namespace gamay
