#pragma once

#include "cluster/records.h"
#include "common/clock.h"
#include "table/placement_config.h"

namespace gamay {

// The tier that takes a segment by `now`, or nullptr.
const Tier* findTier(const PlacementConfig& placement, const SegmentRecord& segment, WallTime now);

// Whether its servers are to keep no copy of it by then.
bool staysInDeepStore(const TableConfig& table, const SegmentRecord& segment, WallTime now);
bool hasDeepStoreTier(const TableConfig& table);

}  // namespace gamay
