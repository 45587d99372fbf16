#pragma once

#include "cluster/member.h"
#include "common/metrics.h"

namespace gamay {

// The whole cluster's figures come from the leader alone, so that they can be summed.
void writeControllerMetrics(const ClusterMember& member, MetricsWriter& out);

}  // namespace gamay
