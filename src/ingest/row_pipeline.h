// The way from a source's records to a table's rows, which streams and files share. A reader fills
// source() with a batch, and run() takes that through the table's transforms, a column at a time.
#pragma once

#include <memory>
#include <vector>

#include "ingest/column_deriver.h"
#include "ingest/row_writer.h"

namespace gamay {

// A record is a row of source(). It gives any number of rows, or else a fault.
struct PipelineRows {
  BatchView rows;          // In the schema's column order.
  Selection record_of;     // For each position in the vectors of `rows`.
  RowFaults faults;        // By record.
  size_t records_end = 0;  // The rest are left for another run().
};

// For one thread.
class RowPipeline {
 public:
  // The two must have passed checkTable(). `clock` must outlive the pipeline.
  RowPipeline(const Schema& schema, const TableConfig& config, const Clock& clock,
              RowSource source = RowSource::kFile);

  // Its columns are the schema's, and then the fields that only transforms read.
  RowWriter& source() { return source_; }
  // Whether a transform computes that column of source().
  bool isDerived(size_t column) const { return plan_.findTransformOf(column) != nullptr; }

  // Valid until source() is changed.
  const PipelineRows& run();

  ConversionCounts counts() const;

 private:
  const size_t column_count_;
  const TransformPlan plan_;
  RowWriter source_;
  std::vector<std::unique_ptr<ColumnDeriver>> derivers_;  // For each of the plan's transforms.
  Buffer<uint32_t> sound_rows_;
  PipelineRows result_;
};

}  // namespace gamay
