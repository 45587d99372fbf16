// Chooses what a table should be given, for the queries that it has had (docs/advisor.md).
#pragma once

#include <map>
#include <string>
#include <vector>

#include "advisor/proposal.h"

namespace gamay {

struct AdviceLimits {
  int64_t since_ms = 0;  // Earlier queries do not count.
  uint64_t bytes_max = UINT64_MAX;
  std::map<std::string, uint64_t> known_sizes;  // By id, in place of the estimates.
};

// The one that saves most comes first. All can be applied together.
std::vector<Proposal> adviseOn(const ClusterState& state, const TableState& table,
                               const Workload& workload, const AdviceLimits& limits = {});

}  // namespace gamay
