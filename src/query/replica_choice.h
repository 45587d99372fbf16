// Chooses, for each part of a scan, one of the servers that can answer for it.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

namespace gamay {

// Numbers the parts of a table's route (query/table_route.h).
using LotId = uint32_t;

struct Replica {
  uint32_t server = 0;
  uint32_t group = 0;           // Its place in the segment's assignment.
  bool is_last_resort = false;  // It may lack a tail's latest rows, or have nothing cached.

  friend auto operator<=>(const Replica&, const Replica&) = default;
};

// From best to worst.
enum class Standing : uint8_t {
  kAnswering,
  kDoubted,  // It was silent when last asked, but that is a while ago.
  kSilent,
  kAbsent,  // It is not running, or is disabled.
};

struct ServerLoad {
  Standing standing = Standing::kAbsent;
  double slowness = 1;  // How long a call on it should take, compared with one on another.
};

struct Demand {
  LotId lot = 0;
  uint64_t work = 0;  // In rows.
  std::span<const Replica> replicas;
  std::span<const uint32_t> barred_servers;
};

struct ChoiceRules {
  Standing worst_standing = Standing::kSilent;
  bool allows_last_resort = true;
  bool keeps_to_one_group = false;
};

// What one server is asked for.
struct Share {
  uint32_t server = 0;
  std::vector<LotId> lots;
  uint64_t work = 0;
};

struct Choice {
  std::vector<Share> shares;
  std::vector<LotId> unplaced;  // The rules allow none of their replicas.
};

// A lot goes to its best-standing replica, and among those to the one that should finish first.
// Each further server counts as a cost, so a small scan touches few and a large one uses them all.
Choice chooseReplicas(std::vector<Demand> demands, std::span<const ServerLoad> servers,
                      const ChoiceRules& rules);

}  // namespace gamay
