// Puts together the statistics of a table's segments.
#pragma once

#include <span>

#include "planner/cost/table_statistics.h"
#include "segment/segment.h"
#include "table/schema.h"

namespace gamay {

// A sealed segment gives what was stored when it was built. What it lacks, and all that a consuming
// one has, is worked out from a bounded number of rows. The sample is read from the rows that
// count.
//
// With `follows_growth`, the distinct values of the rows that were not read are guessed from how
// their count grew while the others were. That suits large tables, of which little is read.
TableStatistics surveyTable(std::span<const PinnedSegment> segments, const Schema& schema,
                            bool follows_growth = false);

}  // namespace gamay
