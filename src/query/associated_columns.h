// A table's associated columns, as the planner is told of them.
#pragma once

#include <memory>
#include <vector>

#include "planner/catalog.h"
#include "query/named_route.h"

namespace gamay {

using AssociatedColumns = std::shared_ptr<const std::vector<AssociatedColumn>>;

// Those that a query of `named` can rely on: `previous` if they are the same, and nullptr for none.
AssociatedColumns associatedColumnsOf(const ClusterState& state, const NamedRoute& named,
                                      const AssociatedColumns& previous);

}  // namespace gamay
