// What has become of the things that the advisor has added to a table.
#pragma once

#include <vector>

#include "advisor/workload.h"
#include "table/advisor_config.h"

namespace gamay {

struct AdditionState {
  AdvisorConfig::Addition addition;  // With its size as measured, if it has been built.
  bool is_present = false;           // Nobody has taken it away.
  int64_t used_ms = 0;               // When a logged query last gained from it. 0 if none did.
};

bool isAdvisedFor(const CatalogView& view, const TableConfig& table);

// In the order in which they were added. It asks the table's servers, and throws a Failure.
std::vector<AdditionState> reviewAdditions(ClusterMember& member, const TableState& table,
                                           const Workload& workload);

}  // namespace gamay
