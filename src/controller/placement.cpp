#include "controller/placement.h"

#include <algorithm>
#include <tuple>

#include "controller/table_hosts.h"
#include "controller/upsert_limits.h"

namespace gamay {
namespace {

using Loads = std::map<InstanceId, size_t>;

bool hasOpenServer(const Servers& servers, const ServerRoster& roster) {
  return std::ranges::any_of(servers, [&](const InstanceId& id) { return roster.isOpen(id); });
}

// A server that is down is a last resort: its copy is made when it returns.
Servers chooseServers(const Hosts& hosts, uint32_t cell_number, const ServerRoster& roster,
                      Loads& loads) {
  const auto rank = [&](const InstanceId& server) {
    return std::tuple(!roster.isOpen(server), loads[server], roster.segmentCount(server));
  };
  if (!hasOpenServer(hosts.tagged, roster)) {
    fail(ErrorCode::kUnavailable, "no server is running that has the tag {} and takes segments",
         hosts.selection->tag);
  }
  Servers chosen;
  for (size_t copy = 0; copy < hosts.copy_count; ++copy) {
    Servers candidates = hosts.cell(hosts.cellIndex(copy, cell_number));
    std::erase_if(candidates, [&](const InstanceId& server) {
      return !roster.isEnabled(server) || holds(chosen, server);
    });
    if (!candidates.empty()) chosen.push_back(std::ranges::min(candidates, {}, rank));
  }
  // Better in the wrong place than refused. A rebalance puts it right.
  if (!hasOpenServer(chosen, roster)) {
    chosen.resize(std::max<size_t>(chosen.size(), 1));
    chosen.front() = std::ranges::min(hosts.tagged, {}, rank);
  }
  for (const InstanceId& server : chosen) ++loads[server];
  return chosen;
}

// Those that consume the partition, less any that it is leaving.
Servers consumersOf(const TableState& table, std::optional<int32_t> partition, size_t count_max) {
  for (const auto& [name, segment] : table.unsealed) {
    if (segment->record.stream->partition != partition) continue;
    Servers servers = segment->record.servers;
    servers.resize(std::min(servers.size(), count_max));
    return servers;
  }
  return {};
}

bool hasRole(const ClusterState& state, Role role, std::string_view tag = "") {
  return std::ranges::any_of(state.nodes, [&](const auto& node) {
    const NodeRecord& record = node.second->record;
    return record.role == role && (tag.empty() || record.hasTag(tag));
  });
}

void checkHasServers(const Hosts& hosts, const ServerRoster& roster) {
  const ServerSelection& selection = *hosts.selection;
  if (hosts.tagged.empty()) {
    fail(ErrorCode::kInvalidArgument,
         "{}: no server has the tag {}; give it to one with PUT /instances/ID/updateTags",
         selection.tag_key, selection.tag);
  }
  const auto is_in_a_wanted_pool = [&](const InstanceId& server) {
    const std::optional<int32_t> pool = roster.poolOf(server, selection.tag);
    return pool && (selection.pools.empty() || std::ranges::count(selection.pools, *pool) > 0);
  };
  if (selection.uses_pools && std::ranges::none_of(hosts.tagged, is_in_a_wanted_pool)) {
    fail(ErrorCode::kInvalidArgument,
         "{}: no server is in a wanted pool of {}; set its pools with PUT /instances/ID",
         selection.tag_key, selection.tag);
  }
}

}  // namespace

void checkPlaceable(const ClusterState& state, TableConfig& config) {
  const std::string broker_tag = config.broker_tenant + "_BROKER";
  // Nodes start in any order, and those yet to come are in the default tenant.
  const bool awaits_brokers =
      config.broker_tenant == kDefaultTenant && !hasRole(state, Role::kBroker);
  if (!awaits_brokers && !hasRole(state, Role::kBroker, broker_tag)) {
    fail(ErrorCode::kInvalidArgument,
         "tenants.broker: no broker has the tag {}; give it to one with PUT "
         "/instances/ID/updateTags",
         broker_tag);
  }
  const ServerRoster roster(state);
  const TableHosts table_hosts(config, {}, roster);
  for (const Hosts& hosts : table_hosts.all()) {
    const std::string& tag = hosts.selection->tag;
    if (tag.starts_with(kDefaultTenant) && !hasRole(state, Role::kServer)) continue;
    checkHasServers(hosts, roster);
    if (hosts.tagged.size() >= hosts.copy_count) continue;
    config.ignored.push_back(
        {"/segmentsConfig/replication", fmt::format("\"{}\"", config.replication),
         fmt::format(
             "only {} of {} copies fit the servers with the tag {}; add more, and rebalance",
             hosts.tagged.size(), hosts.copy_count, tag)});
  }
}

void placeTable(const ClusterState& state, const TableConfig& config, TableRecord& record) {
  const ServerRoster roster(state);
  const TableHosts hosts(config, {}, roster);
  record.layouts = hosts.layoutsToStore();
  if (!config.stream) return;
  Loads none;
  const Servers servers = chooseServers(hosts.primary(), 0, roster, none);
  record.stream_server =
      *std::ranges::find_if(servers, [&](const InstanceId& id) { return roster.isOpen(id); });
}

std::vector<InstanceId> placeSegment(const ClusterState& state, const TableState& table,
                                     const SegmentRecord& segment) {
  checkTakesSegments(*table.definition);
  const ServerRoster roster(state);
  const TableHosts table_hosts(table.definition->config, table.definition->layouts, roster);
  const Hosts* hosts =
      &table_hosts.of(segment, WallTime(std::chrono::milliseconds(segment.created_ms)));
  // It moves to its tier once that has a server again.
  if (!hasOpenServer(hosts->tagged, roster)) hosts = &table_hosts.primary();
  if (hosts == &table_hosts.primary()) {
    Servers consumers = consumersOf(table, table_hosts.partitionOf(segment), hosts->copy_count);
    if (hasOpenServer(consumers, roster)) return consumers;
  }
  Loads loads = table.assigned_counts;
  return chooseServers(*hosts, table_hosts.cellNumberOf(segment), roster, loads);
}

void placeNewPartitions(const ClusterState& state, const TableState& table,
                        std::span<SegmentWrite> writes) {
  const auto opens_partition = [](const SegmentWrite& write) {
    return !write.replaced && write.record.stream->sequence == 0;
  };
  if (std::ranges::none_of(writes, opens_partition)) return;
  const ServerRoster roster(state);
  const TableHosts hosts(table.definition->config, table.definition->layouts, roster);
  Loads loads;
  for (const auto& [partition, chain] : table.unsealedPartitions()) {
    for (const InstanceId& server : chain.back()->record.servers) ++loads[server];
  }
  for (SegmentWrite& write : writes) {
    if (!opens_partition(write)) continue;
    write.record.servers =
        chooseServers(hosts.primary(), hosts.cellNumberOf(write.record), roster, loads);
  }
}

}  // namespace gamay
