// A data file of a lake table, as a segment whose rows are remote.
#pragma once

#include "lake/rows/open_lake_file.h"

namespace gamay {

// It does no I/O.
PinnedSegment openLakeSegment(const LakeReader& reader, std::shared_ptr<const LakeSegment> segment);

}  // namespace gamay
