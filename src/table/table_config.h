// A table's settings, from Pinot's table-config JSON. Each key is honoured, listed as ignored, or
// refused by name.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "table/ignored_key.h"
#include "table/index_config.h"
#include "table/pruning_config.h"
#include "table/retention_config.h"
#include "table/schema.h"
#include "table/stream_config.h"
#include "table/table_name.h"

namespace gamay {

struct ClusteringConfig;
struct IngestionConfig;
struct PlacementConfig;
struct UpsertConfig;

// Computes a column, in the rows whose source gives it no value.
struct TransformConfig {
  std::string column;
  std::string function;  // A SQL expression.
  std::string key;       // Where the config gives it, for errors.
};

struct TableConfig {
  std::string name;  // Without the type's suffix.
  TableType type = TableType::kOffline;
  std::string schema_name;  // segmentsConfig.schemaName, or else `name`.
  std::string time_column;  // Empty if there is none.
  uint32_t replication = 1;
  bool is_dimension_table = false;
  bool refuses_repeated_keys = false;  // Of a dimension table. If not, a key's last row counts.
  bool is_refresh = false;  // Each batch load replaces the last, rather than adding to it.
  bool is_loaded_hourly = false;
  bool null_handling_enabled = false;
  bool continue_on_error = false;  // A value that does not fit its column becomes null.
  bool check_row_time = false;     // A time outside 1971..2071 does not fit.
  std::vector<TransformConfig> transforms;
  std::shared_ptr<const IngestionConfig> ingestion;  // The row pipeline's other steps, if any.
  IndexConfig indexes;
  std::map<std::string, IndexConfig> tier_indexes;  // Of the tiers that overwrite some.
  PruningConfig pruning;
  RetentionConfig retention;
  std::optional<std::chrono::milliseconds> query_timeout;  // For queries that set none.
  std::string broker_tenant;
  bool routes_by_replica_group = false;  // A query should read from one group of servers.
  std::shared_ptr<const PlacementConfig> placement;    // Mostly for controllers.
  std::shared_ptr<const UpsertConfig> upsert;          // Null without upsert or dedup.
  std::shared_ptr<const ClusteringConfig> clustering;  // May be null.
  std::optional<StreamConfig> stream;  // Present if and only if the table is REALTIME.
  // By type of task, its settings as JSON, which only that type reads (tasks/task_type.h).
  std::map<std::string, std::string> task_settings;

  // Normalised. `json` is for storage and holds secrets; `public_json` is for replies.
  std::string json;
  std::string public_json;
  std::vector<IgnoredKey> ignored;

  std::string nameWithType() const { return gamay::nameWithType(name, type); }
};

// kInvalidArgument names the wrong key and its fix; kUnsupported names a refused feature. `indexes`
// are the types of index to look for, which is all of them (index/index_type.h) wherever segments
// are built from the config or its ignored keys are shown.
Result<TableConfig> parseTableConfig(std::string_view json, IndexSyntaxes indexes = {});

// For the config of a table that exists. Earlier versions stored any pruning and index settings
// unread, so here faulty ones only turn the pruning or the index off.
Result<TableConfig> parseStoredTableConfig(std::string_view json, IndexSyntaxes indexes = {});

// As parseTableConfig(), for a config that replaces `current`. A secret that `json` leaves hidden,
// as public_json shows it, keeps its value. kInvalidArgument for a change that the table's stored
// state cannot follow: its name, type, stream type or topic.
Result<TableConfig> parseTableConfigUpdate(std::string_view json, const TableConfig& current,
                                           IndexSyntaxes indexes = {});

// kInvalidArgument unless each column that `config` names is in `schema` and fit for its use.
// Whatever takes a schema with a config requires that the pair passed this check.
Status checkTableAgainstSchema(const TableConfig& config, const Schema& schema);

// Whether queries with null handling see the column's nulls, rather than its default value.
bool exposesNulls(const Schema& schema, const TableConfig& config, const Field& field);

}  // namespace gamay
