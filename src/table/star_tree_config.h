// The star-trees that a table asks for. segment/star_tree/star_tree.h says what one is.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/column_id.h"
#include "expr/aggregate_call.h"

namespace gamay {

class ConfigNode;
struct IndexConfig;
struct Schema;
struct StarTreeConfigs;

inline constexpr size_t kStarTreeDimensionsMax = 128;

// A tree whose columns are known to suit it.
struct StarTreeSpec {
  struct Dimension {
    ColumnId column{};
    bool has_star = true;
    bool is_time = false;
  };
  struct Aggregate {
    ColumnId column{};  // Of the call's argument. Zero if it has none.
    AggregateCall call;
  };

  std::vector<Dimension> dimensions;  // In split order.
  std::vector<Aggregate> aggregates;  // No two have the same states.
  uint32_t leaf_records_max = 10'000;
  // Each segment picks among the dimensions, and orders them, by their numbers of values.
  bool is_default = false;
};

// From tableIndexConfig. Null if it asks for no tree. Throws as ConfigNode does.
std::shared_ptr<const StarTreeConfigs> readStarTreeConfigs(const ConfigNode& section);

// Throws a Failure that names the key if a tree cannot apply to its columns, unless the config is
// a stored one: then it leaves that tree out.
std::vector<StarTreeSpec> resolveStarTrees(const IndexConfig& indexes, const Schema& schema);

// Whether a tree is to hold sets of distinct values.
bool storesSets(const IndexConfig& indexes);

}  // namespace gamay
