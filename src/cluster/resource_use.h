// What queries take of a node, as responses and /debug/workload report it.
#pragma once

#include <string>

#include "cluster/rpc.h"
#include "exec/query_resources.h"

namespace gamay {

// Call it once for each context, when its fragments have ended.
void addResourceUse(const QueryContext& context, ScanCounters& counters);

std::string resourceUseAsJson(const QueryResources& resources);

}  // namespace gamay
