// Turns a table's placement config into servers: which may hold each copy of each of its segments.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "controller/server_roster.h"
#include "table/placement_config.h"

namespace gamay {

// The servers of one selection.
struct Hosts {
  const ServerSelection* selection = nullptr;
  size_t copy_count = 0;  // That each segment should have.
  std::vector<InstanceId> tagged;
  ServerLayout layout;  // A cell is empty where there are too few servers.

  // The group and the partition of the cell that holds a copy.
  using CellIndex = std::pair<size_t, size_t>;
  CellIndex cellIndex(size_t copy, uint32_t partition) const;
  const ServerLayout::Cell& cell(CellIndex index) const;
};

// `config` must outlive it. It takes no pass over the table's segments.
class TableHosts {
 public:
  // Each of the `stored` layouts is kept for as long as it is usable, unless `reassigns`. A new one
  // differs from it as little as it can.
  TableHosts(const TableConfig& config, std::span<const ServerLayout> stored,
             const ServerRoster& roster, bool reassigns = false);

  std::span<const Hosts> all() const { return hosts_; }
  const Hosts& primary() const { return hosts_.front(); }
  // Those of its tier, if it has one by `now`.
  const Hosts& of(const SegmentRecord& segment, WallTime now) const;
  // That of its stream, or the only one that its file holds.
  std::optional<int32_t> partitionOf(const SegmentRecord& segment) const;
  // The same, or else a number that stays with the segment.
  uint32_t cellNumberOf(const SegmentRecord& segment) const;

  // Those that could not be worked out again from the tags alone.
  std::vector<ServerLayout> layoutsToStore() const;

 private:
  const TableConfig& config_;
  const PlacementConfig& placement_;
  std::vector<Hosts> hosts_;  // As PlacementConfig::selections() orders them.
};

}  // namespace gamay
