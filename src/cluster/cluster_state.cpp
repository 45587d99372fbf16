#include "cluster/cluster_state.h"

#include <algorithm>

namespace gamay {
namespace {

template <typename T>
const T* findIn(const SharedByName<T>& map, std::string_view name) {
  const auto found = map.find(name);
  return found == map.end() ? nullptr : found->second.get();
}

std::map<int32_t, SegmentChain> chainsOf(const SharedMap<SegmentState>& segments) {
  std::map<int32_t, SegmentChain> chains;
  for (const auto& [name, segment] : segments) {
    if (const auto& range = segment->record.stream) {
      chains[range->partition].push_back(segment.get());
    }
  }
  for (auto& [partition, chain] : chains) {
    std::ranges::sort(chain, {},
                      [](const SegmentState* segment) { return segment->record.stream->sequence; });
  }
  return chains;
}

void uncount(const SegmentState* segment, std::map<InstanceId, size_t>& assigned_counts) {
  if (segment == nullptr) return;
  for (const InstanceId& server : segment->record.servers) {
    if (--assigned_counts[server] == 0) assigned_counts.erase(server);
  }
}

}  // namespace

bool SegmentState::isAssignedTo(const InstanceId& server) const {
  return std::ranges::find(record.servers, server) != record.servers.end();
}

bool SegmentState::isFileServed() const {
  return record.file && std::ranges::any_of(replicas, [&](const auto& entry) {
           const ReplicaRecord& replica = entry.second;
           return replica.state == ReplicaState::kOnline && replica.file == record.file->name;
         });
}

std::optional<std::string> SegmentState::refusal() const {
  const std::string file = record.file ? record.file->name : "";
  for (const auto& [server, replica] : replicas) {
    if (replica.state == ReplicaState::kError && replica.file == file) return replica.error;
    // It serves the former file, and says why.
    if (replica.state == ReplicaState::kOnline && replica.file != file && !replica.error.empty())
      return replica.error;
  }
  return std::nullopt;
}

void TableState::put(const std::shared_ptr<const SegmentState>& segment) {
  const SegmentRecord& record = segment->record;
  for (const InstanceId& server : record.servers) ++assigned_counts[server];
  uncount(findSegment(record.name), assigned_counts);
  segments.put(record.name, segment);
  if (record.phase == SegmentPhase::kConsuming || record.phase == SegmentPhase::kEnded) {
    unsealed.put(record.name, segment);
  } else {
    unsealed.erase(record.name);
  }
  const auto is_catching_up = [](const auto& replica) { return replica.second.is_catching_up; };
  if (std::ranges::all_of(segment->replicas, is_catching_up)) {
    unserved.put(record.name, segment);
  } else {
    unserved.erase(record.name);
  }
}

void TableState::erase(std::string_view name) {
  uncount(findSegment(name), assigned_counts);
  unsealed.erase(name);
  unserved.erase(name);
  segments.erase(name);
}

const SegmentState* TableState::findSegment(std::string_view name) const {
  return segments.find(name).get();
}

std::map<int32_t, SegmentChain> TableState::partitions() const { return chainsOf(segments); }

std::map<int32_t, SegmentChain> TableState::unsealedPartitions() const {
  return chainsOf(unsealed);
}

bool TableState::isVisible(const SegmentRecord& segment) const {
  if (segment.phase == SegmentPhase::kStaged) return false;
  const StoredSwap* adding = findIn(swaps, segment.added_by);
  const StoredSwap* removing = findIn(swaps, segment.removed_by);
  return (adding == nullptr || adding->record.state == SwapState::kCompleted) &&
         (removing == nullptr || removing->record.state != SwapState::kCompleted);
}

const NodeState* ClusterState::findNode(std::string_view id) const { return findIn(nodes, id); }

const SchemaState* ClusterState::findSchema(std::string_view name) const {
  return findIn(schemas, name);
}

const TableState* ClusterState::findTable(std::string_view name_with_type) const {
  return findIn(tables, name_with_type);
}

const TableState* ClusterState::findTable(TableId id) const {
  for (const auto& [name, table] : tables) {
    if (table->definition->id == id) return table.get();
  }
  return nullptr;
}

std::vector<InstanceId> ClusterState::instancesOf(Role role) const {
  std::vector<InstanceId> ids;
  for (const auto& [id, instance] : instances) {
    if (instance.role == role) ids.push_back(id);
  }
  return ids;
}

bool ClusterState::isSettled() const {
  const auto is_live = [&](const InstanceId& server) { return instances.contains(server); };
  return std::ranges::all_of(tables, [&](const auto& table) {
    return std::ranges::none_of(table.second->unserved, [&](const auto& segment) {
      return std::ranges::any_of(segment.second->record.servers, is_live);
    });
  });
}

}  // namespace gamay
