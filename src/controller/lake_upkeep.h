// The lake tables that something is stored ahead for, and the tables that hold their side files.
#pragma once

#include "cluster/lake_names.h"
#include "table/schema.h"

namespace gamay {

// Those that have side indexes, or take part in an associated column or a materialized view.
LakeNames lakeTablesKeptUp(const ClusterState& stored);
// Those that a task for the table must read: itself if it is one, and its dimensions.
LakeNames lakeTablesBehind(const ClusterState& state, const TableDefinition& table);
// Whether `state` has each.
bool hasRead(const ClusterState& state, const LakeNames& names);

// The names, without their type, of the tables of side files that are in use.
std::set<std::string> sideStoragesWanted(const ClusterState& stored);
std::pair<TableConfig, Schema> sideStorageFor(const TableDefinition& lake_table);

}  // namespace gamay
