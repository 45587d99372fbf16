// /debug/routingTable and /debug/timeBoundary: what the broker would read, and what it would not.
#pragma once

#include "net/http_router.h"
#include "query/coordinator.h"

namespace gamay {

// `coordinator` must outlive the router.
void addDebugRoutes(HttpRouter& router, QueryCoordinator& coordinator,
                    const QueryResources& resources);

}  // namespace gamay
