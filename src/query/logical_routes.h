// What a logical table reads of each of its physical tables, in one state of the cluster.
#pragma once

#include <string>
#include <vector>

#include "query/routing.h"
#include "table/logical_table_config.h"

namespace gamay {

struct LogicalPart {
  std::string table;
  // For a table that is read whole, empty. Otherwise it tells this part from the table's others.
  std::string label;
  NamedRoute named;  // Any reason why the logical table cannot be read is in its status.
};

// At least one. `routing` has the routes of all the config's tables.
std::vector<LogicalPart> partsOf(const LogicalTableConfig& config, const RoutingSnapshot& routing);

}  // namespace gamay
