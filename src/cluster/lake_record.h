// External tables and catalogs, the *sources* of lake tables. Each is stored under its name in
// lower case. What they hold is never stored: see lake_tables.h.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "lake/lake_config.h"
#include "lake/side/side_file.h"

namespace gamay {

struct LakeIndex {
  std::string name;
  std::string table;  // In full, and in lower case.
  std::string column;
  SideKind kind = SideKind::kBitmap;
};

struct LakeRecord {
  uint64_t id = 0;  // Another definition under the same name has another.
  std::string name;
  bool is_catalog = false;
  std::string config_json;  // With its secrets.
  std::vector<LakeIndex> indexes;
  uint64_t refresh_count = 0;  // What was read of it before this rose is out of date.
};

struct LakeSourceState {
  LakeRecord record;
  LakeConfig config;
  NodeVersion version = 0;
};

// Names are in any case. Each is nullptr if there is none.
const LakeSourceState* findLakeSource(const ClusterState& state, std::string_view name);
const LakeSourceState* findLakeSource(const ClusterState& state, uint64_t id);
// That of an external table, or of "catalog.namespace.table". The name may end in an AsOf.
const LakeSourceState* findSourceOfTable(const ClusterState& state, std::string_view table);

// Takes in what the node called `key` now holds.
Status updateLakeSource(const std::string& key, const std::optional<MetadataNode>& node,
                        ClusterState& state);

}  // namespace gamay
