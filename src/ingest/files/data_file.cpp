#include "ingest/files/data_file.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ingest/avro/avro_file.h"
#include "ingest/byte_order_mark.h"
#include "ingest/files/file_reader.h"
#include "ingest/gzip.h"
#include "ingest/row_pipeline.h"

namespace gamay {
namespace {

void requireUtf8Text(std::string_view bytes) {
  if (bytes.starts_with("PAR1") && bytes.ends_with("PAR1")) {
    fail(ErrorCode::kInvalidArgument, "this is a Parquet file; set the format to parquet");
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ||
      bytes.substr(0, 2).find('\0') != std::string_view::npos) {
    fail(ErrorCode::kInvalidArgument, "the file is UTF-16 or not text; save it as UTF-8");
  }
}

std::vector<bool> readAnyFormat(std::string_view bytes, const ReaderOptions& options,
                                RowWriter& rows, const FlushRows& flush) {
  Result<std::string> inflated = std::string();
  if (isGzip(bytes)) {
    inflated = gunzip(bytes);
    if (!inflated.ok()) fail(ErrorCode::kInvalidArgument, "{}", inflated.status().message());
    bytes = *inflated;
  }
  if (options.format == FileFormat::kParquet) return readParquet(bytes, rows, flush);
  if (options.format == FileFormat::kAvro) return readAvro(*inputOfBytes(bytes), rows, flush);
  if (options.format == FileFormat::kOrc) {
    fail(ErrorCode::kUnsupported, "this format is not supported; use csv, json, parquet or avro");
  }
  requireUtf8Text(bytes);
  const std::string_view text = withoutByteOrderMark(bytes);
  return options.format == FileFormat::kCsv ? readCsv(text, options.csv, rows, flush)
                                            : readJson(text, rows, flush);
}

uint64_t countEmptyRows(const BatchView& batch) {
  uint64_t count = 0;
  for (size_t row = 0; row < batch.rows.size; ++row) {
    const auto is_null = [&](const Vector* column) { return column->isNull(row); };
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
  count(empty_rows, "rows in which every column is null");
  count(counts.times_supplied, "rows without a time, given the time of this load");
  count(counts.too_long, "values cut or replaced for being longer than maxLength");
  count(counts.unfit, "values that did not fit their column, made null by continueOnError");
  count(counts.fractions_dropped, "numbers that lost a fraction in a whole-number column");
  return sentences;
}

Result<DataFileSummary> readDataFile(const InputFile& file, const ReaderOptions& options,
                                     const Schema& schema, const TableConfig& config,
                                     const Clock& clock, const TakeRows& take) {
  return catchFailure([&] {
    std::string bytes(file.size(), '\0');
    failIfError(file.read(0, bytes));
    DataFileSummary summary;
    RowPipeline pipeline(schema, config, clock);
    uint64_t rows_taken = 0;
    Status fault;
    const FlushRows flush = [&] {
      const PipelineRows& batch = pipeline.run();
      if (!batch.faults.empty()) {
        const auto& [row, cause] = *batch.faults.begin();
        fault = makeError(ErrorCode::kInvalidArgument, "row {}: {}", rows_taken + row + 1, cause);
        failIfError(fault);
      }
      summary.empty_rows += countEmptyRows(batch.rows);
      if (batch.rows.rows.size > 0) take(batch.rows, {bytes.size(), pipeline.counts()});
      rows_taken += batch.rows.rows.size;
      pipeline.source().clear();
    };
    const Result<std::vector<bool>> read =
        catchFailure([&] { return readAnyFormat(bytes, options, pipeline.source(), flush); });
    failIfError(fault);  // The reader would name the line that ends the batch.
    const std::vector<bool> present = valueOrFail(read);
    flush();
    for (size_t i = 0; i < present.size(); ++i) {
      if (present[i] || pipeline.isDerived(i)) continue;
      summary.missing_columns.push_back(pipeline.source().columns()[i].field().name);
    }
    summary.row_count = rows_taken;
    summary.counts = pipeline.counts();
    return summary;
  });
}

}  // namespace gamay
