#include "query/replica_map.h"

#include <algorithm>
#include <tuple>

namespace gamay {

void Piece::merge(const Piece& other) {
  work += other.work;
  keepOnly(other.replicas);
}

void Piece::keepOnly(std::span<const Replica> allowed) {
  std::erase_if(replicas, [&](const Replica& replica) {
    return std::ranges::count(allowed, replica.server, &Replica::server) == 0;
  });
}

std::optional<Piece> mergePieces(std::span<const Piece> pieces) {
  if (pieces.empty()) return std::nullopt;
  Piece all = pieces.front();
  for (const Piece& piece : pieces.subspan(1)) all.merge(piece);
  return all;
}

void ReplicaMap::leaveOutSilent() {
  worst_standing_ = Standing::kDoubted;
  replicas_.clear();
}

uint32_t ReplicaMap::numberOf(const InstanceId& server) {
  const auto number = static_cast<uint32_t>(std::ranges::find(servers_, server) - servers_.begin());
  if (number == servers_.size()) {
    servers_.push_back(server);
    loads_.push_back(picker_.loadOf(server, std::chrono::steady_clock::now()));
  }
  return number;
}

const std::vector<Replica>& ReplicaMap::replicasOf(const TableRoute& table, LotId lot) {
  const auto [entry, is_new] = replicas_.try_emplace({&table, lot});
  std::vector<Replica>& best = entry->second;
  if (!is_new) return best;
  keeps_to_one_group_ |= table.definition().config.routes_by_replica_group;
  const auto rank = [&](const Replica& replica) {
    return std::tuple(loads_[replica.server].standing, doubted_.contains(servers_[replica.server]),
                      replica.is_last_resort);
  };
  for (Replica replica : table.replicasOf(lot)) {
    replica.server = numberOf(table.servers()[replica.server]);
    if (loads_[replica.server].standing > worst_standing_) continue;
    if (!best.empty() && rank(replica) < rank(best.front())) best.clear();
    if (best.empty() || rank(replica) == rank(best.front())) best.push_back(replica);
  }
  return best;
}

std::vector<uint32_t> ReplicaMap::place(std::span<const Piece> pieces) const {
  std::vector<uint32_t> servers(pieces.size());
  const std::optional<Piece> all = mergePieces(pieces);
  if (all && !all->replicas.empty() && all->work < kSharedWorkMin) {
    const auto slowness = [&](const Replica& replica) { return loads_[replica.server].slowness; };
    std::ranges::fill(servers, std::ranges::min(all->replicas, {}, slowness).server);
    return servers;
  }
  std::vector<Demand> demands;
  demands.reserve(pieces.size());
  for (LotId i = 0; i < pieces.size(); ++i)
    demands.push_back({i, pieces[i].work, pieces[i].replicas});
  const Choice choice =
      chooseReplicas(std::move(demands), loads_, {.keeps_to_one_group = keeps_to_one_group_});
  for (const Share& share : choice.shares) {
    for (const LotId piece : share.lots) servers[piece] = share.server;
  }
  return servers;
}

}  // namespace gamay
