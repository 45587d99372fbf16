#include "controller/definitions.h"

#include <absl/strings/match.h>

#include "cluster/metadata_paths.h"
#include "common/limits.h"
#include "controller/placement.h"
#include "controller/segment_commit.h"
#include "controller/view_definitions.h"
#include "ingest/transform_plan.h"

namespace gamay {
namespace {

std::vector<const TableState*> usersOf(const ClusterState& state, std::string_view schema) {
  std::vector<const TableState*> users;
  for (const auto& [name, table] : state.tables) {
    if (table->definition->config.schema_name == schema) users.push_back(table.get());
  }
  return users;
}

TableRecord recordOf(const TableDefinition& table) {
  return {.id = table.id,
          .config_json = table.config.json,
          .stream_server = table.stream_server,
          .created_ms = table.created_ms,
          .pause = table.pause,
          .pinned_boundary_ms = table.pinned_boundary_ms,
          .layouts = table.layouts,
          .is_disabled = table.is_disabled};
}

void replaceRecord(const TableDefinition& current, Transaction& transaction,
                   const TableRecord& record) {
  transaction.set(paths::child(paths::kTables, current.name), encodeRecord(record),
                  current.version);
}

}  // namespace

const SchemaState& requireSchema(const ClusterState& state, std::string_view name) {
  const SchemaState* schema = state.findSchema(name);
  if (schema == nullptr) fail(ErrorCode::kNotFound, "schema {} does not exist", name);
  return *schema;
}

const Schema& schemaOf(const ClusterState& state, const TableConfig& config) {
  const SchemaState* schema = state.findSchema(config.schema_name);
  if (schema == nullptr) {
    fail(ErrorCode::kInvalidArgument, "table {} needs a schema named {}: POST it to /schemas first",
         config.name, config.schema_name);
  }
  return schema->schema;
}

void putSchema(const ClusterState& state, Transaction& transaction, const Schema& schema,
               bool force) {
  const std::string path = paths::child(paths::kSchemas, schema.name);
  const SchemaState* current = state.findSchema(schema.name);
  const bool grows = current == nullptr || schema.fields.size() > current->schema.fields.size();
  if (grows && !limits::columns.allows(schema.fields.size()))
    fail(ErrorCode::kInvalidArgument, "the columns are {}", limits::columns.excess());
  if (current == nullptr) {
    transaction.create(path, encodeRecord(SchemaRecord{schema.json}));
    return;
  }
  if (current->schema.json == schema.json) return;

  const Status compatible = checkSchemaUpdate(current->schema, schema);
  if (!force) failIfError(compatible);
  for (const TableState* table : usersOf(state, schema.name)) {
    const TableDefinition& user = *table->definition;
    if (!table->segments.empty()) {
      failIfError(compatible.withContext(
          fmt::format("force does not apply while table {} has segments", user.name)));
    }
    failIfError(checkTable(user.config, schema).withContext("table " + user.name));
  }
  transaction.set(path, encodeRecord(SchemaRecord{schema.json}), current->version);
}

void dropSchema(const ClusterState& state, Transaction& transaction, std::string_view name,
                std::span<const TableState* const> dropped_tables) {
  const SchemaState& schema = requireSchema(state, name);
  requireNoLogicalTableHas(state, name);
  for (const TableState* table : usersOf(state, name)) {
    if (std::ranges::find(dropped_tables, table) != dropped_tables.end()) continue;
    fail(ErrorCode::kConflict, "schema {} is used by table {}: delete that first", name,
         table->definition->name);
  }
  transaction.remove(paths::child(paths::kSchemas, name), schema.version);
}

void addTable(const ClusterState& state, Transaction& transaction, const TableConfig& config,
              const Schema& schema, WallTime now) {
  const std::string name = config.nameWithType();
  if (state.findTable(name) != nullptr) {
    fail(ErrorCode::kAlreadyExists, "table {} already exists: change it with PUT", name);
  }
  for (const auto& [other_name, other] : state.tables) {
    const std::string& bare = other->definition->config.name;
    const bool is_other_half = bare == config.name;
    if (!is_other_half &&
        (absl::EqualsIgnoreCase(bare, config.name) || absl::EqualsIgnoreCase(bare, name) ||
         absl::EqualsIgnoreCase(other_name, config.name))) {
      fail(ErrorCode::kAlreadyExists,
           "table {} already exists, and SQL could not tell {} from it: choose another name",
           other_name, name);
    }
  }
  requireNoViewNamed(state, config.name);
  failIfError(checkTable(config, schema));

  TableRecord record{.id = TableId{randomId()},
                     .config_json = config.json,
                     .created_ms = now.time_since_epoch().count()};
  placeTable(state, config, record);
  transaction.create(paths::child(paths::kTables, name), encodeRecord(record));
  transaction.create(paths::segmentsOf(record.id));
}

void updateTable(const TableDefinition& current, Transaction& transaction,
                 const TableConfig& config, const Schema& schema) {
  if (schema.name != current.schema.name) failIfError(checkSchemaUpdate(current.schema, schema));
  failIfError(checkTable(config, schema));
  if (config.json == current.config.json) return;
  TableRecord record = recordOf(current);
  record.config_json = config.json;
  replaceRecord(current, transaction, record);
}

void setDisabled(const TableDefinition& current, Transaction& transaction, bool is_disabled) {
  TableRecord record = recordOf(current);
  record.is_disabled = is_disabled;
  replaceRecord(current, transaction, record);
}

void applyTableStep(const TableDefinition& current, Transaction& transaction,
                    const TableStep& step) {
  for (const SegmentWrite& write : step.writes) {
    transaction.putSegment(current.id, write.record, write.replaced);
  }
  if (!step.pause) return;
  TableRecord record = recordOf(current);
  record.pause = *step.pause;
  replaceRecord(current, transaction, record);
}

void pinTimeBoundary(const TableDefinition& offline, Transaction& transaction,
                     std::optional<int64_t> boundary_ms) {
  if (boundary_ms == offline.pinned_boundary_ms) return;
  TableRecord record = recordOf(offline);
  record.pinned_boundary_ms = boundary_ms;
  replaceRecord(offline, transaction, record);
}

void setLayouts(const TableDefinition& current, Transaction& transaction,
                std::vector<ServerLayout> layouts) {
  TableRecord record = recordOf(current);
  record.layouts = std::move(layouts);
  replaceRecord(current, transaction, record);
}

void dropTable(const ClusterState& state, Transaction& transaction, const TableDefinition& table) {
  requireNoLogicalTableReads(state, table.name);
  transaction.remove(paths::child(paths::kTables, table.name), table.version);
}

}  // namespace gamay
