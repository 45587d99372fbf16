// Has minions merge a table's small segments, for the advisor's automatic mode.
#pragma once

#include "controller/controller_context.h"

namespace gamay {

// Not those that were uploaded with no record of their source. Such a one may be uploaded again
// under its name, and its rows would then count twice. Throws a Failure.
void mergeSmallSegments(ControllerContext& context, const ClusterState& state,
                        const TableState& table);

}  // namespace gamay
