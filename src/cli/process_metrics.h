#pragma once

#include "common/metrics.h"
#include "exec/query_resources.h"

namespace gamay {

// Its version, CPU, memory and files, whatever its roles.
void writeProcessMetrics(const QueryResources& queries, MetricsWriter& out);

}  // namespace gamay
