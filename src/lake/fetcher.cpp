#include "lake/fetcher.h"

#include <future>

namespace gamay {
namespace {

constexpr size_t kThreadsMax = 64;
constexpr size_t kQueuedMax = 65'536;
constexpr size_t kHelpersMax = 15;
constexpr size_t kIdleStoresMax = 32;

// The caller works too, and waits only for helpers that have begun. So it ends even if none does.
class SharedLoop {
 public:
  SharedLoop(size_t count, const std::function<void(size_t)>& work) : count_(count), work_(work) {}

  void join() {
    std::unique_lock lock(mutex_);
    while (next_ < count_ && failure_.ok()) {
      const size_t number = next_++;
      ++running_count_;
      lock.unlock();
      Status outcome = catchFailure([&] { work_(number); });
      lock.lock();
      if (failure_.ok()) failure_ = std::move(outcome);
      if (--running_count_ == 0) is_idle_.notify_all();
    }
  }

  Status finish() {
    std::unique_lock lock(mutex_);
    is_idle_.wait(lock, [this] { return running_count_ == 0; });
    return failure_;
  }

 private:
  const size_t count_;
  const std::function<void(size_t)>& work_;
  std::mutex mutex_;
  std::condition_variable is_idle_;
  size_t next_ = 0;
  size_t running_count_ = 0;
  Status failure_;
};

}  // namespace

Fetcher::Fetcher(ChunkCache& cache, ReadPermissions permissions, ReadDeep read_deep)
    : cache_(cache),
      permissions_(std::move(permissions)),
      read_deep_(std::move(read_deep)),
      decoders_(std::max(std::thread::hardware_concurrency(), 1U), kQueuedMax),
      threads_(kThreadsMax, kQueuedMax) {}

std::shared_ptr<LakeStore> Fetcher::storeFor(const StoreSettings& settings) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = stores_.find(settings); found != stores_.end()) return found->second;
  if (stores_.size() >= kIdleStoresMax)
    std::erase_if(stores_, [](const auto& entry) { return entry.second.use_count() == 1; });
  return stores_[settings] = std::make_shared<LakeStore>(settings, permissions_);
}

void Fetcher::readDeep(const DeepFile& file, uint64_t offset, std::span<char> target,
                       const Patience& patience) const {
  failIfError(untilStopped(patience).retry([&] { return read_deep_(file, offset, target); }));
}

void Fetcher::forEach(size_t count, const std::function<void(size_t)>& work) {
  const auto loop = std::make_shared<SharedLoop>(count, work);
  for (size_t i = 1; i < std::min(count, kHelpersMax + 1); ++i) post([loop] { loop->join(); });
  loop->join();
  failIfError(loop->finish());
}

void Fetcher::decode(const std::function<void()>& work) {
  std::packaged_task<void()> task(work);
  std::future<void> outcome = task.get_future();
  if (!decoders_.tryPost(
          [own = std::make_shared<std::packaged_task<void()>>(std::move(task))] { (*own)(); }))
    fail(ErrorCode::kCancelled, "the node is stopping");
  try {
    outcome.get();
  } catch (const std::future_error&) {  // stop() dropped it from the queue.
    fail(ErrorCode::kCancelled, "the node is stopping");
  }
}

Patience Fetcher::untilStopped(Patience patience) const {
  patience.is_wanted = [this, is_wanted = std::move(patience.is_wanted)] {
    return !is_stopped_ && (!is_wanted || is_wanted());
  };
  return patience;
}

void Fetcher::stop() {
  is_stopped_ = true;
  threads_.stop();
  decoders_.stop();
}

}  // namespace gamay
