// A hash table of entries that one thread inserts while others look them up, without locks.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <vector>

#include "common/append_only.h"

namespace gamay {

// It does not own the entries, which tell their hash(). They are numbered as they are inserted.
template <typename Entry>
class PublishedTable {
 public:
  PublishedTable() { rehash(kSlotsMin); }

  // nullptr if none `matches`.
  Entry* find(uint64_t hash, const auto& matches) const {
    const Slots& slots = *slots_.load(std::memory_order_acquire);
    for (;; ++hash) {
      Entry* entry = slots[hash & (slots.size() - 1)].load(std::memory_order_acquire);
      if (entry == nullptr || matches(*entry)) return entry;
    }
  }

  size_t size() const { return size_.load(std::memory_order_acquire); }
  // For a number below a size that was read earlier.
  Entry& operator[](size_t number) const { return *numbered_.reader()[number]; }

  // The rest is for the writer alone.

  // `entry` must be ready for readers.
  void insert(Entry& entry) {
    if (numbered_.size() * 2 >= tables_.back().size()) rehash(tables_.back().size() * 2);
    numbered_.append(1, [&](size_t) { return &entry; });
    place(entry, tables_.back());
    size_.store(numbered_.size(), std::memory_order_release);
  }

  // A lookup misses the cache at the slot, and then at its entry. These fetch one or the other.
  void prefetchSlot(uint64_t hash) const { __builtin_prefetch(&firstSlotOf(hash)); }
  const Entry* likelyEntry(uint64_t hash) const {
    return firstSlotOf(hash).load(std::memory_order_relaxed);
  }

  size_t memoryBytes() const {
    return numbered_.memoryBytes() + (2 * tables_.back().size() * sizeof(Entry*));
  }

 private:
  using Slots = std::vector<std::atomic<Entry*>>;  // Probed in order, and at most half full.

  static constexpr size_t kSlotsMin = 64;

  const std::atomic<Entry*>& firstSlotOf(uint64_t hash) const {
    const Slots& slots = *slots_.load(std::memory_order_relaxed);
    return slots[hash & (slots.size() - 1)];
  }

  static void place(Entry& entry, Slots& slots) {
    uint64_t slot = entry.hash();
    while (slots[slot & (slots.size() - 1)].load(std::memory_order_relaxed) != nullptr) ++slot;
    slots[slot & (slots.size() - 1)].store(&entry, std::memory_order_release);
  }

  void rehash(size_t slot_count) {
    Slots& slots = tables_.emplace_back(slot_count);
    for (size_t number = 0; number < numbered_.size(); ++number) place((*this)[number], slots);
    slots_.store(&slots, std::memory_order_release);
  }

  std::deque<Slots> tables_;  // The last is the current one. Readers may still be in the others.
  std::atomic<const Slots*> slots_ = nullptr;
  ChunkedArray<Entry*> numbered_;
  std::atomic<size_t> size_ = 0;
};

}  // namespace gamay
