#include "query/result_collector.h"

#include "common/limits.h"
#include "exec/query_resources.h"

namespace gamay {
namespace {

constexpr size_t kHeldBytesMax = size_t{4} << 20U;
// Under a small budget, one part in so many of it.
constexpr size_t kHeldShareDivisor = 64;

// A result outlives its query's context, and so has a part of the budget to itself.
std::shared_ptr<MemoryReservation> newResultMemory(MemoryBudget& whole) {
  struct Share {
    explicit Share(MemoryBudget& whole) : part(whole, queryBytesMax(whole)) {}
    MemoryBudget part;
    MemoryReservation reservation{part, MemoryUse::kQuery};
  };
  const auto share = std::make_shared<Share>(whole);
  return {share, &share->reservation};
}

uint64_t rowCountOf(std::span<const Batch> batches) {
  uint64_t count = 0;
  for (const Batch& batch : batches) count += batch.row_count;
  return count;
}

}  // namespace

ResultCollector::ResultCollector(MemoryBudget& budget, const PlannedQuery& query,
                                 QueryClient* client)
    : is_explained_(query.explain != sql::ExplainMode::kNone),
      client_(client),
      held_bytes_max_(client == nullptr
                          ? SIZE_MAX
                          : std::min(kHeldBytesMax, budget.limitBytes() / kHeldShareDivisor)),
      memory_(newResultMemory(budget)),
      profiles_(is_explained_ ? query.plan->fragments.size() : 0) {}

Flow ResultCollector::send(Batch batch, const Waker& waker) {
  if (is_explained_) return Flow::kMore;
  const size_t bytes = batch.memoryBytes();
  const std::scoped_lock lock(mutex_);
  row_count_ += batch.row_count;
  if (!limits::result_rows.allows(row_count_)) {
    noteFailure(makeError(ErrorCode::kResourceLimit, "the rows of the result are {}",
                          limits::result_rows.excess()));
  }
  if (!failure_.ok()) return Flow::kEnough;
  noteFailure(memory_->resize(memory_->bytes() + bytes)
                  .withContext("the result is too large; give the query a lower LIMIT"));
  if (!failure_.ok()) return Flow::kEnough;
  held_bytes_ += bytes;
  batches_.push_back(std::move(batch));
  if (!isFull()) return Flow::kMore;
  blocked_senders_.push_back(waker);
  changed_.notify_one();
  return Flow::kBlocked;
}

void ResultCollector::expectFragment() {
  const std::scoped_lock lock(mutex_);
  ++running_count_;
}

void ResultCollector::finishFragment(uint32_t fragment, const Status& status,
                                     const ScanCounters& counters) {
  const std::scoped_lock lock(mutex_);
  --running_count_;
  counters_.add(counters);
  if (is_explained_) profiles_[fragment] = std::exchange(counters_.profile, {});
  noteFailure(status);
  changed_.notify_one();
}

void ResultCollector::wake() {
  const std::scoped_lock lock(mutex_);
  is_woken_ = true;
  changed_.notify_one();
}

std::optional<Status> ResultCollector::await(std::chrono::steady_clock::time_point until) {
  std::unique_lock lock(mutex_);
  const auto has_ended = [&] { return running_count_ == 0 || !failure_.ok(); };
  changed_.wait_until(lock, until, [&] { return has_ended() || is_woken_ || isFull(); });
  is_woken_ = false;
  return has_ended() ? std::optional(failure_) : std::nullopt;
}

Status ResultCollector::deliver(QueryResult& result, const QueryCheck& check) {
  std::unique_lock lock(mutex_);
  if (batches_.empty() || (!isFull() && !result.has_sent_rows)) return {};
  std::vector<Batch> rows = std::exchange(batches_, {});
  const size_t bytes = std::exchange(held_bytes_, 0);
  const std::vector<Waker> wakers = std::exchange(blocked_senders_, {});
  lock.unlock();
  for (const Waker& waker : wakers) waker();

  result.has_sent_rows = true;
  result.row_count += rowCountOf(rows);
  Status taken = client_->takeRows(result, rows, check);
  rows.clear();
  lock.lock();
  GAMAY_RETURN_IF_ERROR(memory_->resize(memory_->bytes() - bytes));
  return taken;
}

void ResultCollector::moveInto(QueryResult& result) {
  std::vector<Waker> wakers;  // They may own the fragment, which has ended and owns this.
  const std::scoped_lock lock(mutex_);
  wakers.swap(blocked_senders_);
  result.row_count += rowCountOf(batches_);
  result.batches = std::move(batches_);
  result.memory = std::move(memory_);
  result.counters = counters_;
  result.profiles = std::move(profiles_);
}

void ResultCollector::close() {
  std::unique_lock lock(mutex_);
  noteFailure({ErrorCode::kCancelled, "the query was cancelled"});
  batches_.clear();
  memory_.reset();
  const std::vector<Waker> wakers = std::exchange(blocked_senders_, {});
  lock.unlock();
  for (const Waker& waker : wakers) waker();
}

void ResultCollector::noteFailure(const Status& status) {
  if (failure_.ok()) failure_ = status;
}

}  // namespace gamay
