// A plan that scatters, for when one server answers for all of its scan.
#pragma once

#include "planner/plan.h"

namespace gamay {

// The server does the coordinator's work too, so only the result leaves it. `plan` has two
// fragments. The second of the new plan must run exactly once.
Plan planForSoleServer(Plan plan);

}  // namespace gamay
