// Streams a data file of any format through a table's row pipeline.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/batch.h"
#include "common/clock.h"
#include "ingest/conversion_counts.h"
#include "ingest/files/time_audit.h"
#include "ingest/reader_options.h"
#include "storage/input_file.h"
#include "table/table_config.h"

namespace gamay {

struct ReadProgress {
  // Runs ahead of the rows, and stays short of the file's size if some columns are not needed.
  uint64_t bytes_read = 0;
  ConversionCounts counts;  // Of all the rows so far.
};

struct DataFileSummary {
  uint64_t row_count = 0;
  std::vector<std::string> missing_columns;  // In the schema but not the file, so all null.
  uint64_t empty_rows = 0;                   // Rows in which every column is null.
  ConversionCounts counts;
  std::vector<DoubtfulTimes> doubtful_times;
  std::vector<std::string> notes;  // The reader's own warnings.

  // A sentence for each thing about the load that its user should know.
  std::vector<std::string> warnings() const;
};

// Takes a batch, as ConsumingSegment::append() wants it, whose texts and dictionaries are valid
// only during the call. May throw a Failure.
using TakeRows = std::function<void(const BatchView&, const ReadProgress&)>;

// Hands the file's rows to `take`, on this thread, in memory that does not grow with the file. An
// error can come after some batches, and names the line (or row) and column.
Result<DataFileSummary> readDataFile(const InputFile& file, const ReaderOptions& options,
                                     const Schema& schema, const TableConfig& config,
                                     const Clock& clock, const TakeRows& take);

}  // namespace gamay
