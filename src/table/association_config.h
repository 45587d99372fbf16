// A table's `associatedColumns`: columns of its dimensions that its segments store too.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gamay {

class ConfigNode;
struct TableConfig;

// The names under which segments store them begin so.
inline constexpr std::string_view kAssociatedPrefix = "$associated$";

struct AssociationConfig {
  std::string table;  // The dimension, with its database.
  std::string column;
  std::map<std::string, std::string>
      keys;  // By each column of the fact table, the one that it equals.
  bool is_sorted = false;
  std::vector<std::string> indexes;
};

// Needs the rest of `config`. Throws as ConfigNode does.
std::vector<AssociationConfig> readAssociations(const ConfigNode& table, const TableConfig& config);

// Parses the config's text, so it is not for each query. Faulty ones count as none.
std::vector<AssociationConfig> associationsOf(const TableConfig& config);

}  // namespace gamay
