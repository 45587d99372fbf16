// What SHOW says of views.
#pragma once

#include <string>

#include "common/user.h"
#include "planner/given_tables.h"

namespace gamay {

struct ClusterState;
class RoutingSnapshot;

std::string createStatementOf(const CatalogView& view);

// Those that the user may know of.
GivenTable listMaterializedViews(const RoutingSnapshot& routing, const ClusterState& state,
                                 const User& user);

}  // namespace gamay
