// Builds sealed segments from one data file, in memory that does not grow with the file.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/clock.h"
#include "common/status.h"
#include "common/value.h"
#include "ingest/files/data_file.h"
#include "ingest/reader_options.h"
#include "segment/segment_info.h"
#include "storage/input_file.h"
#include "table/table_config.h"

namespace gamay {

// A run of a file's rows that becomes one segment. The same file always gives the same parts.
struct FilePart {
  uint32_t number = 0;  // From 0.
  bool is_last = false;
  // The extremes of the time column, as it stores them. Null without that column, or any row.
  Value time_min;
  Value time_max;
  // Some row up to here had no time and was given the clock's, so the extremes differ each run.
  bool has_supplied_times = false;
};

// Appends the segment of this name to an empty file.
using WritePart = std::function<Result<SegmentInfo>(std::string name, WritableFile& output)>;

struct SegmentsFromFile {
  static constexpr size_t kPartBytesDefault = size_t{256} << 20;

  const Schema& schema;
  const TableConfig& config;
  const InputFile& file;
  ReaderOptions reader;
  // A part ends once its rows take this much memory. One is read while another is written.
  size_t part_bytes = kPartBytesDefault;
  // Names the part and calls `write` once. It is called for one part at a time, in order, but not
  // on the caller's thread. An error ends the build.
  std::function<Status(const FilePart& part, const WritePart& write)> store;
  // May be empty. Called on the caller's thread after each batch. An error ends the build.
  std::function<Status(uint64_t bytes_read)> on_progress;
};

// One bad row fails the whole file: kInvalidArgument names its line (or row) and column, and the
// caller discards the parts stored so far. A file without rows gives one empty part.
Result<DataFileSummary> buildSegmentsFromFile(const SegmentsFromFile& request, const Clock& clock);

}  // namespace gamay
