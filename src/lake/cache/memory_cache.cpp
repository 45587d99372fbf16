#include "lake/cache/memory_cache.h"

namespace gamay {
namespace {

constexpr size_t kBytesPerEntry = 512;
constexpr int kEntriesPassedOverMax = 256;

}  // namespace

std::shared_ptr<const void> MemoryCache::findItem(const CacheKey& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->item;
}

std::shared_ptr<const void> MemoryCache::charge(std::shared_ptr<const void> item, size_t bytes) {
  struct Charged {
    explicit Charged(MemoryBudget& budget) : memory(budget, MemoryUse::kQuery) {}
    MemoryReservation memory;
    std::shared_ptr<const void> item;
  };
  const auto charged = std::make_shared<Charged>(budget_);
  if (!charged->memory.resize(bytes).ok()) {
    std::list<Entry> evicted;
    std::unique_lock lock(mutex_);
    shrinkTo(bytes_ - std::min(bytes_, 2 * bytes), evicted);
    lock.unlock();
    evicted.clear();
    failIfError(charged->memory.resize(bytes));
  }
  charged->item = std::move(item);
  return {charged, charged->item.get()};
}

std::shared_ptr<const void> MemoryCache::keepItem(const CacheKey& key,
                                                  std::shared_ptr<const void> item, size_t bytes) {
  bytes += kBytesPerEntry;
  item = charge(std::move(item), bytes);
  std::list<Entry> evicted;
  const std::scoped_lock lock(mutex_);
  if (bytes > bytes_max_ || by_key_.contains(key) || !shrinkTo(bytes_max_ - bytes, evicted))
    return item;
  entries_.push_front({key, item, bytes});
  by_key_[key] = entries_.begin();
  bytes_ += bytes;
  return item;
}

bool MemoryCache::shrinkTo(size_t bytes, std::list<Entry>& evicted) {
  for (int passed_over = 0; bytes_ > bytes && passed_over < kEntriesPassedOverMax;) {
    const auto last = std::prev(entries_.end());
    if (last->item.use_count() > 1) {
      entries_.splice(entries_.begin(), entries_, last);
      ++passed_over;
      continue;
    }
    bytes_ -= last->bytes;
    by_key_.erase(last->key);
    evicted.splice(evicted.end(), entries_, last);
  }
  return bytes_ <= bytes;
}

uint32_t MemoryCache::countUse(const CacheKey& key) {
  const std::scoped_lock lock(mutex_);
  auto& [tag, count] = uses_[key.low % uses_.size()];
  if (std::exchange(tag, static_cast<uint32_t>(key.high)) != static_cast<uint32_t>(key.high))
    count = 0;
  return ++count;
}

size_t MemoryCache::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

}  // namespace gamay
