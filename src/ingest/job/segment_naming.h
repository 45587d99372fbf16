// Builds one sealed segment from one data file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/clock.h"
#include "common/status.h"
#include "ingest/files/data_file.h"
#include "ingest/reader_options.h"
#include "segment/segment_info.h"
#include "table/table_config.h"

namespace gamay {

class WritableFile;

// A segment is named `prefix`_minTime_maxTime_`suffix`, less the parts that it does not have. If
// some row has no time, a hash of the file stands for the two times.
struct SegmentNaming {
  std::string prefix;
  std::string suffix;
  bool with_time_range = true;
};

struct SegmentFromFile {
  const Schema& schema;
  const TableConfig& config;
  std::string_view bytes;  // The whole data file, in memory or mapped. CSV and JSON may be gzipped.
  ReaderOptions reader;
  SegmentNaming naming;
};

struct BuiltSegment {
  SegmentInfo info;
  DataFileSummary file;

  // A sentence for each thing about the load that its user should know.
  std::vector<std::string> warnings() const;
};

// Writes the segment to the empty `output`, which the caller syncs and closes, or discards after
// an error. One bad row fails the whole file: kInvalidArgument names its line (or row) and column.
// So does a file with none of the schema's columns. A file without rows gives an empty segment.
Result<BuiltSegment> buildSegmentFromFile(const SegmentFromFile& request, const Clock& clock,
                                          WritableFile& output);

}  // namespace gamay
