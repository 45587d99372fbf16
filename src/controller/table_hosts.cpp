#include "controller/table_hosts.h"

#include <algorithm>

#include "cluster/segment_tier.h"
#include "common/checksum.h"
#include "controller/balancer.h"

namespace gamay {
namespace {

bool isStored(const ServerSelection& selection) {
  return selection.group_count > 0 || selection.servers_per_group > 0 || selection.uses_pools;
}

size_t groupCount(const ServerSelection& selection) { return std::max(selection.group_count, 1U); }

size_t cellCount(const ServerSelection& selection) {
  return selection.servers_per_partition == 0 ? 1 : selection.partition_count;
}

Servers membersOf(const ServerLayout& layout, size_t group) {
  Servers members;
  if (group >= layout.groups.size()) return members;
  for (const ServerLayout::Cell& cell : layout.groups[group]) {
    for (const InstanceId& server : cell) {
      if (!holds(members, server)) members.push_back(server);
    }
  }
  return members;
}

bool isUsable(const ServerLayout& layout, const Hosts& hosts) {
  const auto is_staffed = [&](const ServerLayout::Cell& cell) {
    return !cell.empty() && std::ranges::all_of(cell, [&](const InstanceId& server) {
      return std::ranges::binary_search(hosts.tagged, server);
    });
  };
  return layout.groups.size() == groupCount(*hosts.selection) &&
         std::ranges::all_of(layout.groups, [&](const ServerLayout::Group& group) {
           return group.size() == cellCount(*hosts.selection) &&
                  std::ranges::all_of(group, is_staffed);
         });
}

// Never empty. Without pools, all the servers are one.
std::vector<Servers> splitIntoPools(const ServerSelection& selection, const Servers& servers,
                                    const ServerRoster& roster) {
  std::map<int32_t, Servers> by_number;
  for (const InstanceId& server : servers) {
    if (const auto pool = roster.poolOf(server, selection.tag)) by_number[*pool].push_back(server);
  }
  if (!selection.uses_pools || by_number.empty()) return {servers};
  std::vector<Servers> pools;
  for (auto& [number, members] : by_number) {
    if (selection.pools.empty() || std::ranges::count(selection.pools, number) > 0) {
      pools.push_back(std::move(members));
    }
  }
  if (selection.pool_count > 0 && pools.size() > selection.pool_count) {
    pools.resize(selection.pool_count);
  }
  if (pools.empty()) pools.emplace_back();
  return pools;
}

// Shares a pool out evenly. A group keeps as many of its members as its share allows.
void sharePool(const Servers& pool, std::vector<Servers*> groups, uint32_t members_max) {
  for (Servers* group : groups) {
    std::erase_if(*group, [&](const InstanceId& server) { return !holds(pool, server); });
  }
  std::ranges::stable_sort(groups, std::greater(), &Servers::size);
  const auto share = [&](size_t rank) {
    const size_t even = (pool.size() + groups.size() - 1 - rank) / groups.size();
    return members_max == 0 ? even : std::min<size_t>(even, members_max);
  };
  Servers spare = pool;
  for (size_t rank = 0; rank < groups.size(); ++rank) {
    Servers& group = *groups[rank];
    group.resize(std::min(group.size(), share(rank)));
    std::erase_if(spare, [&](const InstanceId& server) { return holds(group, server); });
  }
  auto next = spare.begin();
  for (size_t rank = 0; rank < groups.size(); ++rank) {
    while (groups[rank]->size() < share(rank)) groups[rank]->push_back(*next++);
  }
}

ServerLayout::Group splitIntoCells(const ServerSelection& selection, const Servers& members,
                                   ServerLayout::Group cells) {
  if (selection.servers_per_partition == 0) return {members};
  const size_t width = std::min<size_t>(selection.servers_per_partition, members.size());
  cells.resize(selection.partition_count);
  std::vector<Copy> copies;
  for (ServerLayout::Cell& cell : cells) {
    std::erase_if(cell, [&](const InstanceId& server) { return !holds(members, server); });
    cell.resize(width);
    for (size_t position = 0; position < width; ++position) copies.push_back({&cell, position});
  }
  DiskBudget unlimited;
  Balancer balancer(members, std::move(copies), unlimited);
  balancer.fillVacancies();
  balancer.level();
  return cells;
}

bool givesEachAPartition(const ServerSelection& selection, size_t server_count) {
  size_t per_group = size_t{selection.partition_count} * selection.servers_per_partition;
  if (selection.servers_per_group > 0) {
    per_group = std::min<size_t>(per_group, selection.servers_per_group);
  }
  return per_group * groupCount(selection) >= server_count;
}

ServerLayout layOut(const Hosts& hosts, const ServerLayout& previous, const ServerRoster& roster,
                    const TableConfig& table) {
  const ServerSelection& selection = *hosts.selection;
  std::vector<Servers> members;
  members.reserve(groupCount(selection));
  for (size_t group = 0; group < groupCount(selection); ++group) {
    members.push_back(membersOf(previous, group));
  }
  // A server that is down keeps its place, but is given none.
  Servers servers = hosts.tagged;
  std::erase_if(servers, [&](const InstanceId& server) {
    return !roster.isOpen(server) &&
           std::ranges::none_of(members, [&](const Servers& each) { return holds(each, server); });
  });
  // So that tables that want only a few servers do not all take the same. Those whose partitions
  // cover all are laid out alike, so that a join finds both sides of a partition on one server.
  const bool may_be_colocated = !table.stream && givesEachAPartition(selection, servers.size());
  if (!servers.empty() && !may_be_colocated) {
    const auto first = static_cast<ptrdiff_t>(checksumOf(table.name) % servers.size());
    std::ranges::rotate(servers, servers.begin() + first);
  }

  const std::vector<Servers> pools = splitIntoPools(selection, servers, roster);
  for (size_t pool = 0; pool < std::min(pools.size(), members.size()); ++pool) {
    std::vector<Servers*> groups;
    for (size_t group = pool; group < members.size(); group += pools.size()) {
      groups.push_back(&members[group]);
    }
    sharePool(pools[pool], std::move(groups), selection.servers_per_group);
  }

  ServerLayout layout{selection.name, previous.groups};
  layout.groups.resize(members.size());
  for (size_t group = 0; group < members.size(); ++group) {
    layout.groups[group] = splitIntoCells(selection, members[group], layout.groups[group]);
  }
  return layout;
}

}  // namespace

Hosts::CellIndex Hosts::cellIndex(size_t copy, uint32_t partition) const {
  const size_t group = copy % layout.groups.size();
  return {group, partition % layout.groups[group].size()};
}

const ServerLayout::Cell& Hosts::cell(CellIndex index) const {
  return layout.groups[index.first][index.second];
}

TableHosts::TableHosts(const TableConfig& config, std::span<const ServerLayout> stored,
                       const ServerRoster& roster, bool reassigns)
    : config_(config), placement_(placementOf(config)) {
  for (const ServerSelection* selection : placement_.selections()) {
    Hosts hosts{.selection = selection, .tagged = roster.tagged(selection->tag)};
    const auto previous = std::ranges::find(stored, selection->name, &ServerLayout::name);
    if (!isStored(*selection)) {
      hosts.layout = {selection->name, {ServerLayout::Group{hosts.tagged}}};
    } else if (previous == stored.end()) {
      hosts.layout = layOut(hosts, {}, roster, config);
    } else {
      const bool is_kept = !reassigns && isUsable(*previous, hosts);
      hosts.layout = is_kept ? *previous : layOut(hosts, *previous, roster, config);
    }

    if (selection->group_count > 0) {
      hosts.copy_count = selection->group_count;
    } else if (selection->copies_to_all) {
      hosts.copy_count = std::max<size_t>(hosts.cell({0, 0}).size(), 1);
    } else {
      hosts.copy_count = config.replication;
    }
    hosts_.push_back(std::move(hosts));
  }
}

const Hosts& TableHosts::of(const SegmentRecord& segment, WallTime now) const {
  if (!segment.file) return primary();
  if (const Tier* tier = findTier(placement_, segment, now);
      tier != nullptr && tier->hasOwnServers()) {
    return *std::ranges::find(hosts_, &tier->servers, &Hosts::selection);
  }
  return placement_.completed ? hosts_[1] : primary();
}

std::optional<int32_t> TableHosts::partitionOf(const SegmentRecord& segment) const {
  if (segment.stream) return segment.stream->partition;
  if (!segment.file) return std::nullopt;
  const bool has_one_choice = config_.pruning.partitioned_columns.size() == 1;
  for (const SeenPartitions& seen : segment.file->partitions) {
    if ((has_one_choice || seen.column == placement_.partition_column) &&
        seen.partitions.size() == 1) {
      return seen.partitions.front();
    }
  }
  return std::nullopt;
}

uint32_t TableHosts::cellNumberOf(const SegmentRecord& segment) const {
  const std::optional<int32_t> partition = partitionOf(segment);
  return partition ? static_cast<uint32_t>(*partition)
                   : static_cast<uint32_t>(checksumOf(segment.name));
}

std::vector<ServerLayout> TableHosts::layoutsToStore() const {
  std::vector<ServerLayout> layouts;
  for (const Hosts& hosts : hosts_) {
    if (isStored(*hosts.selection)) layouts.push_back(hosts.layout);
  }
  return layouts;
}

}  // namespace gamay
