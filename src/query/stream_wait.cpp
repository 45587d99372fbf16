#include "query/stream_wait.h"

#include <algorithm>
#include <condition_variable>
#include <set>

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Shared with the calls, which may outlive the query.
class Replies {
 public:
  void expect(WatchedServer* server) {
    const std::scoped_lock lock(mutex_);
    pending_.insert(server);
  }

  void add(WatchedServer* server, const Result<StreamStatus>& reply) {
    const std::scoped_lock lock(mutex_);
    pending_.erase(server);
    if (!reply.ok()) {
      failure_ = reply.status().message();
    } else if (reply->extent) {
      extent_ = reply->extent;
    } else {
      failure_ = reply->stall_reason;
    }
    changed_.notify_one();
  }

  // Returns at `until`, once the extent is known, or once no reply can be hoped for.
  void await(Instant until, Span check_period) {
    while (true) {
      std::unique_lock lock(mutex_);
      const Instant check = std::min(until, SteadyClock::now() + check_period);
      if (changed_.wait_until(lock, check, [&] { return extent_ || pending_.empty(); })) return;
      const std::set<WatchedServer*> pending = pending_;
      lock.unlock();

      const Instant now = SteadyClock::now();
      bool has_hope = false;
      for (WatchedServer* server : pending) {
        server->ping(now);
        has_hope |= server->report(now).load.standing != Standing::kSilent;
      }
      if (!has_hope || now >= until) return;
    }
  }

  Result<StreamExtent> outcome() {
    const std::scoped_lock lock(mutex_);
    if (extent_) return *extent_;
    return Status(ErrorCode::kUnavailable, failure_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<WatchedServer*> pending_;
  std::optional<StreamExtent> extent_;
  std::string failure_ = "no server has answered";
};

}  // namespace

Status StreamWait::prepare(const TableRoute& table, std::span<const InstanceId> servers,
                           Instant deadline) {
  const TableDefinition& definition = table.definition();
  if (!extents_.contains(definition.id)) {
    Result<StreamExtent> extent = askForExtent(definition.id, servers, deadline);
    GAMAY_RETURN_IF_ERROR(extent.status().withContext(
        fmt::format("cannot find where the stream of {} ends", definition.name)));
    extents_[definition.id] = *std::move(extent);
  }
  for (const PartitionExtent& offsets : extents_[definition.id].partitions) {
    if (!std::ranges::binary_search(table.tails(), offsets.partition, {},
                                    [](const TailRoute& each) { return each.tail.partition; })) {
      return makeError(ErrorCode::kUnavailable, "partition {} of {} is not being read yet",
                       offsets.partition, definition.name);
    }
  }
  return {};
}

// Asks one server after another, the best first, without giving up on any that is late.
Result<StreamExtent> StreamWait::askForExtent(TableId table, std::span<const InstanceId> servers,
                                              Instant deadline) {
  std::vector<std::pair<ServerLoad, WatchedServer*>> candidates;
  for (const InstanceId& id : servers) {
    if (WatchedServer* server = monitor_.find(id)) {
      candidates.emplace_back(monitor_.loadOf(id, SteadyClock::now()), server);
    }
  }
  std::ranges::stable_sort(candidates, {}, [](const auto& candidate) {
    return std::pair(candidate.first.standing, candidate.first.slowness);
  });

  const auto replies = std::make_shared<Replies>();
  const PingPatience& patience = monitor_.patience();
  for (const auto& [load, server] : candidates) {
    replies->expect(server);
    server->service().startDescribeStream(
        table,
        [replies, server](const Result<StreamStatus>& reply) { replies->add(server, reply); });
    const Instant next = SteadyClock::now() + patience.before_ping + patience.for_ping;
    replies->await(std::min(next, deadline), patience.before_ping);
    if (replies->outcome().ok()) return replies->outcome();
  }
  replies->await(deadline, patience.before_ping);
  return replies->outcome();
}

std::optional<StreamExtent> StreamWait::extentOf(TableId table) const {
  const auto found = extents_.find(table);
  if (found == extents_.end()) return std::nullopt;
  return found->second;
}

}  // namespace gamay
