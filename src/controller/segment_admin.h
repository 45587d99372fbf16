// Adding, fetching and deleting sealed segments. A change has reached queries when its call
// returns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "controller/controller_context.h"
#include "ingest/segment_archive.h"

namespace gamay {

// Verifies the segment, and returns its name and file. Queries see all of its rows or none; if it
// replaces a segment of that name, they see the old rows or the new.
SegmentRecord addSegment(ControllerContext& context, TableId table, const SegmentUpload& upload,
                         bool may_replace);
// Only verifies it and stores its file. The result is for Loader::commit().
SegmentRecord stageSegment(ControllerContext& context, TableId table, const SegmentUpload& upload);

// Appends the verified file, as the archive that an upload takes.
void archiveSegment(ControllerContext& context, TableId table, const SegmentRecord& segment,
                    WritableFile& archive);

// First checks that it may delete all. They can be brought back for `kept_for`, or else for as long
// as the table's config says.
void deleteSegments(ControllerContext& context, TableId table, std::vector<std::string> names,
                    std::optional<std::chrono::milliseconds> kept_for);

// kNotFound if the table has no such segment.
const SegmentState& requireSegment(const TableState& table, std::string_view name);

// kNotFound unless the deep store has all of the file, and will keep it. For the edit that first
// records the file.
void requireStored(const ClusterState& state, DeepStore& deep_store, TableId table,
                   const SegmentFile& file);

}  // namespace gamay
