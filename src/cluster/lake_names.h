// Which lake tables a statement reads. They must be read before it can be planned.
#pragma once

#include <set>
#include <string>

#include "cluster/cluster_state.h"
#include "common/user.h"
#include "planner/catalog.h"
#include "sql/syntax.h"

namespace gamay {

using LakeNames = std::set<std::string>;  // In full, and in lower case.

// Each adds those that the user may read, also through views.
void addLakeTables(const ClusterState& state, std::string_view table, const User& user,
                   LakeNames& names);
void addLakeTables(const ClusterState& state, const sql::Statement& statement,
                   std::string_view database, const User& user, LakeNames& names);
// The dimensions of the table's associated columns.
void addLakeDimensions(const ClusterState& state, const TableConfig& table, LakeNames& names);

}  // namespace gamay
