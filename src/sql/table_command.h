// The statements about tables themselves: CREATE, DROP and REFRESH TABLE, SHOW and DESCRIBE.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sql/position.h"

namespace gamay::sql {

class TokenStream;

// a.b."c.d" = 'text': a place in a schema or table config, and its value.
struct ConfigSetting {
  Position position;
  std::vector<std::string> path;
  std::string value;
  bool is_json = false;  // A number, TRUE, FALSE or JSON '...', rather than a string.
};

struct ColumnDefinition {
  enum class Role : uint8_t { kUnstated, kDimension, kMetric, kDateTime };

  Position position;
  std::string name;
  std::string type;
  std::vector<std::string> type_arguments;
  bool is_array = false;
  Role role = Role::kUnstated;
  std::vector<ConfigSetting> settings;  // NOT NULL, DEFAULT and the like are among them.
};

struct TableCommand {
  enum class Kind : uint8_t {
    kCreate,
    kDrop,
    kShowDatabases,
    kShowTables,
    kShowMaterializedViews,
    kShowCreate,
    kDescribe,
    kRefresh,
  };

  Kind kind = Kind::kShowTables;
  std::string name;          // For kShowTables, that of a database, if any.
  bool is_optional = false;  // IF NOT EXISTS, IF EXISTS
  std::vector<ColumnDefinition> columns;
  std::vector<std::string> primary_key;
  std::vector<std::string> cluster_columns;
  std::vector<ConfigSetting> settings;
};

// Appends those of a list in brackets.
void parseSettings(TokenStream& tokens, std::vector<ConfigSetting>& settings);

bool atTableCommand(const TokenStream& tokens);
TableCommand parseTableCommand(TokenStream& tokens);

}  // namespace gamay::sql
