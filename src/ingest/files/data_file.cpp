#include "ingest/files/data_file.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ingest/avro/avro_file.h"
#include "ingest/files/file_reader.h"
#include "ingest/files/opened_file.h"
#include "ingest/row_pipeline.h"

namespace gamay {
namespace {

std::vector<bool> readAnyFormat(const InputFile& file, const ReaderOptions& options,
                                RowWriter& rows, const FlushRows& flush,
                                std::vector<std::string>& notes) {
  for (ColumnWriter& column : rows.columns()) column.acceptSpelling(options.spelling());
  switch (options.format) {
    case FileFormat::kCsv:
      return readCsv(file, options, rows, flush, notes);
    case FileFormat::kJson:
      return readJson(file, options, rows, flush);
    case FileFormat::kParquet:
      return readParquet(file, rows, flush);
    case FileFormat::kOrc:
      return readOrc(file, rows, flush);
    case FileFormat::kAvro:
      break;
  }
  return readAvro(file, rows, flush);
}

void noteNullWords(RowWriter& rows, std::vector<std::string>& notes) {
  for (const ColumnWriter& column : rows.columns()) {
    if (column.nullWordCount() == 0) continue;
    notes.push_back(fmt::format("words such as NULL and N/A in the column {}, read as null: {}",
                                column.field().name, column.nullWordCount()));
  }
}

uint64_t countEmptyRows(const BatchView& batch) {
  const auto has_nulls = [](const Vector* column) { return column->nulls() != nullptr; };
  if (!std::ranges::all_of(batch.columns, has_nulls)) return 0;
  uint64_t count = 0;
  for (size_t row = 0; row < batch.rows.size; ++row) {
    const auto is_null = [&](const Vector* column) { return column->isNull(batch.rows[row]); };
    if (std::ranges::all_of(batch.columns, is_null)) ++count;
  }
  return count;
}

}  // namespace

std::vector<std::string> DataFileSummary::warnings() const {
  std::vector<std::string> sentences;
  if (row_count == 0) sentences.emplace_back("the file has no rows");
  if (!missing_columns.empty()) {
    sentences.push_back(fmt::format("columns of the schema that the file lacks: {}",
                                    fmt::join(missing_columns, ", ")));
  }
  const auto count = [&](uint64_t number, std::string_view what) {
    if (number > 0) sentences.push_back(fmt::format("{}: {}", what, number));
  };
  count(counts.rows_filtered, "rows dropped by filterConfig");
  count(empty_rows, "rows in which every column is null");
  count(counts.times_supplied, "rows without a time, given the time of this load");
  count(counts.too_long, "values cut or replaced for being longer than maxLength");
  count(counts.unfit, "values that did not fit their column, made null by continueOnError");
  count(counts.fractions_dropped, "numbers that lost a fraction in a whole-number column");
  for (const DoubtfulTimes& times : doubtful_times) {
    count(times.implausible,
          fmt::format("implausible times in the column {}, such as {} (check the column's format, "
                      "and that a spreadsheet wrote dates rather than numbers)",
                      times.column, times.first_implausible));
    count(times.past_retention,
          fmt::format(
              "rows whose {} is already past the table's retention, and which may soon be deleted",
              times.column));
  }
  sentences.insert(sentences.end(), notes.begin(), notes.end());
  return sentences;
}

Result<DataFileSummary> readDataFile(const InputFile& file, const ReaderOptions& options,
                                     const Schema& schema, const TableConfig& config,
                                     const Clock& clock, const TakeRows& take) {
  return catchFailure([&] {
    OpenedFile opened(file);
    const InputFile& input = opened.inputFor(options.format);
    TimeAudit audit(schema, config, clock);
    DataFileSummary summary;
    RowPipeline pipeline(schema, config, clock);
    uint64_t records_taken = 0;
    Status fault;
    const FlushRows flush = [&] {
      const size_t record_count = pipeline.source().rowCount();
      for (size_t first = 0; first < record_count;) {
        const PipelineRows& batch = pipeline.run(first);
        if (!batch.faults.empty()) {
          const auto& [record, cause] = *batch.faults.begin();
          fault = makeError(ErrorCode::kInvalidArgument, "row {}: {}", records_taken + record + 1,
                            cause);
          failIfError(fault);
        }
        summary.empty_rows += countEmptyRows(batch.rows);
        summary.row_count += batch.rows.rows.size;
        audit.add(batch.rows);
        if (batch.rows.rows.size > 0) {
          fault = catchFailure([&] { take(batch.rows, {opened.bytesRead(), pipeline.counts()}); });
          failIfError(fault);
        }
        first = batch.records_end;
      }
      records_taken += record_count;
      pipeline.source().clear();
    };
    const Result<std::vector<bool>> read = catchFailure(
        [&] { return readAnyFormat(input, options, pipeline.source(), flush, summary.notes); });
    failIfError(fault);  // The reader would name the line that ends the batch.
    const std::vector<bool> present = valueOrFail(read);
    flush();
    summary.missing_columns = pipeline.missingFields(present);
    summary.counts = pipeline.counts();
    summary.doubtful_times = audit.findings();
    noteNullWords(pipeline.source(), summary.notes);
    return summary;
  });
}

}  // namespace gamay
