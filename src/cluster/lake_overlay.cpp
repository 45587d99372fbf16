#include "cluster/lake_overlay.h"

#include <algorithm>

#include "cluster/lake_placement.h"
#include "common/hash.h"
#include "table/placement_config.h"

namespace gamay {
namespace {

std::shared_ptr<const TableDefinition> define(const LakeSourceState& source,
                                              const std::string& name,
                                              const LakeSnapshot& snapshot) {
  TableConfig config =
      source.config.tableConfigOf(source.record.name + name.substr(source.record.name.size()));
  TableDefinition table{lakeTableIdOf(source.record, name), config.nameWithType(), config,
                        snapshot.schema->toSchema(config.name)};
  table.lake =
      std::make_shared<const LakeTable>(source.record.id, snapshot.location, snapshot.schema);
  return std::make_shared<const TableDefinition>(std::move(table));
}

std::vector<InstanceId> serversFor(const ClusterState& state, const TableConfig& table) {
  std::vector<InstanceId> servers = state.instancesOf(Role::kServer);
  std::erase_if(servers, [&](const InstanceId& id) {
    const NodeState* node = state.findNode(id);
    return node == nullptr || state.instances.at(id).is_starting || !node->record.is_enabled ||
           (!node->record.hasTag(placementOf(table).primary.tag) && !node->record.hasTag(kAnyTag));
  });
  return servers;
}

void addSegments(const LakeSnapshot& snapshot, std::span<const InstanceId> servers,
                 TableState& table) {
  std::vector<std::vector<InstanceId>> places = placeLakeFiles(snapshot.files, servers);
  for (size_t i = 0; i < places.size(); ++i) {
    const LakeFile& file = *snapshot.files[i];
    if (file.row_count == 0) continue;
    std::string name = file.stored.location;
    if (name.starts_with(snapshot.location + '/')) name.erase(0, snapshot.location.size() + 1);
    // Two partitions may share a folder.
    if (table.findSegment(name) != nullptr) name += fmt::format("#{}", i);
    SegmentState segment{
        {name, SegmentPhase::kDurable, std::move(places[i]), file.stored.modified_ms}};
    segment.record.file = {
        .name = name,
        .size_bytes = file.stored.size_bytes,
        .checksum = mixBits(file.rowsId()) + snapshot.schema->fingerprint(),
        .row_count = static_cast<uint32_t>(std::min<uint64_t>(file.row_count, UINT32_MAX)),
        .lake = std::make_shared<const LakeSegment>(snapshot.files[i])};
    for (const InstanceId& server : segment.record.servers)
      segment.replicas[server] = {ReplicaState::kOnline, name};
    table.put(std::make_shared<const SegmentState>(std::move(segment)));
  }
}

std::shared_ptr<const TableState> withSides(const TableState& plain,
                                            std::span<const SideSpec> sides,
                                            const TableState& storage) {
  const auto table = std::make_shared<TableState>(plain);
  for (const auto& [name, segment] : plain.segments) {
    LakeSegment lake = *segment->record.file.value().lake;
    for (const SideSpec& side : sides) {
      const SegmentFile* file = side.findFor(*lake.file, storage);
      if (file == nullptr) continue;
      lake.sides.push_back({side.kind,
                            side.column,
                            {static_cast<uint64_t>(storage.definition->id), file->name,
                             file->size_bytes, file->checksum}});
    }
    if (lake.sides.empty()) continue;
    const auto changed = std::make_shared<SegmentState>(*segment);
    changed->record.file.value().lake = std::make_shared<const LakeSegment>(std::move(lake));
    table->put(changed);
  }
  return table;
}

}  // namespace

TableId lakeTableIdOf(const LakeRecord& source, std::string_view name) {
  return TableId{mixBits(source.id + checksumOf(name))};
}

void LakeOverlay::addTo(ClusterState& state, const LakeSourceState& source, const std::string& name,
                        const std::shared_ptr<const LakeSnapshot>& snapshot) {
  const bool is_defined = plain_ &&
                          snapshot_->schema->fingerprint() == snapshot->schema->fingerprint() &&
                          snapshot_->location == snapshot->location;
  const auto definition = is_defined ? plain_->definition : define(source, name, *snapshot);
  std::vector<InstanceId> servers = serversFor(state, definition->config);
  if (snapshot != snapshot_ || servers != servers_) {
    const auto table = std::make_shared<TableState>(definition);
    addSegments(*snapshot, servers, *table);
    plain_ = table;
    with_sides_.reset();
    snapshot_ = snapshot;
    servers_ = std::move(servers);
  }
  state.tables[definition->name] = plain_;
}

void LakeOverlay::addSidesTo(ClusterState& state) {
  const TableDefinition& definition = *plain_->definition;
  const TableState* storage = findSideStorage(state, definition);
  if (storage == nullptr) return;
  std::vector<SideSpec> sides = sidesOf(state, definition);
  if (!with_sides_ || storage != storage_.get() || sides != sides_) {
    with_sides_ = withSides(*plain_, sides, *storage);
    storage_ = state.tables.at(storage->definition->name);
    sides_ = std::move(sides);
  }
  state.tables[definition.name] = with_sides_;
}

}  // namespace gamay
