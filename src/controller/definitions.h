// The rules for changing schemas and table configs. Each function adds its writes to a
// transaction, or throws the reason why it may not.
#pragma once

#include <string_view>

#include "cluster/cluster_state.h"
#include "common/clock.h"
#include "controller/cluster_editor.h"

namespace gamay {

struct TableStep;

// kNotFound if there is none.
const SchemaState& requireSchema(const ClusterState& state, std::string_view name);
// The one that a table config names. kInvalidArgument if there is none.
const Schema& schemaOf(const ClusterState& state, const TableConfig& config);

// Adds or replaces. `force` allows any change, but only while no segment relies on the schema.
void putSchema(const ClusterState& state, Transaction& transaction, const Schema& schema,
               bool force);
// kConflict if a table uses it, other than those that the same transaction drops.
void dropSchema(const ClusterState& state, Transaction& transaction, std::string_view name,
                std::span<const TableState* const> dropped_tables = {});

// `schema` is the table's, as it will be once the transaction is committed.
void addTable(const ClusterState& state, Transaction& transaction, const TableConfig& config,
              const Schema& schema, WallTime now);
void updateTable(const TableDefinition& current, Transaction& transaction,
                 const TableConfig& config, const Schema& schema);
// Without `boundary_ms`, the boundary follows the table's segments again.
void pinTimeBoundary(const TableDefinition& offline, Transaction& transaction,
                     std::optional<int64_t> boundary_ms);
void setDisabled(const TableDefinition& current, Transaction& transaction, bool is_disabled);
void applyTableStep(const TableDefinition& current, Transaction& transaction,
                    const TableStep& step);
void setLayouts(const TableDefinition& current, Transaction& transaction,
                std::vector<ServerLayout> layouts);
// The janitor removes its segments afterwards.
void dropTable(const ClusterState& state, Transaction& transaction, const TableDefinition& table);

}  // namespace gamay
