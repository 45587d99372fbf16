// Builds the named segments of one of a user's files, for a job or a task.
#pragma once

#include <functional>

#include "ingest/job/build_settings.h"

namespace gamay {

struct FileBuild {
  // Appends the segment to an empty file.
  using WriteSegment = std::function<Result<SegmentInfo>(WritableFile& output)>;

  const Schema& schema;
  const TableConfig& config;
  const BuildSettings& settings;
  const ReaderOptions& reader;  // In place of that of `settings`.
  ListedFile file;
  size_t position = 0;    // Among the files of its load.
  std::string run_stamp;  // See NamedFile.
  // These two are as in SegmentsFromFile.
  std::function<Status(NamedPart part, const WriteSegment& write)> store;
  std::function<Status(uint64_t bytes_read)> on_progress;
};

// An error names the file, and the caller then discards the parts stored so far.
Result<DataFileSummary> buildFile(FileStore& store, const FileBuild& build, const Clock& clock);

}  // namespace gamay
