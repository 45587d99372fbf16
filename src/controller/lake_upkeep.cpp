#include "controller/lake_upkeep.h"

#include <absl/strings/ascii.h>

#include <nlohmann/json.hpp>

#include "cluster/lake_overlay.h"
#include "cluster/view_record.h"
#include "table/association_config.h"

namespace gamay {
namespace {

LakeNames tablesWithSides(const ClusterState& stored) {
  LakeNames names;
  for (const auto& [key, source] : stored.lake_sources) {
    for (const LakeIndex& index : source->record.indexes) names.insert(index.table);
    if (!associationsOf(source->config.tableConfigOf(key)).empty()) names.insert(key);
  }
  return names;
}

}  // namespace

LakeNames lakeTablesKeptUp(const ClusterState& stored) {
  if (stored.lake_sources.empty()) return {};
  LakeNames names = tablesWithSides(stored);
  for (const auto& [key, source] : stored.lake_sources)
    addLakeDimensions(stored, source->config.tableConfigOf(key), names);
  for (const auto& [name, table] : stored.tables)
    addLakeDimensions(stored, table->definition->config, names);
  for (const auto& [key, view] : stored.views) {
    if (view->view.materialization) addLakeTables(stored, key, *User::unrestricted(), names);
  }
  return names;
}

LakeNames lakeTablesBehind(const ClusterState& state, const TableDefinition& table) {
  LakeNames names;
  if (table.lake) names.insert(absl::AsciiStrToLower(table.config.name));
  addLakeDimensions(state, table.config, names);
  return names;
}

bool hasRead(const ClusterState& state, const LakeNames& names) {
  return std::ranges::all_of(names, [&](const std::string& name) {
    const LakeSourceState* source = findSourceOfTable(state, name);
    return source == nullptr || state.findTable(lakeTableIdOf(source->record, name)) != nullptr;
  });
}

std::set<std::string> sideStoragesWanted(const ClusterState& stored) {
  std::set<std::string> storages;
  for (const std::string& name : tablesWithSides(stored)) {
    if (const LakeSourceState* source = findSourceOfTable(stored, name))
      storages.insert(sideStorageNameOf(lakeTableIdOf(source->record, name)));
  }
  return storages;
}

std::pair<TableConfig, Schema> sideStorageFor(const TableDefinition& lake_table) {
  using Json = nlohmann::json;
  const std::string name = sideStorageNameOf(lake_table.id);
  Json config = R"({
    "tableType": "OFFLINE",
    "segmentsConfig": {"deletedSegmentsRetentionPeriod": "0s", "replacedSegmentsRetentionPeriod": "1m"},
    "tierConfigs": [{"name": "all", "segmentSelectorType": "fixed", "segmentList": ["*"], "storageType": "deep_store"}]
  })"_json;
  config.update(
      {{"tableName", name},
       {"tenants", Json::parse(lake_table.config.json).value("tenants", Json::object())}});
  Json schema = R"({"dimensionFieldSpecs": [{"name": "unused", "dataType": "INT"}]})"_json;
  schema["schemaName"] = name;
  return {valueOrFail(parseTableConfig(config.dump())), valueOrFail(parseSchema(schema.dump()))};
}

}  // namespace gamay
