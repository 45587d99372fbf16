// One operator of a plan in words. It has Pinot's name where Pinot has its like.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "planner/plan.h"

namespace gamay {

using ColumnNames = std::vector<std::string>;

struct OperatorText {
  std::string text;  // "LIMIT(limit:10)"
  ColumnNames names;
};

// `inputs` names the columns of each input or, where the node reads a fragment, of that.
OperatorText describeOperator(const PlanNode& node, std::vector<ColumnNames> inputs,
                              const Plan& plan, std::span<const Value> parameters);

}  // namespace gamay
