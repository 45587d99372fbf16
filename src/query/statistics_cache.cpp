#include "query/statistics_cache.h"

#include <condition_variable>

#include "cluster/statistics_service.h"
#include "query/server_picker.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// What tells that a table has changed.
struct Version {
  // Held weakly, so that no other route can take its address.
  std::weak_ptr<const TableRoute> route;
  std::weak_ptr<const TableRoute> offline_route;
  uint64_t sealed_rows = 0;

  static std::shared_ptr<const TableRoute> offlineRouteOf(const NamedRoute& table) {
    return table.offline ? table.offline->route : nullptr;
  }

  static Version of(const NamedRoute& table) {
    Version version{table.route, offlineRouteOf(table)};
    for (const TableRoute* half : table.halves()) {
      for (const auto& block : half->blocks()) {
        for (const RoutedSegment& segment : block->segments)
          version.sealed_rows += segment.row_count;
      }
    }
    return version;
  }

  bool isOf(const NamedRoute& table) const {
    return route.lock() == table.route && offline_route.lock() == offlineRouteOf(table);
  }
};

}  // namespace

class StatisticsCache::Entry {
 public:
  // If true, the caller must start one.
  bool claimGathering(const NamedRoute& table, Span between_gatherings) {
    const std::scoped_lock lock(mutex_);
    if (!latest_.isOf(table)) latest_ = Version::of(table);
    if (is_gathering_) return false;
    const bool is_growing = !table.route->tails().empty();
    // More becomes known of a lake table as servers cache it.
    const bool is_lake = table.route->definition().lake != nullptr;
    const bool is_due = SteadyClock::now() >=
                        ended_at_ + std::max(between_gatherings, (ended_at_ - begun_at_) * 50);
    const bool is_current = is_complete_ && gathered_.isOf(table) && !is_growing && !is_lake;
    // A stream's table that was empty may have any number of rows by now.
    const bool is_urgent = isFarOff() || (is_growing && is_due && statistics_->row_count == 0);
    if (!is_urgent && (is_current || !is_due)) return false;
    is_gathering_ = true;
    is_awaited_ = is_urgent;
    begun_at_ = SteadyClock::now();
    gathered_ = latest_;
    return true;
  }

  // False if an urgent gathering has still not ended by then.
  bool await(Instant deadline) {
    std::unique_lock lock(mutex_);
    return ended_.wait_until(lock, deadline, [&] { return !is_gathering_ || !is_awaited_; });
  }

  std::shared_ptr<const TableStatistics> best() {
    const std::scoped_lock lock(mutex_);
    if (statistics_ && !(is_gathering_ && is_awaited_)) return statistics_;
    if (latest_.sealed_rows == 0) return statistics_;
    return std::make_shared<const TableStatistics>(latest_.sealed_rows);
  }

  // A server that was left out makes them incomplete, and then the routes know the rows better.
  void finish(TableStatistics statistics, bool is_complete) {
    const std::scoped_lock lock(mutex_);
    if (!is_complete) statistics.row_count = std::max(statistics.row_count, gathered_.sealed_rows);
    if (is_complete || is_awaited_ || !is_complete_) {
      statistics_ = std::make_shared<const TableStatistics>(std::move(statistics));
    }
    is_complete_ = is_complete;
    is_gathering_ = false;
    ended_at_ = SteadyClock::now();
    // The time until a silent server was given up says nothing of the work that a gathering is.
    if (!is_complete) begun_at_ = ended_at_;
    ended_.notify_all();
  }

 private:
  bool isFarOff() const {
    const auto [fewer, more] = std::minmax(gathered_.sealed_rows, latest_.sealed_rows);
    return statistics_ == nullptr || more - fewer > fewer;
  }

  std::mutex mutex_;
  std::condition_variable ended_;
  std::shared_ptr<const TableStatistics> statistics_;
  Version latest_;
  Version gathered_;  // As of the start of the last gathering.
  bool is_complete_ = false;
  bool is_gathering_ = false;
  bool is_awaited_ = false;
  Instant begun_at_;
  Instant ended_at_;
};

// Collects the servers' replies, and gives the entry their sum once the last has come.
class StatisticsCache::Gathering {
 public:
  Gathering(std::shared_ptr<Entry> entry, size_t call_count, bool covers_table)
      : entry_(std::move(entry)), parts_(call_count), is_complete_(covers_table) {
    if (call_count == 0) entry_->finish({}, is_complete_);
  }

  void add(size_t call, Result<TableStatistics> reply) {
    const std::scoped_lock lock(mutex_);
    is_complete_ &= reply.ok();
    if (reply.ok()) parts_[call] = *std::move(reply);
    if (++reply_count_ == parts_.size())
      entry_->finish(TableStatistics::merge(parts_), is_complete_);
  }

 private:
  const std::shared_ptr<Entry> entry_;
  std::mutex mutex_;
  std::vector<TableStatistics> parts_;
  size_t reply_count_ = 0;
  bool is_complete_;
};

std::shared_ptr<const TableStatistics> StatisticsCache::find(const RoutingSnapshot& routing,
                                                             const NamedRoute& table) {
  if (!table.status.ok() || !table.route) return nullptr;
  const Key key(table.route->definition().id, table.halves().back()->definition().id);
  std::unique_lock lock(mutex_);
  std::shared_ptr<Entry>& slot = entries_[key];
  if (!slot) slot = std::make_shared<Entry>();
  const std::shared_ptr<Entry> entry = slot;
  const bool may_wait = SteadyClock::now() >= waits_again_at_;
  lock.unlock();

  if (entry->claimGathering(table, patience_.between_gatherings))
    startGathering(routing, table, entry);
  if (may_wait && !entry->await(SteadyClock::now() + patience_.wait)) {
    lock.lock();
    waits_again_at_ = SteadyClock::now() + patience_.after_vain_wait;
  }
  return entry->best();
}

void StatisticsCache::startGathering(const RoutingSnapshot& routing, const NamedRoute& table,
                                     const std::shared_ptr<Entry>& entry) {
  std::vector<std::pair<StatisticsService*, StatisticsRequest>> calls;
  bool covers_table = true;
  const ServerPicker picker(routing, monitor_);
  for (const TableRoute* half : table.halves()) {
    const TableScan scan(*half);
    const Choice choice =
        picker.choose(scan, scan.demands(), {.worst_standing = Standing::kDoubted});
    covers_table &= choice.unplaced.empty();
    const auto routes = scan.routesOf(choice.shares);
    for (size_t i = 0; i < routes.size(); ++i) {
      const WatchedServer* server = monitor_.find(half->servers()[choice.shares[i].server]);
      StatisticsService* service = server != nullptr ? server->service().statistics() : nullptr;
      if (service != nullptr) calls.emplace_back(service, routes[i]);
      covers_table &= service != nullptr;
    }
  }
  const auto gathering = std::make_shared<Gathering>(entry, calls.size(), covers_table);
  for (size_t i = 0; i < calls.size(); ++i) {
    const auto on_reply = [gathering, i](Result<TableStatistics> reply) {
      gathering->add(i, std::move(reply));
    };
    if (!callers_.tryPost(
            [call = calls[i], on_reply] { call.first->startGathering(call.second, on_reply); })) {
      on_reply(Status(ErrorCode::kUnavailable, "too many statistics are being gathered"));
    }
  }
}

void StatisticsCache::forgetDropped(const ClusterState& state) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) {
    return state.findTable(entry.first.first) == nullptr ||
           state.findTable(entry.first.second) == nullptr;
  });
}

}  // namespace gamay
