// Seals rows into the file that docs/segment-format.md describes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/status.h"
#include "segment/segment.h"
#include "segment/segment_info.h"
#include "segment/segment_spec.h"

namespace gamay {

class SegmentFileWriter;
class WritableFile;

struct WrittenSegment {
  SegmentInfo info;
  std::vector<RowId> new_row_of;  // Sealing sorts: this is where each source row went.
};

// Adds sections that belong to no column, knowing where each source row went.
using SectionSource = std::function<void(std::span<const RowId> new_row_of, SegmentFileWriter&)>;

// Appends the first `row_count` rows of `source`, which may be none, to the empty `file`. The
// caller syncs and closes it. The same arguments always give the same bytes.
Result<WrittenSegment> writeSegment(const Segment& source, RowId row_count, const SegmentSpec& spec,
                                    std::string name, WritableFile& file,
                                    const SectionSource& more_sections = {});

}  // namespace gamay
