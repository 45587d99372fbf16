// Pinot's logical table: one name for the union of several tables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "table/ignored_key.h"

namespace gamay {

// Tables are named with their types.
struct LogicalTableConfig {
  static constexpr size_t kTablesMax = 256;

  std::string name;  // Also its schema's.
  std::vector<std::string> tables;
  std::string broker_tenant;
  // Those of `tables` whose settings count for it. Each is empty if it has none of that type.
  std::string offline_reference;
  std::string realtime_reference;
  // If it has both types: the offline tables, the least of whose time boundaries is its own.
  std::vector<std::string> boundary_tables;

  std::string json;
  std::vector<IgnoredKey> ignored;

  bool has(std::string_view table) const;
};

// kInvalidArgument or kUnsupported, naming the key.
Result<LogicalTableConfig> parseLogicalTableConfig(std::string_view json);

}  // namespace gamay
