#pragma once

#include "cluster/member.h"
#include "common/metrics.h"

namespace gamay {

// Asks each stream for its latest offsets, so it may take some seconds while one is down.
void writeServerMetrics(ServerService& server, const ClusterMember& member, MetricsWriter& out);

}  // namespace gamay
