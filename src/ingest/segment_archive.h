// The form in which a segment is kept outside the cluster: a .tar.gz that holds its one file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/status.h"
#include "ingest/segment_source.h"

namespace gamay {

class ScratchFile;
class WritableFile;

struct SegmentUpload {
  std::string_view bytes;  // SealedSegment::open() is what verifies them.
  std::optional<SegmentSource> source;
};

// Appends to the empty `output`, which the caller syncs and closes, or discards after an error.
Status writeSegmentArchive(const SegmentUpload& segment, WritableFile& output);

// What `upload` holds, or `upload` itself if it is no archive. It may lie in the empty `scratch`.
// kCorrupt for a damaged archive, and kInvalidArgument for one that holds anything else, such as a
// segment built by Pinot.
Result<SegmentUpload> extractSegment(std::string_view upload, ScratchFile& scratch);

// As an archive holds it, and as a bare segment's upload may give it.
std::string formatSegmentSource(const SegmentSource& source);
Result<SegmentSource> parseSegmentSource(std::string_view text);

}  // namespace gamay
