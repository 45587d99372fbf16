// The replicas of several tables' rows, with one numbering of their servers.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "query/server_picker.h"

namespace gamay {

// Rows that go whole to one server.
struct Piece {
  uint64_t work = 0;
  std::vector<Replica> replicas;

  // These leave it the servers that both have.
  void merge(const Piece& other);
  void keepOnly(std::span<const Replica> allowed);
};

// For one attempt at a query, on one thread. It looks at each server once, so what the planner is
// told of the tables still holds when the plan is routed. Its arguments must outlive it.
class ReplicaMap {
 public:
  // Less work than this, in rows, stays on one server if one has all of it.
  static constexpr uint64_t kSharedWorkMin = 1'000'000;

  // `doubted` servers come after the other replicas of their standing.
  ReplicaMap(const ServerPicker& picker, Standing worst_standing,
             const std::set<InstanceId>& doubted)
      : picker_(picker), worst_standing_(worst_standing), doubted_(doubted) {}

  const ServerPicker& picker() const { return picker_; }
  const InstanceId& idOf(uint32_t server) const { return servers_[server]; }

  // From now on, the rows of silent servers count as unavailable.
  void leaveOutSilent();

  // Those that tie for the best standing. Empty if the lot is unavailable.
  const std::vector<Replica>& replicasOf(const TableRoute& table, LotId lot);

  // A server for each piece. Each must have a replica.
  std::vector<uint32_t> place(std::span<const Piece> pieces) const;

 private:
  uint32_t numberOf(const InstanceId& server);

  const ServerPicker picker_;
  Standing worst_standing_;
  const std::set<InstanceId>& doubted_;
  std::vector<InstanceId> servers_;
  std::vector<ServerLoad> loads_;
  std::map<std::pair<const TableRoute*, LotId>, std::vector<Replica>> replicas_;
  bool keeps_to_one_group_ = false;
};

// All of them as one piece. Empty if there are none.
std::optional<Piece> mergePieces(std::span<const Piece> pieces);

}  // namespace gamay
