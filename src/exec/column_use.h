// Finds out whether a node's output column matters to the nodes above it.
#pragma once

#include <cstdint>

#include "planner/plan.h"

namespace gamay {

// A node, and the way up from it to its fragment's root.
struct NodePlace {
  const PlanNode& node;
  uint32_t number = 0;  // As in FragmentProfile.
  const NodePlace* parent = nullptr;
};

// False only if no value of the column can change the fragment's rows.
bool isColumnUsed(const NodePlace& place, uint32_t column);

}  // namespace gamay
