// Keeps what was read from remote files, within a part of the memory budget.
#pragma once

#include <array>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "common/memory_budget.h"
#include "lake/cache/cache_key.h"

namespace gamay {

// Safe to call from any thread. What was used least recently goes first, but never while it is in
// use. A scan holds all that it finds here, so one of a larger table does not flush it.
class MemoryCache {
 public:
  // `budget` must outlive it, and all that it gives.
  MemoryCache(MemoryBudget& budget, size_t bytes_max) : budget_(budget), bytes_max_(bytes_max) {}

  // A key always stands for an item of the same type.
  template <typename T>
  std::shared_ptr<const T> find(const CacheKey& key) {
    return std::static_pointer_cast<const T>(findItem(key));
  }
  // What these two return is charged to the budget for as long as it lives. If there is no room in
  // that, they throw a kResourceLimit Failure.
  template <typename T>
  std::shared_ptr<const T> keep(const CacheKey& key, std::shared_ptr<const T> item, size_t bytes) {
    return std::static_pointer_cast<const T>(keepItem(key, std::move(item), bytes));
  }
  std::shared_ptr<const void> charge(std::shared_ptr<const void> item, size_t bytes);

  // How often the key has been counted lately, this time included. It may forget.
  uint32_t countUse(const CacheKey& key);

  size_t bytes() const;
  size_t bytesMax() const { return bytes_max_; }

 private:
  struct Entry {
    CacheKey key;
    std::shared_ptr<const void> item;
    size_t bytes = 0;
  };

  std::shared_ptr<const void> findItem(const CacheKey& key);
  std::shared_ptr<const void> keepItem(const CacheKey& key, std::shared_ptr<const void> item,
                                       size_t bytes);
  // False if too much is in use. What it evicts is freed by the caller, once the lock is.
  bool shrinkTo(size_t bytes, std::list<Entry>& evicted);

  MemoryBudget& budget_;
  const size_t bytes_max_;
  mutable std::mutex mutex_;
  std::list<Entry> entries_;  // The one used last comes first.
  std::unordered_map<CacheKey, std::list<Entry>::iterator, CacheKey::Hash> by_key_;
  size_t bytes_ = 0;
  std::array<std::pair<uint32_t, uint32_t>, 4096> uses_{};  // A tag, and its count.
};

}  // namespace gamay
