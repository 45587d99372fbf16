#pragma once

#include "segment/segment_spec.h"
#include "table/schema.h"
#include "table/table_config.h"

namespace gamay {

// The columns are the schema's, in its order.
SegmentSpec segmentSpecFor(const Schema& schema, const TableConfig& config);
// With the indexes of that tier, if it has its own.
SegmentSpec segmentSpecInTier(const Schema& schema, TableConfig config, const std::string& tier);

}  // namespace gamay
