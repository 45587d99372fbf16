#include "controller/view_definitions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "cluster/metadata_paths.h"
#include "common/value_text.h"

namespace gamay {
namespace {

// Every node holds every view.
constexpr size_t kRecordBytesMax = size_t{256} << 10;

std::string pathOf(const char* root, std::string_view name) {
  return paths::child(root, absl::AsciiStrToLower(name));
}

template <typename Record>
std::string encodeBounded(const Record& record) {
  std::string bytes = encodeRecord(record);
  if (bytes.size() > kRecordBytesMax) {
    fail(ErrorCode::kInvalidArgument, "the definition has {} bytes, and at most {} are allowed",
         bytes.size(), kRecordBytesMax);
  }
  return bytes;
}

void checkLogicalTable(const ClusterState& state, const LogicalTableConfig& config) {
  const SchemaState* schema = state.findSchema(config.name);
  if (schema == nullptr) {
    fail(ErrorCode::kInvalidArgument,
         "logical table {0} needs a schema named {0}: POST it to /schemas first", config.name);
  }
  for (const std::string& name : config.tables) {
    const TableState* table = state.findTable(name);
    if (table == nullptr) {
      fail(ErrorCode::kInvalidArgument, "physicalTableConfigMap: table {} does not exist",
           quoteForMessage(name));
    }
    if (const std::string& tenant = table->definition->config.broker_tenant;
        tenant != config.broker_tenant) {
      fail(ErrorCode::kInvalidArgument, "brokerTenant is {}, but that of table {} is {}",
           quoteForMessage(config.broker_tenant), name, tenant);
    }
  }
}

void requireSameKind(const ViewState& current, const ViewChange& change) {
  const bool is_materialized = current.view.materialization.has_value();
  if (is_materialized == change.view.materialization.has_value()) return;
  fail(ErrorCode::kInvalidArgument, "{} is {}materialized: use DROP {}VIEW", current.view.name,
       is_materialized ? "" : "not ", is_materialized ? "MATERIALIZED " : "");
}

void dropView(const ClusterState& state, Transaction& transaction, const ViewChange& change) {
  const std::string& name = change.view.name;
  if (const ViewState* current = findView(state, name)) {
    requireSameKind(*current, change);
    transaction.remove(pathOf(paths::kViews, name), current->version);
  } else if (!change.is_optional) {
    fail(ErrorCode::kNotFound, "there is no view {}", quoteForMessage(name));
  }
}

void putView(const ClusterState& state, Transaction& transaction, const ViewChange& change) {
  const std::string path = pathOf(paths::kViews, change.view.name);
  const ViewState* current = findView(state, change.view.name);
  if (current != nullptr && change.replaces) {
    requireSameKind(*current, change);
    transaction.set(path, encodeBounded(ViewRecord{change.view}), current->version);
  } else if (current == nullptr || !change.is_optional) {
    requireFreeName(state, change.view.name);
    transaction.create(path, encodeBounded(ViewRecord{change.view}));
  }
}

}  // namespace

void requireFreeName(const ClusterState& state, std::string_view name) {
  failIfError(checkObjectName(name));
  if (TableName::parse(absl::AsciiStrToUpper(name)).type) {
    fail(ErrorCode::kInvalidArgument,
         "only a physical table's name may end in _OFFLINE or _REALTIME");
  }
  for (const auto& [other_name, table] : state.tables) {
    if (!absl::EqualsIgnoreCase(table->definition->config.name, name)) continue;
    fail(ErrorCode::kAlreadyExists, "table {} already exists: choose another name", other_name);
  }
  requireNoViewNamed(state, name);
}

void requireNoViewNamed(const ClusterState& state, std::string_view name) {
  for (const LakeSourceState* other :
       {findLakeSource(state, name), findSourceOfTable(state, name)}) {
    if (other == nullptr) continue;
    fail(ErrorCode::kAlreadyExists, "{} {} already exists",
         other->record.is_catalog ? "catalog" : "external table", other->record.name);
  }
  if (const ViewState* other = findView(state, name)) {
    fail(ErrorCode::kAlreadyExists, "view {} already exists", other->view.name);
  }
  if (const LogicalTableState* other = findLogicalTable(state, name)) {
    fail(ErrorCode::kAlreadyExists, "logical table {} already exists", other->config.name);
  }
}

void requireNoLogicalTableReads(const ClusterState& state, std::string_view name_with_type) {
  for (const auto& [key, logical] : state.logical_tables) {
    if (!logical->config.has(name_with_type)) continue;
    fail(ErrorCode::kConflict, "table {} is part of logical table {}: take it out of that first",
         name_with_type, logical->config.name);
  }
}

void requireNoLogicalTableHas(const ClusterState& state, std::string_view schema) {
  const LogicalTableState* logical = findLogicalTable(state, schema);
  if (logical == nullptr || logical->config.name != schema) return;
  fail(ErrorCode::kConflict, "schema {0} is used by logical table {0}: delete that first", schema);
}

const LogicalTableState& requireLogicalTable(const ClusterState& state, std::string_view name) {
  const LogicalTableState* logical = findLogicalTable(state, name);
  if (logical == nullptr) {
    fail(ErrorCode::kNotFound, "logical table {} does not exist", quoteForMessage(name));
  }
  return *logical;
}

void addLogicalTable(const ClusterState& state, Transaction& transaction,
                     const LogicalTableConfig& config) {
  requireFreeName(state, config.name);
  checkLogicalTable(state, config);
  transaction.create(pathOf(paths::kLogicalTables, config.name),
                     encodeBounded(LogicalTableRecord{config.json}));
}

void replaceLogicalTable(const ClusterState& state, Transaction& transaction,
                         const LogicalTableConfig& config) {
  const NodeVersion version = requireLogicalTable(state, config.name).version;
  checkLogicalTable(state, config);
  transaction.set(pathOf(paths::kLogicalTables, config.name),
                  encodeBounded(LogicalTableRecord{config.json}), version);
}

void dropLogicalTable(const ClusterState& state, Transaction& transaction, std::string_view name) {
  transaction.remove(pathOf(paths::kLogicalTables, name), requireLogicalTable(state, name).version);
}

void applyViewChange(const ClusterState& state, Transaction& transaction,
                     const ViewChange& change) {
  (change.drops ? dropView : putView)(state, transaction, change);
}

}  // namespace gamay
