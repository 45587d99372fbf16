#include "ingest/job/file_build.h"

namespace gamay {

Result<DataFileSummary> buildFile(FileStore& store, const FileBuild& build, const Clock& clock) {
  const std::string& location = build.file.location;
  GAMAY_ASSIGN_OR_RETURN(const std::unique_ptr<SourceFile> file, store.open(location));
  GAMAY_ASSIGN_OR_RETURN(const uint64_t fingerprint, file->fingerprint());
  SegmentNamer namer(
      build.settings.names, build.schema, build.config,
      {.location = location,
       .stamp = build.file.stamp,
       .fingerprint = fingerprint,
       .position = build.config.is_refresh ? std::optional(build.position) : std::nullopt,
       .run_stamp = build.run_stamp});
  const auto store_part = [&](const FilePart& part, const WritePart& write) -> Status {
    GAMAY_ASSIGN_OR_RETURN(const NamedPart named, namer.name(part));
    return build.store(named, [&](WritableFile& output) { return write(named.name, output); });
  };
  Result<DataFileSummary> summary = buildSegmentsFromFile({.schema = build.schema,
                                                           .config = build.config,
                                                           .file = *file,
                                                           .reader = build.reader,
                                                           .part_bytes = build.settings.part_bytes,
                                                           .store = store_part,
                                                           .on_progress = build.on_progress},
                                                          clock);
  // That would also explain a row that seemed to be cut short.
  GAMAY_RETURN_IF_ERROR(file->checkUnchanged().withContext(location));
  GAMAY_RETURN_IF_ERROR(summary.status().withContext(location));
  return summary;
}

}  // namespace gamay
