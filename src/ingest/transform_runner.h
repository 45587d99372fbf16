// Takes batches through the steps of a TransformPlan, a column at a time.
#pragma once

#include <memory>
#include <vector>

#include "ingest/column_deriver.h"

namespace gamay {

// For one thread.
class TransformRunner {
 public:
  // `plan` and `clock` must outlive it.
  TransformRunner(const TransformPlan& plan, const TableConfig& config, const Clock& clock);

  // From the fields that the plan reads to its columns, with every row in its place. Adds to
  // `faults`. The result is valid until the next call, and while `source` is.
  BatchView run(const BatchView& source, RowFaults& faults);
  // A byte for each row of the last run, 1 where the filter gave true; or nullptr, if none did.
  const uint8_t* dropped() const { return has_dropped_ ? dropped_.data() : nullptr; }

  ConversionCounts counts() const;

 private:
  void noteVerdicts(const Vector& verdicts, size_t rows);

  const TransformPlan& plan_;
  std::vector<std::unique_ptr<ColumnDeriver>> derivers_;  // For each of the plan's transforms.
  std::vector<const Vector*> fields_;
  Buffer<uint8_t> dropped_;
  bool has_dropped_ = false;
};

// For a writer that is not to check the time, or to take a missing one from the clock.
TableConfig withoutTimeRules(const TableConfig& config);

}  // namespace gamay
