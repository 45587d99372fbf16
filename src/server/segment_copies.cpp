#include "server/segment_copies.h"

#include <algorithm>

#include "common/log.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFirstRetryDelay(100);
constexpr uint8_t kDoublingsMax = 10;
constexpr std::chrono::milliseconds kRetryDelayMax = std::chrono::seconds(10);
// To learn that a file is still damaged takes a whole download.
constexpr std::chrono::milliseconds kDamagedRetryDelayMax = std::chrono::minutes(1);

}  // namespace

void SegmentCopies::converge(const std::string& name, const SegmentState* segment,
                             PassNumber pass) {
  const SegmentFile* file = fileToServe(segment, server_);
  if (file == nullptr) {
    const auto found = copies_.find(name);
    if (found == copies_.end()) return;
    if (const auto replica = std::exchange(found->second.replica, std::nullopt)) {
      served_.removeSealed(name);
      cache_.remove(table_, replica->file);
    }
    if (!found->second.is_loading) copies_.erase(found);
    return;
  }

  Copy& copy = copies_[name];
  if (copy.is_loading || (copy.replica && copy.replica->file == file->name)) return;
  copy.is_loading = true;
  copy.failure_count = 0;
  copy.asked_in = pass;
  ++unfinished_counts_[pass];
  copy.is_checking = !copy.replica && segment->stale_replicas.contains(server_);
  if (copy.is_checking) ++checking_count_;
  loader_.submit({table_, name, file->name});
}

void SegmentCopies::moveIfNeeded(const std::string& name, bool stays_in_deep_store) {
  const auto found = copies_.find(name);
  if (found == copies_.end()) return;
  Copy& copy = found->second;
  if (copy.is_loading || copy.is_remote == stays_in_deep_store || !copy.replica ||
      copy.replica->state != ReplicaState::kOnline)
    return;
  copy.is_loading = true;
  loader_.submit({table_, name, copy.replica->file});
}

void SegmentCopies::takeOutcome(LoadOutcome outcome, const SegmentState* segment, PassNumber pass) {
  Load& load = outcome.load;
  const auto found = copies_.find(load.segment);
  if (found == copies_.end() || !found->second.is_loading) return;
  Copy& copy = found->second;
  if (std::exchange(copy.is_checking, false)) --checking_count_;

  const Status& status = outcome.segment.status();
  const SegmentFile* file = fileToServe(segment, server_);
  const bool is_wanted = file != nullptr && file->name == load.file_name;
  if (!is_wanted || status.code() == ErrorCode::kCancelled) {
    // If it is wanted after all, it must be loaded afresh, and not be taken as refused.
    if (copy.replica && copy.replica->file == load.file_name) copy.replica.reset();
    const PassNumber asked_in = copy.asked_in != 0 ? copy.asked_in : pass;
    endLoading(copy);
    if (!is_wanted) cache_.remove(table_, load.file_name);
    converge(load.segment, segment, asked_in);
  } else if (status.ok()) {
    copy.is_remote = (*outcome.segment)->remoteRows() != nullptr;
    served_.putSealed(segment->record, *std::move(outcome.segment));
    if (copy.is_remote) cache_.remove(table_, load.file_name);
    if (copy.failure_count > 0) logInfo("segment {} is loaded after all", load.segment);
    settle(copy, {ReplicaState::kOnline, load.file_name});
  } else if (load.step == Load::Step::kOpen && status.code() != ErrorCode::kResourceLimit) {
    if (status.code() != ErrorCode::kNotFound) {
      logWarning("fetching {} again, since the local copy is unusable: {}", load.file_name,
                 status.message());
    }
    load.step = Load::Step::kFetch;
    loader_.submit(std::move(load));
  } else if (copy.is_remote && copy.replica && copy.replica->file == load.file_name) {
    endLoading(copy);  // It is served from the deep store until a copy can be made.
  } else if (status.code() == ErrorCode::kUnavailable && copy.replica &&
             copy.replica->state == ReplicaState::kOnline && copy.replica->file != load.file_name) {
    // An outage only makes the loading longer, and until that ends the former file is served.
    if (copy.failure_count == 0) {
      logWarning("segment {} keeps its former file: {}", load.segment, status.message());
      copy.replica->error = status.message();
    }
    endLoading(copy);
    retryLater(load, copy, kRetryDelayMax);
  } else {
    refuse(load, copy, status);
  }
}

void SegmentCopies::endLoading(Copy& copy) {
  copy.is_loading = false;
  const PassNumber pass = std::exchange(copy.asked_in, 0);
  if (pass != 0 && --unfinished_counts_[pass] == 0) unfinished_counts_.erase(pass);
}

void SegmentCopies::settle(Copy& copy, ReplicaRecord replica) {
  endLoading(copy);
  if (copy.replica && copy.replica->file != replica.file) cache_.remove(table_, copy.replica->file);
  copy.replica = std::move(replica);
  copy.failed_file.clear();
}

void SegmentCopies::refuse(const Load& load, Copy& copy, const Status& cause) {
  if (copy.failure_count == 0) logError("refusing segment {}: {}", load.segment, cause.message());
  served_.removeSealed(load.segment);
  // A message may differ each time, and each change would be a write that every node reads.
  if (copy.replica && copy.replica->state == ReplicaState::kError && copy.failure_count > 0 &&
      copy.failure_code == cause.code()) {
    endLoading(copy);
  } else {
    settle(copy, {ReplicaState::kError, load.file_name, cause.message()});
  }
  copy.failure_code = cause.code();
  retryLater(load, copy,
             cause.code() == ErrorCode::kCorrupt ? kDamagedRetryDelayMax : kRetryDelayMax);
}

void SegmentCopies::retryLater(const Load& load, Copy& copy, std::chrono::milliseconds longest) {
  copy.failed_file = load.file_name;
  copy.retry_at =
      SteadyClock::now() + std::min(kFirstRetryDelay * (1 << copy.failure_count), longest);
  if (copy.failure_count < kDoublingsMax) ++copy.failure_count;
  retries_.emplace(copy.retry_at, load.segment);
}

void SegmentCopies::retryRefused() {
  const auto not_due = retries_.upper_bound(SteadyClock::now());
  for (auto retry = retries_.begin(); retry != not_due; retry = retries_.erase(retry)) {
    const auto& [time, name] = *retry;
    const auto found = copies_.find(name);
    if (found == copies_.end()) continue;
    Copy& copy = found->second;
    if (copy.is_loading || copy.retry_at != time || copy.failed_file.empty()) continue;
    copy.is_loading = true;
    loader_.submit({table_, name, copy.failed_file});
  }
}

std::optional<ReplicaRecord> SegmentCopies::replicaOf(const std::string& name) const {
  const auto found = copies_.find(name);
  return found == copies_.end() ? std::nullopt : found->second.replica;
}

bool SegmentCopies::isChecking(const std::string& name) const {
  const auto found = copies_.find(name);
  return found != copies_.end() && found->second.is_checking;
}

std::optional<PassNumber> SegmentCopies::oldestUnfinished() const {
  if (unfinished_counts_.empty()) return std::nullopt;
  return unfinished_counts_.begin()->first;
}

}  // namespace gamay
