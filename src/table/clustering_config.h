// A table's `clustering`: which of its rows minions put in the same segment. See
// docs/clustering.md.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "table/table_config.h"

namespace gamay {

struct ClusteringConfig {
  enum class Layout : uint8_t { kHash, kRange, kZOrder, kHilbert };
  static constexpr size_t kColumnsMax = 8;

  Layout layout = Layout::kHilbert;
  std::vector<ColumnReference> columns;
  uint64_t rows_per_segment = 0;
  std::optional<std::chrono::milliseconds> bucket;  // Of time. No segment spans two.
};

// Fills in `clustering`, given the rest of `config`. These two throw as ConfigNode does.
void readClusteringConfig(const ConfigNode& table, TableConfig& config);
void checkClusteringFits(const ClusteringConfig& clustering, const Schema& schema);

}  // namespace gamay
