// How a real-time table treats rows that share a primary key: upsertConfig and dedupConfig.
// docs/upserts.md describes the keys. Everything here throws a Failure that names the key.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "table/table_config.h"

namespace gamay {

class ConfigNode;

enum class UpsertMode : uint8_t {
  kFull,     // The latest row of a key counts.
  kPartial,  // So does it here, having been merged with the one before.
  kDedup,    // Only the first is kept.
};

enum class MergeStrategy : uint8_t {
  kOverwrite,
  kForceOverwrite,
  kIncrement,
  kAppend,
  kUnion,
  kIgnore,
  kMax,
  kMin,
};

// In the comparison column's units. With 0, a key is kept for ever.
struct KeyLifetimes {
  double any_key = 0;
  double deleted_key = 0;
};

struct UpsertConfig {
  UpsertMode mode = UpsertMode::kFull;
  std::vector<ColumnReference> comparison_columns;  // For dedup, the column that times its keys.
  std::optional<ColumnReference> delete_column;
  std::optional<ColumnReference> out_of_order_column;
  bool drops_out_of_order = false;
  std::vector<std::pair<ColumnReference, MergeStrategy>> strategies;
  MergeStrategy default_strategy = MergeStrategy::kOverwrite;
  KeyLifetimes lifetimes;
};

// The same for one schema, with columns as positions in it.
struct UpsertRules {
  UpsertMode mode = UpsertMode::kFull;
  std::vector<size_t> key_columns;
  std::vector<size_t> comparison_columns;
  std::optional<size_t> delete_column;
  std::optional<size_t> out_of_order_column;
  bool drops_out_of_order = false;
  std::vector<MergeStrategy> strategies;  // For each column. kForceOverwrite if it is not merged.
  KeyLifetimes lifetimes;
};

// Fills in `upsert`, given the rest of `config`.
void readUpsertConfig(const ConfigNode& table, TableConfig& config);
// Fails for a change that the keys already stored could not follow.
void checkUpsertUpdate(const TableConfig& current, const TableConfig& next);
// Fails unless each column is in the schema and fit for its use.
UpsertRules resolveUpsert(const UpsertConfig& config, const Schema& schema);

// A row may leave such a column out, so not even the time column is given a value for it.
bool isOneOfSeveralComparisons(const TableConfig& config, std::string_view column);

// Whether a row can make an earlier one stop counting, as it cannot with dedup.
inline bool replacesRows(const TableConfig& config) {
  return config.upsert && config.upsert->mode != UpsertMode::kDedup;
}

}  // namespace gamay
