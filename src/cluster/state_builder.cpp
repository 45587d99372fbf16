#include "cluster/state_builder.h"

#include "cluster/lake_record.h"
#include "cluster/metadata_paths.h"
#include "cluster/rebalance_record.h"
#include "cluster/task_record.h"
#include "cluster/view_record.h"
#include "index/index_type.h"

namespace gamay {
namespace {

void place(TableState& table, const std::string& name, SegmentState segment) {
  table.unrecorded.erase(name);
  if (!segment.record.name.empty()) {
    table.put(std::make_shared<const SegmentState>(std::move(segment)));
    return;
  }
  table.erase(name);
  if (!segment.replicas.empty() || !segment.stale_replicas.empty()) {
    table.unrecorded.put(name, std::make_shared<const SegmentState>(std::move(segment)));
  }
}

}  // namespace

Status StateBuilder::update(std::string_view path, const std::optional<MetadataNode>& node) {
  if (path == paths::kLeader) {
    state_.leader = node ? std::optional(node->value) : std::nullopt;
    return {};
  }
  const std::vector<std::string_view> parts = paths::split(path);
  if (parts.size() < 2) return {};
  const std::string_view root = path.substr(0, parts[0].size() + 1);
  const std::string name(parts[1]);
  if (root == paths::kInstances) return updateInstance(name, node);
  if (root == paths::kLake) return updateLakeSource(name, node, state_);
  if (root == paths::kLogicalTables) return updateLogicalTable(name, node, state_);
  if (root == paths::kNodes) return updateNode(name, node);
  if (root == paths::kRebalances) return updateRebalance(name, node, state_.rebalances);
  if (root == paths::kSchemas) return updateSchema(name, node);
  if (root == paths::kTables) return updateTable(name, node);
  if (root == paths::kTasks) return updateTasks(parts, node, state_.tasks);
  if (root == paths::kViews) return updateView(name, node, state_);

  const std::optional<TableId> table = parseTableId(name);
  if (root != paths::kSegments || !table) return {};
  if (parts.size() == 4) return updateSegment(*table, parts[3], node);
  if (parts.size() == 3 && parts[2].starts_with(paths::kSwapPrefix)) {
    return updateSwap(*table, std::string(parts[2].substr(paths::kSwapPrefix.size())), node);
  }
  if (parts.size() == 2 && node) segment_folders_.insert(*table);
  if (parts.size() == 2 && !node) segment_folders_.erase(*table);
  return {};
}

Status StateBuilder::updateInstance(const std::string& id,
                                    const std::optional<MetadataNode>& node) {
  const bool was_believed = isBelieved(id);
  if (node) {
    GAMAY_ASSIGN_OR_RETURN(auto record, decodeRecord<InstanceRecord>(node->value));
    state_.instances[id] = std::move(record);
  } else {
    state_.instances.erase(id);
  }
  if (isBelieved(id) != was_believed) moveReplicas(id);
  return {};
}

bool StateBuilder::isBelieved(const InstanceId& server) const {
  const auto found = state_.instances.find(server);
  return found != state_.instances.end() && found->second.role == Role::kServer &&
         !found->second.is_starting;
}

// Takes a pass over every table, but only when a server comes or goes.
void StateBuilder::moveReplicas(const InstanceId& server) {
  auto from = &SegmentState::replicas;
  auto to = &SegmentState::stale_replicas;
  if (isBelieved(server)) std::swap(from, to);

  for (auto& [id, table] : contents_) {
    const TableState before = table;
    for (const auto* segments : {&before.segments, &before.unrecorded}) {
      for (const auto& [name, segment] : *segments) {
        if (!((*segment).*from).contains(server)) continue;
        SegmentState moved = *segment;
        (moved.*to).insert((moved.*from).extract(server));
        place(table, name, std::move(moved));
        changed_segments_.insert(id);
      }
    }
  }
}

Status StateBuilder::updateNode(const std::string& id, const std::optional<MetadataNode>& node) {
  state_.nodes.erase(id);
  if (!node) return {};
  GAMAY_ASSIGN_OR_RETURN(auto record, decodeRecord<NodeRecord>(node->value));
  state_.nodes[id] = std::make_shared<const NodeState>(std::move(record), node->version);
  return {};
}

void StateBuilder::keep(const std::string& path, const std::optional<MetadataNode>& node) {
  if (!node) {
    state_.lasting.erase(path);
  } else if (paths::isLasting(path)) {
    state_.lasting.put(path, std::make_shared<const MetadataNode>(*node));
  }
}

Status StateBuilder::updateSchema(const std::string& name,
                                  const std::optional<MetadataNode>& node) {
  state_.schemas.erase(name);
  if (!node) return {};
  GAMAY_ASSIGN_OR_RETURN(const auto record, decodeRecord<SchemaRecord>(node->value));
  GAMAY_ASSIGN_OR_RETURN(Schema schema, parseSchema(record.json));
  state_.schemas[name] = std::make_shared<const SchemaState>(std::move(schema), node->version);
  return {};
}

Status StateBuilder::updateTable(const std::string& name, const std::optional<MetadataNode>& node) {
  tables_.erase(name);
  state_.tables.erase(name);
  if (!node) return {};
  GAMAY_ASSIGN_OR_RETURN(auto record, decodeRecord<TableRecord>(node->value));
  GAMAY_ASSIGN_OR_RETURN(TableConfig config,
                         parseStoredTableConfig(record.config_json, indexSyntaxes()));
  tables_[name] = {std::move(record), node->version, std::move(config)};
  return {};
}

Status StateBuilder::updateSegment(TableId table, std::string_view node_name,
                                   const std::optional<MetadataNode>& node) {
  const size_t separator = node_name.find(paths::kReplicaSeparator);
  const std::string name(node_name.substr(0, separator));
  TableState& contents = contents_[table];
  const SegmentState* known = contents.findSegment(name);
  if (known == nullptr) known = contents.unrecorded.find(name).get();
  SegmentState segment = known != nullptr ? *known : SegmentState();

  if (separator != std::string_view::npos) {
    const InstanceId server(node_name.substr(separator + 1));
    auto& replicas = isBelieved(server) ? segment.replicas : segment.stale_replicas;
    replicas.erase(server);
    if (node) {
      GAMAY_ASSIGN_OR_RETURN(replicas[server], decodeRecord<ReplicaRecord>(node->value));
    }
  } else if (node) {
    GAMAY_ASSIGN_OR_RETURN(segment.record, decodeRecord<SegmentRecord>(node->value));
    segment.version = node->version;
  } else {
    segment.record = {};
  }

  place(contents, name, std::move(segment));
  changed_segments_.insert(table);
  return {};
}

Status StateBuilder::updateSwap(TableId table, const std::string& id,
                                const std::optional<MetadataNode>& node) {
  SharedByName<StoredSwap>& swaps = contents_[table].swaps;
  changed_segments_.insert(table);
  swaps.erase(id);
  if (!node) return {};
  GAMAY_ASSIGN_OR_RETURN(auto record, decodeRecord<SwapRecord>(node->value));
  swaps[id] = std::make_shared<const StoredSwap>(std::move(record), node->version);
  return {};
}

Result<std::shared_ptr<const TableState>> StateBuilder::buildTable(const std::string& name,
                                                                   StoredTable& table) {
  const auto schema = state_.schemas.find(table.config.schema_name);
  if (schema == state_.schemas.end()) {
    return makeError(ErrorCode::kCorrupt, "the schema of table {} is missing", name);
  }
  if (table.schema != schema->second) {
    table.schema = schema->second;
    table.definition = std::make_shared<const TableDefinition>(
        table.record.id, name, table.config, table.schema->schema, table.record.stream_server,
        table.record.created_ms, table.version, table.record.pause, table.record.pinned_boundary_ms,
        table.record.layouts, table.record.is_disabled);
  } else if (!changed_segments_.contains(table.record.id)) {
    return state_.tables.at(name);
  }

  auto state = std::make_shared<TableState>(contents_[table.record.id]);
  state->definition = table.definition;
  return state;
}

Result<std::shared_ptr<const ClusterState>> StateBuilder::build() {
  state_.dropped_tables = segment_folders_;
  for (auto& [name, table] : tables_) {
    GAMAY_ASSIGN_OR_RETURN(state_.tables[name], buildTable(name, table));
    state_.dropped_tables.erase(table.record.id);
  }
  changed_segments_.clear();
  std::erase_if(contents_,
                [&](const auto& entry) { return !segment_folders_.contains(entry.first); });
  return std::make_shared<const ClusterState>(state_);
}

}  // namespace gamay
