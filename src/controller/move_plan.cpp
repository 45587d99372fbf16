#include "controller/move_plan.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "controller/balancer.h"
#include "controller/table_hosts.h"

namespace gamay {
namespace {

// A replica has no record for a segment that it is a moment from reaching.
const ReplicaRecord* latestReplica(const InstanceId& server, const SegmentChain& segments) {
  for (size_t i = segments.size(); i-- > 0;) {
    const auto found = segments[i]->replicas.find(server);
    if (found != segments[i]->replicas.end()) return &found->second;
  }
  return nullptr;
}

// Rows in memory count here, even if their stream is down or their file has yet to replace them.
bool isLoading(const InstanceId& server, const SegmentChain& segments) {
  const ReplicaRecord* replica = latestReplica(server, segments);
  return replica == nullptr || replica->state == ReplicaState::kError || replica->is_catching_up;
}

// What moves as one. While it is planned, an empty id in its target is a vacancy.
struct Piece : Move {
  const Hosts* hosts = nullptr;
  uint32_t cell_number = 0;
  uint64_t bytes = 0;
  bool is_rebalanced = false;
};

class Planner {
 public:
  // With no `rebalance`, for upkeep.
  Planner(const ClusterState& state, const TableState& table, const RebalanceOptions* rebalance,
          const MoveConditions& conditions)
      : rebalance_(rebalance),
        conditions_(conditions),
        keeps_partitions_whole_(table.definition->config.upsert != nullptr),
        roster_(state, conditions.lost_servers),
        hosts_(table.definition->config, table.definition->layouts, roster_,
               rebalance != nullptr && rebalance->reassigns_servers) {
    measureDisks();
    gatherPieces(table);
  }

  MovePlan plan() && {
    // A partition is placed by the size of all of it, but each of its segments then pays its way.
    DiskBudget trial = disks_;
    spread(partitions_, trial);
    disks_.refused = trial.refused;
    for (auto& [piece, partition] : followers_) {
      if (!keeps_partitions_whole_) follow(piece, partitions_[partition].target);
    }
    spread(singles_, disks_);

    for (Piece& piece : partitions_) finish(piece);
    for (auto& [piece, partition] : followers_) {
      if (keeps_partitions_whole_) {
        piece.target = partitions_[partition].target;
        piece.consumers = partitions_[partition].current();
      }
      finish(piece);
    }
    for (Piece& piece : singles_) finish(piece);
    if (!disks_.refused.empty() && (rebalance_ != nullptr || !plan_.shortfall.empty())) {
      plan_.shortfall =
          fmt::format("too little disk is free on {}", fmt::join(disks_.refused, ", "));
    }
    noteAbsentServers();
    plan_.layouts = hosts_.layoutsToStore();
    return std::move(plan_);
  }

 private:
  void measureDisks() {
    const double use_max = (rebalance_ != nullptr ? *rebalance_ : RebalanceOptions()).disk_use_max;
    for (const auto& [server, disk] : conditions_.disks) {
      const auto reserve =
          static_cast<uint64_t>(static_cast<double>(disk.total_bytes) * (1 - use_max));
      disks_.room_bytes[server] = disk.free_bytes - std::min(disk.free_bytes, reserve);
    }
  }

  void gatherPieces(const TableState& table) {
    std::map<int32_t, size_t> partition_indexes;
    for (auto& [partition, chain] : table.unsealedPartitions()) {
      partition_indexes[partition] = partitions_.size();
      partitions_.push_back(pieceOf(std::move(chain)));
    }
    for (const auto& [name, segment] : table.segments) {
      if (segment->record.phase != SegmentPhase::kDurable) continue;
      Piece piece = pieceOf({segment.get()});
      const auto partition =
          partition_indexes.find(hosts_.partitionOf(segment->record).value_or(-1));
      if (piece.hosts == &hosts_.primary() && partition != partition_indexes.end()) {
        partitions_[partition->second].bytes += piece.bytes;
        followers_.emplace_back(std::move(piece), partition->second);
      } else {
        singles_.push_back(std::move(piece));
      }
    }
  }

  Piece pieceOf(SegmentChain segments) {
    const SegmentRecord& record = segments.back()->record;
    Piece piece{{std::move(segments)},
                &hosts_.of(record, conditions_.now),
                hosts_.cellNumberOf(record),
                record.file ? record.file->size_bytes : 0,
                rebalance_ != nullptr && (record.file || rebalance_->includes_consuming)};
    for (const InstanceId& server : record.servers) {
      if (!isLoading(server, piece.segments) || !roster_.isOpen(server)) continue;
      ++plan_.loading_counts[server];
      disks_.spend(server, piece.bytes);
    }
    keepWhatMayStay(piece);
    return piece;
  }

  void keepWhatMayStay(Piece& piece) const {
    const Hosts& hosts = *piece.hosts;
    const Servers& current = piece.current();
    const bool may_be_anywhere = !piece.is_rebalanced && &hosts == &hosts_.primary();
    const auto keep = [&](const InstanceId& server, size_t copy) {
      if (!piece.target[copy].empty() || holds(piece.target, server)) return;
      if (may_be_anywhere ? !roster_.isLeaving(server)
                          : holds(hosts.cell(hosts.cellIndex(copy, piece.cell_number)), server)) {
        piece.target[copy] = server;
      }
    };
    // Upkeep makes a segment's missing copies only if it must move that segment anyway.
    piece.target.resize(piece.is_rebalanced ? hosts.copy_count
                                            : std::min(hosts.copy_count, current.size()));
    for (size_t copy = 0; copy < std::min(piece.target.size(), current.size()); ++copy) {
      keep(current[copy], copy);
    }
    for (size_t copy = 0; copy < piece.target.size(); ++copy) {
      for (const InstanceId& server : current) keep(server, copy);
    }
    if (holds(piece.target, "")) piece.target.resize(hosts.copy_count);
  }

  bool canReceive(const InstanceId& server) const {
    return roster_.isOpen(server) && conditions_.disks.contains(server);
  }

  Servers receiversAmong(Servers servers) const {
    std::erase_if(servers, [&](const InstanceId& server) { return !canReceive(server); });
    std::ranges::stable_sort(servers, {},
                             [&](const InstanceId& id) { return roster_.segmentCount(id); });
    return servers;
  }

  void spread(std::vector<Piece>& pieces, DiskBudget& disks) const {
    // All the hosts are in one array, so the order of these keys is the same in every run.
    std::map<std::pair<const Hosts*, Hosts::CellIndex>, std::vector<Copy>> by_cell;
    for (Piece& piece : pieces) {
      for (size_t copy = 0; copy < piece.target.size(); ++copy) {
        by_cell[{piece.hosts, piece.hosts->cellIndex(copy, piece.cell_number)}].push_back(
            {&piece.target, copy, piece.bytes});
      }
    }
    for (auto& [place, copies] : by_cell) {
      Balancer balancer(receiversAmong(place.first->cell(place.second)), std::move(copies), disks);
      balancer.fillVacancies();
      if (pieces.front().is_rebalanced) balancer.level();
    }
    for (Piece& piece : pieces) fillFromAnywhere(piece, disks);
  }

  // A durable segment goes where its partition is consumed.
  void follow(Piece& piece, const Servers& consumers) {
    const auto take = [&](const InstanceId& server, size_t copy) {
      if (server.empty() || roster_.isLeaving(server) || holds(piece.target, server)) return;
      if (!holds(piece.current(), server)) {
        if (!canReceive(server) || !disks_.admits(server, piece.bytes)) return;
        disks_.spend(server, piece.bytes);
      }
      piece.target[copy] = server;
    };
    if (piece.is_rebalanced) std::ranges::fill(piece.target, InstanceId());
    for (size_t copy = 0; copy < std::min(piece.target.size(), consumers.size()); ++copy) {
      if (piece.target[copy].empty()) take(consumers[copy], copy);
    }
    fillFromAnywhere(piece, disks_);
  }

  // A copy in the wrong replica group is better than one on a server that is going.
  void fillFromAnywhere(Piece& piece, DiskBudget& disks) const {
    const auto is_leaving = [&](const InstanceId& server) { return roster_.isLeaving(server); };
    if (piece.is_rebalanced || !holds(piece.target, "") ||
        std::ranges::none_of(piece.current(), is_leaving)) {
      return;
    }
    std::vector<Copy> copies;
    copies.reserve(piece.target.size());
    for (size_t copy = 0; copy < piece.target.size(); ++copy) {
      copies.push_back({&piece.target, copy, piece.bytes});
    }
    Balancer(receiversAmong(piece.hosts->tagged), std::move(copies), disks).fillVacancies();
  }

  // No copy is given up for want of a better place.
  void finish(Piece& piece) {
    if (holds(piece.target, "")) {
      const ServerSelection& selection = *piece.hosts->selection;
      if (plan_.shortfall.empty()) {
        plan_.shortfall =
            fmt::format("too few servers with the tag {} can take {} copies of {}", selection.tag,
                        piece.target.size(), piece.segments.back()->record.name);
      }
      Servers spare = piece.current();
      std::erase_if(spare, [&](const InstanceId& server) { return holds(piece.target, server); });
      std::ranges::stable_partition(spare, [&](const InstanceId& id) { return roster_.isUp(id); });
      auto next = spare.begin();
      for (InstanceId& server : piece.target) {
        if (server.empty() && next != spare.end()) server = *next++;
      }
      std::erase(piece.target, InstanceId());
    }
    if (piece.target != piece.current()) plan_.moves.push_back(static_cast<const Move&>(piece));
  }

  void noteAbsentServers() {
    for (const Hosts& hosts : hosts_.all()) {
      for (const InstanceId& server : hosts.tagged) {
        if (roster_.isEnabled(server) && !canReceive(server)) plan_.absent_servers.insert(server);
      }
    }
  }

  const RebalanceOptions* const rebalance_;
  const MoveConditions& conditions_;
  const bool keeps_partitions_whole_;
  const ServerRoster roster_;
  const TableHosts hosts_;
  DiskBudget disks_;

  std::vector<Piece> partitions_;                    // What is not durable of each.
  std::vector<std::pair<Piece, size_t>> followers_;  // With their places in `partitions_`.
  std::vector<Piece> singles_;
  MovePlan plan_;
};

}  // namespace

MoveCounts MovePlan::counts() const {
  MoveCounts counts;
  for (const Move& move : moves) {
    const auto kept = static_cast<size_t>(std::ranges::count_if(
        move.target, [&](const InstanceId& server) { return holds(move.current(), server); }));
    counts.additions += (move.target.size() - kept) * move.segments.size();
    counts.removals += (move.current().size() - kept) * move.segments.size();
  }
  return counts;
}

MovePlan planRebalance(const ClusterState& state, const TableState& table,
                       const RebalanceOptions& options, const MoveConditions& conditions) {
  return Planner(state, table, &options, conditions).plan();
}

MovePlan planUpkeep(const ClusterState& state, const TableState& table,
                    const MoveConditions& conditions) {
  return Planner(state, table, nullptr, conditions).plan();
}

bool serves(const InstanceId& server, const SegmentChain& segments) {
  const ReplicaRecord* replica = latestReplica(server, segments);
  if (replica == nullptr) return false;
  if (const std::optional<SegmentFile>& file = segments.back()->record.file) {
    return replica->state == ReplicaState::kOnline && replica->file == file->name;
  }
  return replica->state == ReplicaState::kConsuming;
}

}  // namespace gamay
