// Which rows of a partition's durable segments may be dropped, and what a file without them holds.
// Everything here throws a Failure if a file's history cannot be read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "segment/segment_spec.h"
#include "segment/segment_writer.h"
#include "upsert/durable_files.h"

namespace gamay {

struct UpsertRules;

struct DroppableRows {
  uint32_t count = 0;
  std::string arrivals;       // For planCompaction().
  bool is_removable = false;  // The whole segment may go.
};

// For each of `files`. A row may go once a durable one has superseded it, and a tombstone also once
// its key is forgotten. An empty segment may go, but only after every row that it superseded.
std::vector<DroppableRows> findDroppableRows(std::span<const DurableFile> files,
                                             const SegmentSpec& spec, const UpsertRules& rules);

struct Compaction {
  std::vector<RowId> kept_rows;  // They ascend.
  SectionSource sections;        // For writing a segment of those rows.
};

// `file` must outlive the result. `arrivals` may have been found in any file of the same segment.
Compaction planCompaction(const SealedSegment& file, std::string_view arrivals);

}  // namespace gamay
