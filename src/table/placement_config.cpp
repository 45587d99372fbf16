#include "table/placement_config.h"

#include <algorithm>

#include "common/value_text.h"
#include "table/config_document.h"
#include "table/period.h"

namespace gamay {
namespace {

constexpr std::string_view kDefaultTenantName = "DefaultTenant";
constexpr int64_t kGroupsMax = 100;
constexpr int64_t kServersMax = 10'000;
// The table's record names the servers of each.
constexpr int64_t kPartitionsMax = 4096;
constexpr std::string_view kMovesLittle = "a rebalance always moves as little as it can";

uint32_t readCount(const ConfigNode& node, int64_t max) {
  return static_cast<uint32_t>(node.integer(0, max, 0));
}

std::string readTenant(const ConfigNode& node) {
  return node.isSet() ? node.text() : std::string(kDefaultTenantName);
}

ServerSelection taggedBy(std::string name, const ConfigNode& tag) {
  if (!tag.isSet()) tag.reject("name the servers' tag, such as DefaultTenant_OFFLINE");
  return {.name = std::move(name), .tag = tag.text(), .tag_key = tag.key()};
}

class Reader {
 public:
  Reader(ConfigNode table, const TableConfig& config) : table_(std::move(table)), config_(config) {}

  PlacementConfig read() && {
    if (config_.type == TableType::kOffline) {
      readOffline();
    } else {
      readRealtime();
    }
    readTiers();
    table_["segmentsConfig"]["minimizeDataMovement"].ignore(kMovesLittle);
    return std::move(placement_);
  }

 private:
  void readOffline() {
    table_["tenants"]["tagOverrideConfig"].ignore("it applies to REALTIME tables");
    placement_.primary = readSelection(ofTenant("OFFLINE"));
    placement_.primary.copies_to_all |= config_.is_dimension_table;
  }

  void readRealtime() {
    const ConfigNode overrides = table_["tenants"]["tagOverrideConfig"];
    const ConfigNode consuming = overrides["realtimeConsuming"];
    const ConfigNode completed = overrides["realtimeCompleted"];
    placement_.primary =
        readSelection(consuming.isSet() ? taggedBy("CONSUMING", consuming) : ofTenant("CONSUMING"));
    if (placement_.primary.copies_to_all) {
      table_["tableType"].reject("only sealed segments can be copied to all servers");
    }
    // A partition is consumed by one server of each group, and is placed when it appears.
    ServerSelection& primary = placement_.primary;
    primary.servers_per_partition = primary.partition_count > 1 ? 1 : 0;
    if (assignmentOf("COMPLETED") ||
        (completed.isSet() && completed.text() != placement_.primary.tag)) {
      placement_.completed = readSelection(completed.isSet() ? taggedBy("COMPLETED", completed)
                                                             : ofTenant("COMPLETED"));
    }
  }

  void readTiers() {
    static constexpr std::array<std::string_view, 2> kStorageTypes = {"pinot_server", "deep_store"};
    for (const ConfigNode& entry : table_["tierConfigs"].items()) {
      const std::string name = entry["name"].text();
      const auto is_named = [&](const Tier& tier) { return tier.servers.name == name; };
      if (std::ranges::count(placement_.selections(), name, &ServerSelection::name) > 0 ||
          std::ranges::any_of(placement_.tiers, is_named)) {
        entry["name"].reject(fmt::format("{} is taken; rename the tier", quoteForMessage(name)));
      }
      const bool is_deep = entry["storageType"] && entry["storageType"].choice(kStorageTypes) == 1;
      if (is_deep) requireRowsMayLeave(entry["storageType"]);
      for (const std::string_view key : {"tierBackend", "tierBackendProperties"}) {
        entry[key].ignore("a server keeps all its segments in one folder");
      }
      Tier tier{.servers = {name}, .stays_in_deep_store = is_deep};
      if (!is_deep || entry["serverTag"].isSet())
        tier.servers = readSelection(taggedBy(name, entry["serverTag"]));
      readSelector(entry, tier);
      placement_.tiers.push_back(std::move(tier));
    }
    // Lists, which have no age, come first, and then the oldest age.
    std::ranges::stable_sort(placement_.tiers, std::greater(), [](const Tier& tier) {
      return tier.age.value_or(std::chrono::milliseconds::max());
    });
  }

  void requireRowsMayLeave(const ConfigNode& storage) const {
    if (config_.is_dimension_table)
      storage.reject("servers need their copies of a dimension table");
  }

  void readSelector(const ConfigNode& entry, Tier& tier) const {
    static constexpr std::array<std::string_view, 2> kSelectors = {"time", "fixed"};
    const ConfigNode age = entry["segmentAge"];
    if (entry["segmentSelectorType"].choice(kSelectors) == 1) {
      for (const ConfigNode& name : entry["segmentList"].items()) tier.segments.insert(name.text());
      age.ignore("a fixed tier takes its segmentList");
      return;
    }
    tier.age = parsePeriod(age.text());
    if (!tier.age) {
      age.reject(
          fmt::format("{} is not a period; write it as 7d or 1d12h", quoteForMessage(age.text())));
    }
    if (config_.time_column.empty()) age.ignore("without a timeColumnName, segments have no age");
    entry["segmentList"].ignore("a time tier takes the segments of its segmentAge");
  }

  ConfigNode assignmentOf(std::string_view name) const {
    return table_["instanceAssignmentConfigMap"][name];
  }

  ServerSelection ofTenant(std::string name) const {
    const ConfigNode tenant = table_["tenants"]["server"];
    return {.name = std::move(name),
            .tag = fmt::format("{}_{}", readTenant(tenant), tableTypeName(config_.type)),
            .tag_key = tenant.key()};
  }

  // Adds what the assignment maps say under the selection's name.
  ServerSelection readSelection(ServerSelection selection) {
    const ConfigNode old = table_["segmentsConfig"]["replicaGroupStrategyConfig"];
    const bool is_primary = placement_.primary.name.empty();
    if (const ConfigNode entry = assignmentOf(selection.name)) {
      selection = taggedBy(selection.name, entry["tagPoolConfig"]["tag"]);
      readPools(entry["tagPoolConfig"], selection);
      readGroups(entry["replicaGroupPartitionConfig"], selection);
      entry["minimizeDataMovement"].ignore(kMovesLittle);
      entry["constraintConfig"].ignore("servers are chosen by tag and pool");
      if (const ConfigNode selector = entry["partitionSelector"];
          selector.text("") != "INSTANCE_REPLICA_GROUP_PARTITION_SELECTOR") {
        selector.ignore("servers are chosen by replicaGroupPartitionConfig");
      }
      if (is_primary) old.ignore("instanceAssignmentConfigMap takes its place");
    } else if (is_primary && old) {
      readOldGroups(old, selection);
    }
    if (is_primary) readStrategy(table_["segmentsConfig"]["segmentAssignmentStrategy"], selection);
    readStrategy(table_["segmentAssignmentConfigMap"][selection.name]["segmentAssignmentStrategy"],
                 selection);
    return selection;
  }

  static void readPools(const ConfigNode& node, ServerSelection& selection) {
    selection.uses_pools = node["poolBased"].flag(false);
    selection.pool_count = readCount(node["numPools"], kServersMax);
    for (const ConfigNode& pool : node["pools"].items()) {
      selection.pools.push_back(static_cast<int32_t>(pool.integer(0, INT32_MAX)));
    }
    if (selection.uses_pools) return;
    if (selection.pool_count > 0) node["numPools"].ignore("poolBased is not set");
    node["pools"].ignore("poolBased is not set");
  }

  void readGroups(const ConfigNode& node, ServerSelection& selection) {
    const auto ignore_count = [&](std::string_view key, std::string_view reason) {
      if (readCount(node[key], kServersMax) > 0) node[key].ignore(reason);
    };
    node["minimizeDataMovement"].ignore(kMovesLittle);
    if (!node["replicaGroupBased"].flag(false)) {
      selection.servers_per_group = readCount(node["numInstances"], kServersMax);
      for (const std::string_view key : {"numReplicaGroups", "numInstancesPerReplicaGroup",
                                         "numPartitions", "numInstancesPerPartition"}) {
        ignore_count(key, "replicaGroupBased is not set");
      }
      node["partitionColumn"].ignore("replicaGroupBased is not set");
      return;
    }
    ignore_count("numInstances", "replica groups take numInstancesPerReplicaGroup");
    selection.group_count = readCount(node["numReplicaGroups"], kGroupsMax);
    if (selection.group_count == 0) selection.group_count = config_.replication;
    if (selection.group_count != config_.replication) {
      table_["segmentsConfig"]["replication"].ignore(
          fmt::format("{} decides how many copies there are", node["numReplicaGroups"].key()));
    }
    selection.servers_per_group = readCount(node["numInstancesPerReplicaGroup"], kServersMax);
    selection.partition_count = std::max(readCount(node["numPartitions"], kPartitionsMax), 1U);
    selection.servers_per_partition = readCount(node["numInstancesPerPartition"], kServersMax);
    readPartitionColumn(node["partitionColumn"]);
  }

  void readOldGroups(const ConfigNode& node, ServerSelection& selection) {
    const uint32_t server_count = readCount(node["numInstancesPerPartition"], kServersMax);
    selection.group_count = config_.replication;
    const PartitionedColumn* partitioned = readPartitionColumn(node["partitionColumn"]);
    if (partitioned == nullptr) {
      // A stream's partitions are known only later, and each takes one server of a group.
      if (config_.type == TableType::kOffline) selection.servers_per_group = server_count;
      return;
    }
    selection.partition_count = static_cast<uint32_t>(
        std::min<int64_t>(partitioned->function.partitionCount(), kPartitionsMax));
    selection.servers_per_partition = server_count;
  }

  const PartitionedColumn* readPartitionColumn(const ConfigNode& node) {
    if (!node.isSet()) return nullptr;
    for (const PartitionedColumn& partitioned : config_.pruning.partitioned_columns) {
      if (partitioned.column.name != node.text()) continue;
      placement_.partition_column = node.text();
      return &partitioned;
    }
    node.ignore("segmentPartitionConfig does not name it, so segments record no partition of it");
    return nullptr;
  }

  void readStrategy(const ConfigNode& node, ServerSelection& selection) const {
    enum class Strategy : uint8_t { kBalanced, kReplicaGroup, kAllServers };
    static constexpr std::array<std::pair<std::string_view, Strategy>, 5> kStrategies = {{
        {"balanced", Strategy::kBalanced},
        {"replicaGroup", Strategy::kReplicaGroup},
        {"allServers", Strategy::kAllServers},
        {"BalanceNumSegmentAssignmentStrategy", Strategy::kBalanced},
        {"ReplicaGroupSegmentAssignmentStrategy", Strategy::kReplicaGroup},
    }};
    if (!node.isSet()) return;
    const Strategy strategy = node.choice(kStrategies);
    if (strategy == Strategy::kAllServers) {
      selection.copies_to_all = true;
    } else if (strategy == Strategy::kReplicaGroup && selection.group_count == 0) {
      selection.group_count = config_.replication;
    } else if (strategy == Strategy::kBalanced && selection.group_count > 0) {
      node.ignore("the table has replica groups, and is balanced within each");
    }
  }

  const ConfigNode table_;
  const TableConfig& config_;
  PlacementConfig placement_;
};

bool readRoutesByReplicaGroup(const ConfigNode& table) {
  static constexpr std::array<std::string_view, 4> kSelectors = {
      "balanced", "replicaGroup", "strictReplicaGroup", "multiStageReplicaGroup"};
  const ConfigNode selector = table["routing"]["instanceSelectorType"];
  return selector.isSet() && selector.choice(kSelectors) != 0;
}

}  // namespace

std::vector<const ServerSelection*> PlacementConfig::selections() const {
  std::vector<const ServerSelection*> all = {&primary};
  if (completed) all.push_back(&*completed);
  for (const Tier& tier : tiers) {
    if (tier.hasOwnServers()) all.push_back(&tier.servers);
  }
  return all;
}

void readPlacementConfig(const ConfigNode& table, TableConfig& config, bool is_stored) {
  config.broker_tenant = kDefaultTenantName;
  const Status read = catchFailure([&] {
    config.broker_tenant = readTenant(table["tenants"]["broker"]);
    config.routes_by_replica_group = readRoutesByReplicaGroup(table);
    config.placement = std::make_shared<const PlacementConfig>(Reader(table, config).read());
  });
  if (!is_stored) failIfError(read);
}

const PlacementConfig& placementOf(const TableConfig& config) {
  static const PlacementConfig kOffline{{"OFFLINE", "DefaultTenant_OFFLINE", "tenants.server"}};
  static const PlacementConfig kRealtime{{"CONSUMING", "DefaultTenant_REALTIME", "tenants.server"}};
  if (config.placement) return *config.placement;
  return config.type == TableType::kOffline ? kOffline : kRealtime;
}

}  // namespace gamay
