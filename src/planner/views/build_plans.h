// The plans by which a minion builds one part of a view. In each, the second fragment does all the
// work, and a scan's table is the number of a source.
#pragma once

#include <optional>
#include <vector>

#include "planner/plan.h"
#include "planner/views/view_shape.h"

namespace gamay {

struct LocalPlan {
  Plan plan;
  std::vector<Value> parameters;
};

// Yields ViewShape::stored. A group may come out more than once.
LocalPlan planViewRows(const ViewShape& shape);

// Yields one row, with two numbers for each dimension: the most matches that a fact row has in it,
// and how many have none. Counting the joined rows would not do, since a row that is lost and one
// that is doubled cancel out. The view must have a dimension.
LocalPlan planJoinCheck(const ViewShape& shape);

}  // namespace gamay
