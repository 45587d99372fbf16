// Puts the advisor's additions into a table's config, and takes them out.
#pragma once

#include <span>

#include "cluster/cluster_state.h"
#include "table/advisor_config.h"

namespace gamay {

using Additions = std::span<const AdvisorConfig::Addition>;

// Each is also listed under advisor.added. Throws a Failure if the result is not a valid config.
TableConfig withAdditions(const TableDefinition& table, Additions added, Additions removed = {});

}  // namespace gamay
