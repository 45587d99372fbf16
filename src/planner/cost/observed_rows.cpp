#include "planner/cost/observed_rows.h"

#include <algorithm>

namespace gamay {
namespace {

constexpr size_t kKeysMax = 10'000;
constexpr double kErrorMin = 4;
// Among so few rows, no order of joins costs much.
constexpr double kRowsMin = 1000;
// Tables change.
constexpr std::chrono::minutes kKeptFor(30);
constexpr std::chrono::minutes kBetweenRunsOfOneKey(1);
constexpr std::chrono::milliseconds kBetweenRuns(100);

auto now() { return std::chrono::steady_clock::now(); }

}  // namespace

std::optional<double> ObservedRows::find(uint64_t key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = rows_.find(key);
  if (found == rows_.end() || found->second.at + kKeptFor < now()) return std::nullopt;
  return found->second.rows;
}

void ObservedRows::note(uint64_t key, double estimated, double actual, bool is_lower_bound) {
  if (is_lower_bound && actual <= estimated) return;
  const auto [fewer, more] = std::minmax(estimated, actual);
  const std::scoped_lock lock(mutex_);
  if (!rows_.contains(key) && (more < kRowsMin || more < fewer * kErrorMin)) return;
  if (rows_.size() >= kKeysMax) rows_.clear();
  rows_[key] = {std::max(actual, 1.0), now()};
}

bool ObservedRows::claimRun(uint64_t key) {
  const Time time = now();
  const std::scoped_lock lock(mutex_);
  if (time < next_run_) return false;
  if (counted_at_.size() >= kKeysMax) counted_at_.clear();
  const auto [entry, is_new] = counted_at_.try_emplace(key, time);
  if (!is_new && time < entry->second + kBetweenRunsOfOneKey) return false;
  entry->second = time;
  next_run_ = time + kBetweenRuns;
  return true;
}

}  // namespace gamay
