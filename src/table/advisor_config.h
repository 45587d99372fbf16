// A table's `advisor`: whether the advisor may change the table by itself, and what it has changed.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace gamay {

class ConfigNode;
struct TableConfig;

struct AdvisorConfig {
  // Something that it has put in this config, or a view of this table.
  struct Addition {
    std::string id;
    uint64_t size_bytes = 0;  // As estimated.
    std::string list;         // A JSON pointer into the config. Empty for a view.
    std::string item;         // What it has put there, as JSON, or the view's name.
  };

  bool is_automatic = false;
  uint64_t budget_bytes = 0;  // For all additions, and one replica.
  std::chrono::milliseconds period = std::chrono::minutes(10);
  std::chrono::milliseconds unused_after = std::chrono::days(7);
  std::vector<Addition> added;
};

// Throws as ConfigNode does.
AdvisorConfig readAdvisorConfig(const ConfigNode& table);

// Parses the config's text, so it is not for each query. A faulty one counts as none.
AdvisorConfig advisorConfigOf(const TableConfig& config);

}  // namespace gamay
