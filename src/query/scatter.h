// Runs one fragment on servers, so that each of its rows is read once, whichever of them fail.
//
// A call that has sent no batch can be replaced by calls on other replicas, and from then on
// nothing that it sends counts. Once it has sent one, only a new attempt at the query is exact.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "query/server_picker.h"

namespace gamay {

// A query that waits for a silent server looks for a newer route after this many of its patiences.
inline constexpr int kPatiencesBeforeRerouting = 4;

// It grows to a quarter of the query's timeout at most.
inline Span doubledPatience(Span silence_max, Span timeout) {
  return std::min(2 * silence_max, std::max(silence_max, timeout / 4));
}

struct ScatterJob {
  std::span<const TableScan> scans;
  ServerPicker picker;
  // Gives a request for the scan, complete but for its route.
  std::function<FragmentRequest(const TableScan&)> make_request;
  Span timeout;
  bool skips_unavailable = false;
  bool is_retry = false;  // An earlier attempt at the query has failed.
  std::function<bool()> is_route_outdated;
  // How long a server may be silent before its calls move. It doubles whenever some do, so that a
  // cluster that is merely overloaded does not pass the same work to and fro.
  Span& silence_max;

  // These may be called on any thread, even after stop().
  FragmentReceiver receiver;         // Its on_finished is called only on success.
  std::function<void()> on_trouble;  // Asks for supervise().
};

struct ScatterReport {
  // Each counts a server once for each scan.
  uint32_t servers_asked = 0;
  uint32_t servers_answered = 0;
  uint32_t calls_repeated = 0;
};

// For one thread. What the job refers to must last until stop(), which must be called.
class Scatter : public std::enable_shared_from_this<Scatter> {
 public:
  explicit Scatter(ScatterJob job) : job_(std::move(job)) {}

  // Chooses the servers, and tells of the rows that have none. Calls nobody.
  std::vector<Shortfall> plan();
  void start();
  // Replaces calls that have failed or are late. An error ends the attempt.
  Status supervise();
  // kUnavailable if it is waiting for a silent server.
  Status checkSilence();
  // Cancels the calls that have not ended.
  ScatterReport stop();

 private:
  class Output;

  struct Call {
    enum class State : uint8_t { kPlanned, kRunning, kFailed, kAnswered, kDropped };

    const TableScan* scan = nullptr;
    Share share;
    WatchedServer* server = nullptr;  // nullptr if it left after it was chosen.
    bool may_get_spares = true;
    bool is_spare = false;  // It was started to overtake a slow one.

    // Until it first sends or answers, `original` races its spares. Then one side is dropped.
    Call* original = nullptr;
    bool has_spares = false;

    State state = State::kPlanned;
    Instant started_at;
    Span taken{};
    bool has_sent = false;
    Status failure;

    // Only for the query's thread.
    std::shared_ptr<const ScanRoute> route;
    FragmentCanceller canceller;

    bool isOpen() const { return state < State::kAnswered; }
    bool isRacing() const { return original != nullptr || has_spares; }
    const InstanceId& serverId() const { return scan->table().servers()[share.server]; }
  };

  // From servers' threads.
  bool admitBatch(Call& call);
  void finishCall(Call& call, const Status& status, const ScanCounters& counters);

  // With the lock held.
  void addCalls(const TableScan& scan, std::vector<Share> shares, Call* original = nullptr);
  void end(Call& call, Call::State state);
  void declareWinner(Call& call);
  void forfeit(Call& call);
  Status replaceFailed(Call& call);
  Status watch(Call& call, Instant now, Span silence_max);
  Status replaceSilent(Call& call, Span silence_max, Span waited);
  uint32_t countServers(bool (*counts)(const Call&)) const;
  bool isSlow(const Call& call, Instant now) const;
  Choice chooseOthers(const Call& call, ChoiceRules rules) const;

  // These call servers, so they do not hold the lock meanwhile.
  void pingSuspects();
  void startPlanned();
  void cancelDropped();
  static Status unavailableAt(const Call& call, std::string_view cause);

  const ScatterJob job_;
  // The servers that have failed each lot of a scan.
  std::map<std::pair<const TableScan*, LotId>, std::vector<uint32_t>> failed_servers_;
  size_t first_call_count_ = 0;

  std::mutex mutex_;
  std::deque<Call> calls_;  // Only the query's thread adds to it.
  size_t open_count_ = 0;
  ScanCounters counters_;
};

}  // namespace gamay
