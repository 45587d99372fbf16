// Checks how a plan's fragments, scans and key filters refer to one another.
#pragma once

#include "planner/plan.h"

namespace gamay {

// Throws a kCorrupt Failure unless they do as plan.h says. Each node must be sound by itself.
void checkWiring(const Plan& plan);

}  // namespace gamay
