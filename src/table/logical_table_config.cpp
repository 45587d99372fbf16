#include "table/logical_table_config.h"

#include <algorithm>

#include "common/value_text.h"
#include "table/config_document.h"
#include "table/table_name.h"

namespace gamay {
namespace {

bool isOfType(std::string_view table, TableType type) {
  return TableName::parse(table).type == type;
}

std::vector<std::string> readTables(const ConfigNode& map) {
  std::vector<std::string> tables = map.names();
  if (tables.empty() || tables.size() > LogicalTableConfig::kTablesMax) {
    map.reject(fmt::format(R"(list from 1 to {} tables, as in {{"orders_OFFLINE": {{}}}})",
                           LogicalTableConfig::kTablesMax));
  }
  for (const std::string& table : tables) {
    if (!TableName::parse(table).type) map[table].reject("end the name in _OFFLINE or _REALTIME");
    if (const ConfigNode remote = map[table]["multiCluster"]; remote.flag(false)) {
      remote.refuse("tables of other clusters are not supported");
    }
  }
  return tables;
}

std::string readMember(const ConfigNode& node, const LogicalTableConfig& config, TableType type) {
  std::string table = node.text();
  if (!config.has(table) || !isOfType(table, type)) {
    node.reject(fmt::format("{} is not one of the {} tables in physicalTableConfigMap",
                            quoteForMessage(table), tableTypeName(type)));
  }
  return table;
}

std::string readReference(const ConfigNode& node, const LogicalTableConfig& config,
                          TableType type) {
  const bool is_needed = std::ranges::any_of(
      config.tables, [&](const std::string& table) { return isOfType(table, type); });
  return is_needed || node.isSet() ? readMember(node, config, type) : "";
}

std::vector<std::string> readBoundary(const ConfigNode& node, const LogicalTableConfig& config) {
  if (config.offline_reference.empty() || config.realtime_reference.empty()) {
    node.ignore("only a logical table with OFFLINE and REALTIME tables has a time boundary");
    return {};
  }
  if (!node) node.reject("a logical table with OFFLINE and REALTIME tables needs one");
  static constexpr std::array<std::string_view, 1> kStrategies = {"min"};
  node["boundaryStrategy"].choice(kStrategies);
  const ConfigNode included = node["parameters"]["includedTables"];
  std::vector<std::string> tables;
  for (const ConfigNode& item : included.items()) {
    tables.push_back(readMember(item, config, TableType::kOffline));
  }
  if (tables.empty()) included.reject("list the OFFLINE tables that set the time boundary");
  return tables;
}

}  // namespace

bool LogicalTableConfig::has(std::string_view table) const {
  return std::ranges::find(tables, table) != tables.end();
}

Result<LogicalTableConfig> parseLogicalTableConfig(std::string_view json) {
  return catchFailure([&] {
    ConfigDocument document(json);
    const ConfigNode root = document.root();
    LogicalTableConfig config{.name = root["tableName"].text(),
                              .tables = readTables(root["physicalTableConfigMap"]),
                              .broker_tenant = root["brokerTenant"].text("DefaultTenant")};
    config.offline_reference =
        readReference(root["refOfflineTableName"], config, TableType::kOffline);
    config.realtime_reference =
        readReference(root["refRealtimeTableName"], config, TableType::kRealtime);
    config.boundary_tables = readBoundary(root["timeBoundaryConfig"], config);
    root["quota"].ignore("the quotas of the physical tables apply");
    root["query"].ignore("the query settings of the physical tables apply");
    config.ignored = document.ignoredKeys();
    root.set("brokerTenant", config.broker_tenant);
    config.json = document.textWithoutSecrets();
    return config;
  });
}

}  // namespace gamay
