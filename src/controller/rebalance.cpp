#include "controller/rebalance.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "cluster/metadata_paths.h"
#include "controller/definitions.h"
#include "controller/server_roster.h"

namespace gamay {
namespace {

// A step takes no further move once it has either. A commit has room for several times as much.
constexpr size_t kStepWritesMax = 500;
constexpr size_t kStepBytesMax = 100'000;
constexpr size_t kEndedRebalancesMax = 100;
// Nobody asked for these moves, so no segment is to have fewer replicas because of them.
constexpr RebalanceOptions kUpkeepOptions{.serving_replicas_min = INT32_MAX};

// Decides how far each move may go now.
class Mover {
 public:
  Mover(const ServerRoster& roster, const MovePlan& plan, const RebalanceOptions& options)
      : roster_(roster), options_(options), loading_counts_(plan.loading_counts) {}

  Servers nextServers(const Move& move) {
    Servers added = move.target;
    std::erase_if(added, [&](const InstanceId& server) { return holds(move.current(), server); });
    for (const InstanceId& server : added) {
      // A consumer that lacks it counts as loading, and would wait for ever.
      if (holds(move.consumers, server)) continue;
      if (loading_counts_[server] >= options_.loading_per_server_max) return move.current();
    }
    for (const InstanceId& server : added) ++loading_counts_[server];

    const auto is_awaited = [&](const InstanceId& server) {
      return roster_.isUp(server) && !isServing(move, server);
    };
    const bool may_drop = options_.drops_first || std::ranges::none_of(move.target, is_awaited);
    Servers next = move.target;
    for (const InstanceId& server : move.current()) {
      if (!holds(next, server)) next.push_back(server);
    }
    while (may_drop && next.size() > move.target.size() && !holds(move.consumers, next.back())) {
      const auto others_serving = std::count_if(
          next.begin(), next.end() - 1, [&](const InstanceId& id) { return isServing(move, id); });
      // One that is down and is to go anyway adds nothing, however few the others are.
      const bool is_gone = !roster_.isUp(next.back()) && roster_.isLeaving(next.back());
      if (others_serving < (is_gone ? std::min<int64_t>(servingMin(move), 1) : servingMin(move))) {
        break;
      }
      next.pop_back();
    }
    return next;
  }

 private:
  // A server that is not assigned the segment may still have a record of it, from when it was.
  bool isServing(const Move& move, const InstanceId& server) const {
    return roster_.isUp(server) && holds(move.current(), server) && serves(server, move.segments);
  }

  int64_t servingMin(const Move& move) const {
    const int64_t asked = options_.serving_replicas_min;
    if (asked == 0 && options_.drops_first) return 0;
    const auto copy_count = static_cast<int64_t>(move.target.size());
    return std::max<int64_t>(std::min(asked < 0 ? copy_count + asked : asked, copy_count), 1);
  }

  const ServerRoster& roster_;
  const RebalanceOptions& options_;
  std::map<InstanceId, size_t> loading_counts_;
};

MoveStep takeStep(const ServerRoster& roster, const TableState& table, const MovePlan& plan,
                  const RebalanceOptions& options) {
  MoveStep step{.has_moves_left = !plan.moves.empty(), .shortfall = plan.shortfall};
  if (plan.layouts != table.definition->layouts) step.layouts = plan.layouts;
  Mover mover(roster, plan, options);
  size_t bytes = 0;
  for (const Move& move : plan.moves) {
    const Servers next = mover.nextServers(move);
    if (next == move.current()) continue;
    for (const SegmentState* segment : move.segments) {
      step.writes.push_back({segment->record, segment->version});
      step.writes.back().record.servers = next;
      bytes += encodeRecord(step.writes.back().record).size();
    }
    if (step.writes.size() >= kStepWritesMax || bytes >= kStepBytesMax) break;
  }
  return step;
}

// Empty if nothing is left to wait for.
std::string describeWait(const MovePlan& plan) {
  if (!plan.loading_counts.empty()) {
    const auto& [server, count] = *plan.loading_counts.begin();
    return fmt::format("waiting for {} to load {} segments", server, count);
  }
  if (!plan.absent_servers.empty()) {
    return fmt::format("waiting for {} to return, or be drained", *plan.absent_servers.begin());
  }
  if (plan.moves.empty()) return "";
  return fmt::format("waiting for {} to have enough serving replicas",
                     plan.moves.front().segments.back()->record.name);
}

RebalanceRecord ended(RebalanceRecord record, RebalanceState state, std::string message,
                      WallTime now) {
  record.state = state;
  record.message = std::move(message);
  record.changed_ms = now.time_since_epoch().count();
  return record;
}

RebalanceRecord withProgress(RebalanceRecord record, const MovePlan& plan, bool has_moved,
                             WallTime now) {
  const int64_t now_ms = now.time_since_epoch().count();
  MoveCounts remaining = plan.counts();
  for (const auto& [server, count] : plan.loading_counts) remaining.additions += count;
  if (has_moved || remaining.additions < record.remaining.additions) record.changed_ms = now_ms;
  record.remaining = remaining;
  record.total = {std::max(record.total.additions, remaining.additions),
                  std::max(record.total.removals, remaining.removals)};
  record.message = has_moved ? "moving segments" : describeWait(plan);

  if (record.message.empty()) {
    return plan.shortfall.empty() ? ended(record, RebalanceState::kDone, "finished", now)
                                  : ended(record, RebalanceState::kFailed, plan.shortfall, now);
  }
  if (now_ms - record.changed_ms < record.options.stall_timeout_ms) return record;
  return ended(record, RebalanceState::kFailed, "gave up " + record.message, now);
}

void replace(const StoredRebalance& stored, Transaction& transaction,
             const RebalanceRecord& record) {
  transaction.set(paths::child(paths::kRebalances, record.id), encodeRecord(record),
                  stored.version);
}

void forgetOldest(const ClusterState& state, Transaction& transaction) {
  std::vector<const StoredRebalance*> over;
  for (const auto& [id, stored] : state.rebalances) {
    if (stored->record.state != RebalanceState::kInProgress) over.push_back(stored.get());
  }
  std::ranges::stable_sort(over, std::greater(),
                           [](const StoredRebalance* each) { return each->record.changed_ms; });
  for (size_t i = kEndedRebalancesMax; i < over.size(); ++i) {
    transaction.remove(paths::child(paths::kRebalances, over[i]->record.id), over[i]->version);
  }
}

}  // namespace

MoveStep onMoveTick(const ClusterState& state, const TableState& table,
                    const MoveConditions& conditions) {
  const ServerRoster roster(state, conditions.lost_servers);
  const StoredRebalance* running = findRunningRebalance(state, table.definition->id);
  if (running == nullptr) {
    return takeStep(roster, table, planUpkeep(state, table, conditions), kUpkeepOptions);
  }
  const RebalanceRecord& before = running->record;
  const MovePlan plan = planRebalance(state, table, before.options, conditions);
  MoveStep step = takeStep(roster, table, plan, before.options);
  RebalanceRecord after = withProgress(before, plan, !step.writes.empty(), conditions.now);
  if (after != before) step.rebalance = std::move(after);
  return step;
}

void applyMoveStep(const ClusterState& state, const TableState& table, Transaction& transaction,
                   const MoveStep& step) {
  for (const SegmentWrite& write : step.writes) {
    transaction.putSegment(table.definition->id, write.record, write.replaced);
  }
  if (step.layouts) setLayouts(*table.definition, transaction, *step.layouts);
  if (step.rebalance)
    replace(*state.rebalances.at(step.rebalance->id), transaction, *step.rebalance);
}

const StoredRebalance* findRunningRebalance(const ClusterState& state, TableId table) {
  for (const auto& [id, stored] : state.rebalances) {
    const RebalanceRecord& record = stored->record;
    if (record.table == table && record.state == RebalanceState::kInProgress) return stored.get();
  }
  return nullptr;
}

void checkNotRebalancing(const ClusterState& state, const TableState& table) {
  if (const StoredRebalance* running = findRunningRebalance(state, table.definition->id)) {
    fail(ErrorCode::kConflict, "rebalance {} of {} is in progress: wait for it, or cancel it",
         running->record.id, table.definition->name);
  }
}

void startRebalance(const ClusterState& state, const TableState& table, Transaction& transaction,
                    const std::string& id, const RebalanceOptions& options, MoveCounts total,
                    WallTime now) {
  checkNotRebalancing(state, table);
  const TableDefinition& definition = *table.definition;
  const RebalanceRecord record{.id = id,
                               .table = definition.id,
                               .table_name = definition.name,
                               .options = options,
                               .started_ms = now.time_since_epoch().count(),
                               .changed_ms = now.time_since_epoch().count(),
                               .total = total,
                               .remaining = total};
  transaction.create(paths::child(paths::kRebalances, id), encodeRecord(record));
  forgetOldest(state, transaction);
}

std::optional<std::string> cancelRebalance(const ClusterState& state, TableId table,
                                           Transaction& transaction, WallTime now) {
  const StoredRebalance* running = findRunningRebalance(state, table);
  if (running == nullptr) return std::nullopt;
  replace(*running, transaction,
          ended(running->record, RebalanceState::kCancelled,
                "cancelled; the moves that had begun are completed", now));
  return running->record.id;
}

bool isOrphaned(const ClusterState& state, const RebalanceRecord& rebalance) {
  return rebalance.state == RebalanceState::kInProgress &&
         state.findTable(rebalance.table) == nullptr;
}

void abortOrphanedRebalances(const ClusterState& state, Transaction& transaction, WallTime now) {
  for (const auto& [id, stored] : state.rebalances) {
    if (!isOrphaned(state, stored->record)) continue;
    replace(*stored, transaction,
            ended(stored->record, RebalanceState::kAborted, "the table was deleted", now));
  }
}

}  // namespace gamay
