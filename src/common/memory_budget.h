// The bound on a process's anonymous memory, shared by queries and consuming segments.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/status.h"

namespace gamay {

// Each use is kept out of a quarter of the budget, so that neither can starve the other.
enum class MemoryUse : uint8_t { kQuery, kIngestion };

// Safe to use from any thread. It must outlive its reservations.
class MemoryBudget {
 public:
  explicit MemoryBudget(size_t limit_bytes) : limit_bytes_(limit_bytes) {}
  // One query's part of `whole`, which must outlive it. What it takes counts in both.
  MemoryBudget(MemoryBudget& whole, size_t limit_bytes)
      : whole_(&whole), limit_bytes_(limit_bytes) {}

  // Most of what the cgroup allows or, outside one, of what the machine has.
  static size_t defaultLimitBytes();

  size_t limitBytes() const { return limit_bytes_; }
  size_t usedBytes() const { return total_bytes_.load(std::memory_order_relaxed); }
  // What queries could still take, here and in the whole.
  size_t bytesLeftForQueries() const;
  // The most that all of a process's queries may hold together.
  size_t processQueryLimitBytes() const;

 private:
  friend class MemoryReservation;

  bool tryTake(MemoryUse use, size_t bytes);
  void giveBack(MemoryUse use, size_t bytes);
  std::atomic<size_t>& bytesOf(MemoryUse use) {
    return use == MemoryUse::kQuery ? query_bytes_ : ingestion_bytes_;
  }

  Status refusal(MemoryUse use, size_t bytes) const;

  MemoryBudget* const whole_ = nullptr;
  const size_t limit_bytes_;
  std::atomic<size_t> total_bytes_ = 0;
  std::atomic<size_t> query_bytes_ = 0;
  std::atomic<size_t> ingestion_bytes_ = 0;
};

// One owner's share of a budget, given back on destruction. For one thread at a time.
class MemoryReservation {
 public:
  MemoryReservation(MemoryBudget& budget, MemoryUse use) : budget_(budget), use_(use) {}
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  ~MemoryReservation() { budget_.giveBack(use_, bytes_); }

  // kResourceLimit, leaving the share as it was, if the budget has no room.
  Status resize(size_t bytes);

  size_t bytes() const { return bytes_; }

 private:
  MemoryBudget& budget_;
  const MemoryUse use_;
  size_t bytes_ = 0;
};

}  // namespace gamay
