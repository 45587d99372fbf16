// What a broker has seen of each server: how loaded and quick it is, and whether it answers at all.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "cluster/rpc.h"
#include "query/replica_choice.h"

namespace gamay {

using Instant = std::chrono::steady_clock::time_point;
using Span = std::chrono::steady_clock::duration;

struct PingPatience {
  // A call that has taken this long makes the broker ping its server.
  Span before_ping = std::chrono::milliseconds(50);
  // A server that leaves a ping unanswered this long is silent.
  Span for_ping = std::chrono::milliseconds(200);
  // A call on a server that does answer is never slow before this.
  Span before_slow = std::chrono::milliseconds(500);
};

enum class CallEnd : uint8_t { kAnswered, kFailed, kAbandoned };

// A heavy query and a frozen server both keep a call waiting. Only a ping tells them apart.
// Safe to call from any thread.
class WatchedServer : public std::enable_shared_from_this<WatchedServer> {
 public:
  struct Report {
    ServerLoad load;
    uint32_t calls_in_flight = 0;
    double latency_ms = 0;
  };

  WatchedServer(ServerService& service, Span ping_patience)
      : service_(&service), ping_patience_(ping_patience) {}

  ServerService& service() const { return *service_; }
  void setService(ServerService& service) { service_ = &service; }

  void noteCall();
  void noteEnd(CallEnd end, Span taken, Instant now);

  // Does nothing while a ping is under way, or just after one.
  void ping(Instant now);
  // For how long it has been asked without answering. Span::max() if it could not be reached.
  Span silence(Instant now) const;
  Report report(Instant now) const;

 private:
  Span silenceLocked(Instant now) const;
  double latencyLocked(Instant now) const;

  std::atomic<ServerService*> service_;
  const Span ping_patience_;

  mutable std::mutex mutex_;
  uint32_t calls_in_flight_ = 0;
  double latency_ms_ = 0;
  Instant measured_at_;
  Instant answered_at_;
  Instant pinged_at_;
  bool is_pinging_ = false;
  std::optional<Instant> unreachable_at_;
};

// Safe to call from any thread. `peers` must outlive it.
class ServerMonitor {
 public:
  explicit ServerMonitor(Peers& peers, const PingPatience& patience = {})
      : peers_(peers), patience_(patience) {}

  const PingPatience& patience() const { return patience_; }

  // nullptr unless it is running. It lasts as long as the monitor.
  WatchedServer* find(const InstanceId& id);
  // Also pings a server that is being avoided, so that it can come back.
  ServerLoad loadOf(const InstanceId& id, Instant now);
  std::map<InstanceId, WatchedServer::Report> reports() const;

  // Second copies of slow calls may add a tenth to the time that servers spend on calls.
  void earnSpareTime(Span call_time);
  void spendSpareTime(Span spare_call_time);
  // Spends `deposit` if any time is left.
  bool tryDepositSpareTime(Span deposit);

 private:
  static constexpr Span kSpareTimeMax = std::chrono::seconds(5);

  Peers& peers_;
  const PingPatience patience_;

  mutable std::shared_mutex servers_mutex_;
  std::map<InstanceId, std::shared_ptr<WatchedServer>> servers_;
  std::mutex spare_time_mutex_;
  Span spare_time_ = kSpareTimeMax;
};

}  // namespace gamay
