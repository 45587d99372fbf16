// The metadata store's content at one moment, parsed. It never changes, so any thread may read it.
// What did not change between two states is shared, so comparing pointers finds what did.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cluster/metadata_store.h"
#include "cluster/records.h"
#include "cluster/shared_map.h"
#include "table/schema.h"
#include "table/table_config.h"

namespace gamay {

struct LakeTable;

struct SchemaState {
  Schema schema;
  NodeVersion version = 0;
};

struct TableDefinition {
  TableId id{};
  std::string name;  // With its type: "events_REALTIME".
  TableConfig config;
  Schema schema;
  InstanceId stream_server;
  int64_t created_ms = 0;
  NodeVersion version = 0;
  PauseState pause;
  std::optional<int64_t> pinned_boundary_ms;
  std::vector<ServerLayout> layouts;
  bool is_disabled = false;
  std::shared_ptr<const LakeTable> lake;  // Only in a state from cluster/lake_tables.h.
};

struct SegmentState {
  SegmentRecord record;
  NodeVersion version = 0;
  std::map<InstanceId, ReplicaRecord> replicas;  // Those of live servers that have started.
  // The records of the other servers, which may be out of date. Only for mending or removing them.
  std::map<InstanceId, ReplicaRecord> stale_replicas;

  bool isAssignedTo(const InstanceId& server) const;
  // Whether a server is serving the very file that the record names.
  bool isFileServed() const;
  // Why a server refused it, if one did.
  std::optional<std::string> refusal() const;
};

template <typename T>
using SharedByName = std::map<std::string, std::shared_ptr<const T>, std::less<>>;

struct StoredSwap {
  SwapRecord record;
  NodeVersion version = 0;
};

// A partition's segments, in the stream's order.
using SegmentChain = std::vector<const SegmentState*>;

struct TableState {
  std::shared_ptr<const TableDefinition> definition;
  // Change these three through put() and erase().
  SharedMap<SegmentState> segments;
  SharedMap<SegmentState> unsealed;  // Those that are consuming or ended.
  SharedMap<SegmentState> unserved;  // Those with no replica.
  SharedByName<StoredSwap> swaps;
  // The replicas that are left of segments with no record, as just after a deletion.
  SharedMap<SegmentState> unrecorded;

  std::map<InstanceId, size_t> assigned_counts;  // Of segments. put() and erase() keep it too.

  void put(const std::shared_ptr<const SegmentState>& segment);
  void erase(std::string_view name);

  const SegmentState* findSegment(std::string_view name) const;
  // Takes a pass over the table.
  std::map<int32_t, SegmentChain> partitions() const;
  // The ends of those chains that are not durable yet. Each partition has one.
  std::map<int32_t, SegmentChain> unsealedPartitions() const;

  // Whether queries read it. A swap whose record has gone hides nothing.
  bool isVisible(const SegmentRecord& segment) const;
};

struct NodeState {
  NodeRecord record;
  NodeVersion version = 0;
};

struct LakeSourceState;
struct LogicalTableState;
struct StoredRebalance;
struct TaskState;
struct ViewState;

// Nodes of the metadata store as they are stored, by path.
using StoredNodes = SharedMap<MetadataNode>;

struct ClusterState {
  std::map<InstanceId, InstanceRecord> instances;  // The live ones.
  SharedByName<NodeState> nodes;
  std::optional<InstanceId> leader;
  SharedByName<StoredRebalance> rebalances;
  SharedMap<TaskState> tasks;
  SharedByName<ViewState> views;  // These three by their names in lower case.
  SharedByName<LakeSourceState> lake_sources;
  SharedByName<LogicalTableState> logical_tables;
  SharedByName<SchemaState> schemas;
  SharedByName<TableState> tables;   // By their names with type.
  std::set<TableId> dropped_tables;  // Those whose segments have yet to be cleared away.
  StoredNodes lasting;               // What a backup holds. Only controllers keep it.

  const NodeState* findNode(std::string_view id) const;
  const SchemaState* findSchema(std::string_view name) const;
  const TableState* findTable(std::string_view name_with_type) const;
  const TableState* findTable(TableId id) const;
  std::vector<InstanceId> instancesOf(Role role) const;

  // Whether each segment is served, visibly refused, or on no server that is live to load it.
  bool isSettled() const;
};

}  // namespace gamay
