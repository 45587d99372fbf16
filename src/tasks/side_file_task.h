// SideFileTask: builds the side files that a lake table lacks, and removes those that it no longer
// needs. Its table is the one that stores them (cluster/lake_sides.h).
#pragma once

#include "cluster/lake_sides.h"
#include "tasks/task_type.h"

namespace gamay {

TaskPlan planSideFiles(const TableState& lake, std::span<const SideSpec> sides,
                       const TableState& storage,
                       std::span<const SegmentState* const> free_segments);

}  // namespace gamay
