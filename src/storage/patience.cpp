#include "storage/patience.h"

#include <random>
#include <thread>

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kRetryTimeMax = std::chrono::minutes(1);
constexpr milliseconds kTimeToReport(250);
constexpr milliseconds kFirstPause(10);
constexpr milliseconds kPauseMax(500);

// Requests that were throttled together should not come back together.
milliseconds withJitter(milliseconds pause) {
  thread_local std::minstd_rand random(std::random_device{}());
  return milliseconds(std::uniform_int_distribution(pause.count() / 2, pause.count())(random));
}

}  // namespace

void Patience::requireWanted() const {
  if (is_wanted && !is_wanted()) fail(ErrorCode::kCancelled, "the read was cancelled");
}

Status Patience::retry(const std::function<Status()>& attempt) const {
  const auto end = std::min(deadline - kTimeToReport, SteadyClock::now() + kRetryTimeMax);
  milliseconds pause = kFirstPause;
  for (int tries = 1;; ++tries, pause = std::min(2 * pause, kPauseMax)) {
    GAMAY_RETURN_IF_ERROR(catchFailure([this] { requireWanted(); }));
    Status outcome = attempt();
    if (outcome.code() != ErrorCode::kUnavailable) return outcome;
    if (SteadyClock::now() + pause >= end) {
      return makeError(ErrorCode::kIoError, "{} (tries: {})", outcome.message(), tries);
    }
    std::this_thread::sleep_for(withJitter(pause));
  }
}

}  // namespace gamay
