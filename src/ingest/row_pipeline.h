// The way from a source's records to a table's rows, which streams and files share. A reader fills
// source() with a batch, and run() takes that through the steps of ingest/pipeline_plan.h.
#pragma once

#include <memory>
#include <string>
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
  ~RowPipeline();

  // Its columns are the fields to take from a record, by their top-level names.
  RowWriter& source();

  // Takes the records from `first` on: 0, or else the last run's records_end. It stops early only
  // if unnesting gives very many rows. The result is valid until the next call, or until source()
  // is changed. Where a stream's rows are aggregated, they are fit only for a RowMerger.
  const PipelineRows& run(size_t first = 0);

  ConversionCounts counts() const;
  // The fields that neither the source nor a step has supplied, given which of source()'s columns
  // the source has.
  std::vector<std::string> missingFields(const std::vector<bool>& present) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace gamay
