#include "query/scatter.h"

#include <algorithm>

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// A call is slow once it has taken this many times as long as the query's others suggest, or this
// part of the query's time.
constexpr int kSlowFactor = 4;

// As opposed to the query's own errors, which any replica would give.
bool isFaultOfServer(const Status& status) {
  return status.code() == ErrorCode::kUnavailable || status.code() == ErrorCode::kIoError ||
         status.code() == ErrorCode::kCorrupt;
}

}  // namespace

class Scatter::Output final : public Exchange {
 public:
  Output(std::shared_ptr<Scatter> scatter, Call& call)
      : scatter_(std::move(scatter)), call_(call) {}

  Flow send(Batch batch, const Waker& waker) override {
    if (!scatter_->admitBatch(call_)) return Flow::kEnough;
    return scatter_->job_.receiver.output->send(std::move(batch), waker);
  }

 private:
  const std::shared_ptr<Scatter> scatter_;
  Call& call_;
};

std::vector<Shortfall> Scatter::plan() {
  // A silent server is worth one try if no other has the rows. More would only keep the other
  // servers busy with attempts that fail.
  const ChoiceRules rules{job_.skips_unavailable || job_.is_retry ? Standing::kDoubted
                                                                  : Standing::kSilent};
  std::vector<Shortfall> shortfalls;
  const std::scoped_lock lock(mutex_);
  for (const TableScan& scan : job_.scans) {
    Choice choice = job_.picker.choose(scan, scan.demands(), rules);
    if (!choice.unplaced.empty()) {
      shortfalls.push_back(job_.picker.explain(scan, choice.unplaced));
      if (!job_.skips_unavailable) break;
    }
    addCalls(scan, std::move(choice.shares));
  }
  first_call_count_ = calls_.size();
  return shortfalls;
}

void Scatter::start() {
  if (calls_.empty()) job_.receiver.on_finished({}, {});
  startPlanned();
}

Status Scatter::supervise() {
  pingSuspects();
  {
    const std::scoped_lock lock(mutex_);
    const Instant now = SteadyClock::now();
    const Span silence_max = job_.silence_max;
    for (size_t i = 0, count = calls_.size(); i < count; ++i) {
      Call& call = calls_[i];
      if (call.state == Call::State::kFailed) GAMAY_RETURN_IF_ERROR(replaceFailed(call));
      if (call.state == Call::State::kRunning) GAMAY_RETURN_IF_ERROR(watch(call, now, silence_max));
    }
  }
  cancelDropped();
  startPlanned();
  return {};
}

Status Scatter::checkSilence() {
  const std::scoped_lock lock(mutex_);
  const Instant now = SteadyClock::now();
  for (const Call& call : calls_) {
    if (call.state == Call::State::kRunning && !call.isRacing() && call.server != nullptr &&
        call.server->report(now).load.standing == Standing::kSilent) {
      return unavailableAt(call, call.serverId() + " does not answer");
    }
  }
  return {};
}

ScatterReport Scatter::stop() {
  ScatterReport report{.calls_repeated = static_cast<uint32_t>(calls_.size() - first_call_count_)};
  {
    const std::scoped_lock lock(mutex_);
    report.servers_asked =
        countServers([](const Call& call) { return call.started_at != Instant(); });
    report.servers_answered =
        countServers([](const Call& call) { return call.state == Call::State::kAnswered; });
    for (Call& call : calls_) {
      if (call.isOpen()) end(call, Call::State::kDropped);
    }
  }
  cancelDropped();
  for (Call& call : calls_) call.canceller = nullptr;  // It may refer to this object.
  return report;
}

uint32_t Scatter::countServers(bool (*counts)(const Call&)) const {
  uint32_t count = 0;
  for (auto call = calls_.begin(); call != calls_.end(); ++call) {
    const auto is_counted_alike = [&](const Call& other) {
      return other.scan == call->scan && other.share.server == call->share.server && counts(other);
    };
    if (counts(*call) && std::none_of(calls_.begin(), call, is_counted_alike)) ++count;
  }
  return count;
}

bool Scatter::admitBatch(Call& call) {
  const std::scoped_lock lock(mutex_);
  if (call.state != Call::State::kRunning) return false;
  declareWinner(call);
  call.has_sent = true;
  return true;
}

void Scatter::finishCall(Call& call, const Status& status, const ScanCounters& counters) {
  std::unique_lock lock(mutex_);
  if (call.state != Call::State::kRunning) return;
  if (!status.ok()) {
    call.failure = status;
    end(call, Call::State::kFailed);
    lock.unlock();
    job_.on_trouble();
    return;
  }
  declareWinner(call);
  end(call, Call::State::kAnswered);
  counters_.add(counters);
  if (open_count_ > 0) return;
  const ScanCounters all = counters_;
  lock.unlock();
  job_.receiver.on_finished({}, all);
}

void Scatter::addCalls(const TableScan& scan, std::vector<Share> shares, Call* original) {
  std::vector<std::shared_ptr<const ScanRoute>> routes = scan.routesOf(shares);
  for (size_t i = 0; i < shares.size(); ++i) {
    Call& call = calls_.emplace_back();
    call.scan = &scan;
    call.share = std::move(shares[i]);
    call.server = job_.picker.monitor().find(call.serverId());
    call.is_spare = original != nullptr;
    call.may_get_spares = !call.is_spare;
    call.original = original;
    call.route = std::move(routes[i]);
    ++open_count_;
  }
}

void Scatter::end(Call& call, Call::State state) {
  using State = Call::State;
  if (std::exchange(call.state, state) == State::kRunning && call.server != nullptr) {
    const Instant now = SteadyClock::now();
    call.taken = now - call.started_at;
    const CallEnd unanswered = state == State::kFailed ? CallEnd::kFailed : CallEnd::kAbandoned;
    call.server->noteEnd(state == State::kAnswered ? CallEnd::kAnswered : unanswered, call.taken,
                         now);
    if (call.is_spare) {
      job_.picker.monitor().spendSpareTime(call.taken);
    } else {
      job_.picker.monitor().earnSpareTime(call.taken);
    }
  }
  if (!call.isOpen()) --open_count_;
}

void Scatter::declareWinner(Call& call) {
  if (!call.isRacing()) return;
  Call& original = call.has_spares ? call : *call.original;
  const bool spares_win = &original != &call;
  original.has_spares = false;
  if (spares_win) end(original, Call::State::kDropped);
  for (Call& spare : calls_) {
    if (spare.original != &original) continue;
    spare.original = nullptr;
    if (!spares_win) end(spare, Call::State::kDropped);
  }
}

void Scatter::forfeit(Call& call) {
  declareWinner(call.has_spares ? *std::ranges::find(calls_, &call, &Call::original)
                                : *call.original);
}

Status Scatter::replaceFailed(Call& call) {
  if (call.isRacing()) {
    forfeit(call);
    return {};
  }
  if (!isFaultOfServer(call.failure)) return call.failure;
  const auto give_up = [&] {
    if (call.failure.code() != ErrorCode::kUnavailable) return call.failure;
    const std::string& cause = call.failure.message();
    const bool names_server = cause.find(call.serverId()) != std::string::npos;
    return unavailableAt(call, names_server ? cause : call.serverId() + ": " + cause);
  };
  if (call.has_sent) return give_up();

  std::vector<Demand> demands;
  for (const LotId lot : call.share.lots) {
    std::vector<uint32_t>& failed = failed_servers_[{call.scan, lot}];
    failed.push_back(call.share.server);
    demands.push_back(call.scan->demandOf(lot));
    demands.back().barred_servers = failed;
  }
  Choice choice = job_.picker.choose(*call.scan, std::move(demands), {Standing::kAnswering});
  if (choice.shares.empty()) return give_up();
  // A server refuses all for the sake of one lot, so it may yet answer for those that cannot move.
  if (!choice.unplaced.empty()) {
    choice.shares.push_back({call.share.server, std::move(choice.unplaced), call.share.work});
  }
  addCalls(*call.scan, std::move(choice.shares));
  end(call, Call::State::kDropped);
  return {};
}

Status Scatter::watch(Call& call, Instant now, Span silence_max) {
  ServerMonitor& monitor = job_.picker.monitor();
  const Span taken = now - call.started_at;
  if (taken < monitor.patience().before_ping) return {};
  if (const Span silence = call.server->silence(now); silence >= silence_max) {
    return replaceSilent(call, silence_max, std::min(silence, taken));
  }
  if (call.has_sent || !call.may_get_spares || !isSlow(call, now)) return {};

  Choice choice = chooseOthers(call, {Standing::kAnswering, /*allows_last_resort=*/false});
  if (choice.unplaced.empty() && monitor.tryDepositSpareTime(taken)) {
    addCalls(*call.scan, std::move(choice.shares), &call);
    call.has_spares = true;
    call.may_get_spares = false;
  }
  return {};
}

Status Scatter::replaceSilent(Call& call, Span silence_max, Span waited) {
  if (call.isRacing()) {
    forfeit(call);
    return {};
  }
  Choice choice = chooseOthers(call, {Standing::kAnswering});
  const bool can_move = choice.unplaced.empty();
  if (!can_move && !job_.skips_unavailable &&
      (waited < kPatiencesBeforeRerouting * silence_max || !job_.is_route_outdated())) {
    return {};
  }
  job_.silence_max = doubledPatience(silence_max, job_.timeout);
  if (!can_move || call.has_sent) return unavailableAt(call, call.serverId() + " does not answer");
  addCalls(*call.scan, std::move(choice.shares));
  end(call, Call::State::kDropped);
  return {};
}

bool Scatter::isSlow(const Call& call, Instant now) const {
  const Span taken = now - call.started_at;
  if (taken < job_.picker.monitor().patience().before_slow) return false;
  if (taken >= job_.timeout / kSlowFactor) return true;
  bool has_peer = false;
  for (const Call& other : calls_) {
    if (other.state != Call::State::kAnswered) continue;
    const double times_the_work =
        static_cast<double>(call.share.work) / static_cast<double>(other.share.work);
    if (taken < kSlowFactor * std::max(1.0, times_the_work) * other.taken) return false;
    has_peer = true;
  }
  return has_peer;
}

Choice Scatter::chooseOthers(const Call& call, ChoiceRules rules) const {
  std::vector<Demand> demands;
  for (const LotId lot : call.share.lots) {
    demands.push_back(call.scan->demandOf(lot));
    demands.back().barred_servers = {&call.share.server, 1};
  }
  return job_.picker.choose(*call.scan, std::move(demands), rules);
}

// After a failure, the ping tells later queries whether the server is dead or has only refused.
void Scatter::pingSuspects() {
  const Instant now = SteadyClock::now();
  const Instant late = now - job_.picker.monitor().patience().before_ping;
  for (const Call& call : calls_) {
    std::unique_lock lock(mutex_);
    const bool is_suspect = call.state == Call::State::kFailed ||
                            (call.state == Call::State::kRunning && call.started_at <= late);
    lock.unlock();
    if (is_suspect && call.server != nullptr) call.server->ping(now);
  }
}

void Scatter::startPlanned() {
  for (Call& call : calls_) {
    {
      const std::scoped_lock lock(mutex_);
      if (call.state != Call::State::kPlanned) continue;
      call.state = Call::State::kRunning;
      call.started_at = SteadyClock::now();
      if (call.server != nullptr) call.server->noteCall();
    }
    if (call.server == nullptr) {
      finishCall(call, {ErrorCode::kUnavailable, call.serverId() + " is not running"}, {});
      continue;
    }
    FragmentRequest request = job_.make_request(*call.scan);
    request.route = std::move(call.route);
    auto on_finished = [self = shared_from_this(), &call](const Status& status,
                                                          const ScanCounters& counters) {
      self->finishCall(call, status, counters);
    };
    call.canceller = call.server->service().runFragment(
        std::move(request),
        {std::make_shared<Output>(shared_from_this(), call), std::move(on_finished)});
  }
}

void Scatter::cancelDropped() {
  std::vector<FragmentCanceller> cancellers;
  {
    const std::scoped_lock lock(mutex_);
    for (Call& call : calls_) {
      if (call.state == Call::State::kDropped && call.canceller) {
        cancellers.push_back(std::exchange(call.canceller, nullptr));
      }
    }
  }
  for (const FragmentCanceller& cancel : cancellers) cancel();
}

Status Scatter::unavailableAt(const Call& call, std::string_view cause) {
  return unavailable(*call.scan, call.scan->segmentsOf(call.share.lots), cause);
}

}  // namespace gamay
