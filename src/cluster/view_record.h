// Views and logical tables: the names that stand for other tables' rows. Each is stored under its
// name in lower case.
#pragma once

#include <optional>
#include <string>

#include "cluster/cluster_state.h"
#include "planner/catalog.h"
#include "table/logical_table_config.h"

namespace gamay {

struct ViewRecord {
  CatalogView view;
};

struct LogicalTableRecord {
  std::string config_json;
};

struct ViewState {
  CatalogView view;
  NodeVersion version = 0;
};

struct LogicalTableState {
  LogicalTableConfig config;
  NodeVersion version = 0;
};

// In any case. nullptr if there is none.
const ViewState* findView(const ClusterState& state, std::string_view name);
const LogicalTableState* findLogicalTable(const ClusterState& state, std::string_view name);

// Take in what the node called `key` now holds.
Status updateView(const std::string& key, const std::optional<MetadataNode>& node,
                  ClusterState& state);
Status updateLogicalTable(const std::string& key, const std::optional<MetadataNode>& node,
                          ClusterState& state);

}  // namespace gamay
