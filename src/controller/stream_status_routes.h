// Routes that tell how a table's stream is being read: consumingSegmentsInfo, status and debug.
#pragma once

#include "controller/rest.h"

namespace gamay {

void addStreamStatusRoutes(Routes& routes);
void addRejectedRowRoutes(Routes& routes);

// By the path's {table}. kInvalidArgument if it has no real-time half.
const TableState& selectRealtimeTable(const ClusterState& state, const HttpRequest& request);

}  // namespace gamay
