// What one role needs to read remote files: threads that may wait, the stores, and the cache.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "common/worker_pool.h"
#include "lake/cache/chunk_cache.h"
#include "lake/store/lake_store.h"

namespace gamay {

// Safe to call from any thread. Reads may share it beyond its role's end, so the role must stop it
// before its arguments go.
class Fetcher {
 public:
  // As DeepStore::readRange().
  using ReadDeep = std::function<Status(const DeepFile&, uint64_t offset, std::span<char> target)>;

  Fetcher(ChunkCache& cache, ReadPermissions permissions, ReadDeep read_deep = {});

  ChunkCache& cache() const { return cache_; }
  const ReadPermissions& permissions() const { return permissions_; }
  std::shared_ptr<LakeStore> storeFor(const StoreSettings& settings);
  // Throws a Failure.
  void readDeep(const DeepFile& file, uint64_t offset, std::span<char> target,
                const Patience& patience) const;

  bool post(std::function<void()> work) { return threads_.tryPost(std::move(work)); }
  // Calls `work` for each number below `count`, several at once. Throws the first Failure.
  void forEach(size_t count, const std::function<void(size_t)>& work);
  // Waits until one of a few threads has run `work`. With no more of those than cores, each finds
  // its scratch memory warm.
  void decode(const std::function<void()>& work);

  // The same, but no longer wanted once this has stopped.
  Patience untilStopped(Patience patience) const;
  void stop();

 private:
  ChunkCache& cache_;
  const ReadPermissions permissions_;
  const ReadDeep read_deep_;
  std::atomic<bool> is_stopped_ = false;
  std::mutex mutex_;
  std::map<StoreSettings, std::shared_ptr<LakeStore>> stores_;
  WorkerPool decoders_;
  WorkerPool threads_;
};

}  // namespace gamay
