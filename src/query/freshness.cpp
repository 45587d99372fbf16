#include "query/freshness.h"

#include <thread>

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kRenewalPeriod(250);
// Well short of any session timeout that makes sense.
constexpr std::chrono::seconds kPauseMax(1);
constexpr std::chrono::seconds kCatchUpTimeMax(5);
constexpr std::chrono::milliseconds kRetryDelay(20);

}  // namespace

Freshness::Freshness(ClusterView& view)
    : view_(view), trusted_until_(SteadyClock::now() + kPauseMax) {
  loop_.start(kRenewalPeriod, [this] { renew(); });
}

Status Freshness::await() {
  const Instant deadline = SteadyClock::now() + kCatchUpTimeMax;
  const uint64_t warnings = warnings_;
  const auto is_trusted = [&] {
    return warnings_heeded_ >= warnings && SteadyClock::now() < trusted_until_.load();
  };
  while (!is_trusted() && loop_.awaitPass(deadline)) {
  }
  if (warnings_heeded_ >= warnings) return {};
  return {ErrorCode::kUnavailable,
          "this broker cannot reach ZooKeeper, and has missed a change: ask another"};
}

Status Freshness::catchUp() {
  const Instant deadline = SteadyClock::now() + kCatchUpTimeMax;
  while (true) {
    Status synced = view_.sync().status();
    if (synced.code() != ErrorCode::kUnavailable || SteadyClock::now() > deadline) return synced;
    std::this_thread::sleep_for(kRetryDelay);
  }
}

void Freshness::warn() {
  ++warnings_;
  loop_.wake();
}

void Freshness::renew() {
  // Read first, so that a pause or a warning in the middle of this is noticed too.
  Instant now = SteadyClock::now();
  const uint64_t warnings = warnings_;
  if (now >= trusted_until_.load() || warnings_heeded_ < warnings) {
    if (catchUp().ok()) {
      warnings_heeded_ = warnings;
    } else {
      now = SteadyClock::now();
    }
  }
  trusted_until_ = now + kPauseMax;
}

}  // namespace gamay
