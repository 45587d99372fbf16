// Which servers a table wants its segments on. docs/placement.md describes the keys.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "table/table_config.h"

namespace gamay {

// The servers for one kind of segment. A count of 0 sets no limit.
struct ServerSelection {
  std::string name;  // "OFFLINE", "CONSUMING", "COMPLETED" or a tier's.
  std::string tag;
  std::string tag_key;  // The config key that gave the tag, for messages.

  bool uses_pools = false;  // Each replica group then keeps to one pool.
  uint32_t pool_count = 0;
  std::vector<int32_t> pools;

  // Each group holds one copy of every segment. With none, any of the servers may share a segment.
  uint32_t group_count = 0;
  uint32_t servers_per_group = 0;  // Without groups: in all.
  uint32_t partition_count = 1;
  uint32_t servers_per_partition = 0;

  bool copies_to_all = false;  // Each of the servers has every segment.
};

struct Tier {
  ServerSelection servers;
  std::optional<std::chrono::milliseconds> age;  // Of a segment's newest row.
  std::set<std::string, std::less<>> segments;   // Without an age. "*" stands for all.
  bool stays_in_deep_store = false;              // Its servers keep no copies, and read by range.

  bool hasOwnServers() const { return !servers.tag.empty(); }
};

struct PlacementConfig {
  ServerSelection primary;
  // For a real-time table's durable segments. Without it, they stay with their partition.
  std::optional<ServerSelection> completed;
  std::vector<Tier> tiers;       // The first that takes a segment has it.
  std::string partition_column;  // One of those that segments record their partitions of.

  // All of the above, the primary first.
  std::vector<const ServerSelection*> selections() const;
};

// Fills in `placement`, `broker_tenant` and `routes_by_replica_group`, given the rest of `config`.
// Throws as ConfigNode does. Earlier versions stored these keys unread, so with `is_stored` faulty
// ones leave the defaults.
void readPlacementConfig(const ConfigNode& table, TableConfig& config, bool is_stored);

// The defaults, if `config` has none.
const PlacementConfig& placementOf(const TableConfig& config);

}  // namespace gamay
