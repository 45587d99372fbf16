#include "common/memory_budget.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace gamay {
namespace {

bool tryAdd(std::atomic<size_t>& counter, size_t bytes, size_t limit) {
  size_t used = counter.load(std::memory_order_relaxed);
  do {
    if (bytes > limit - used) return false;
  } while (!counter.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed));
  return true;
}

// The last eighth of the queries' memory is for those that hold little, so that several runaways
// together still leave them room.
bool takesLastShare(const MemoryBudget& part, const MemoryBudget& whole, size_t bytes) {
  const size_t kept_free = whole.processQueryLimitBytes() / 8;
  return part.usedBytes() + bytes > kept_free / 4 &&
         bytes + kept_free > whole.bytesLeftForQueries();
}

}  // namespace

size_t MemoryBudget::defaultLimitBytes() {
  auto bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    // An unlimited cgroup says "max", which reads as no number.
    if (size_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  // The rest is for mapped segments and for what is not tracked.
  return bytes / 4 * 3;
}

size_t MemoryBudget::processQueryLimitBytes() const {
  return whole_ != nullptr ? whole_->processQueryLimitBytes() : limit_bytes_ / 4 * 3;
}

size_t MemoryBudget::bytesLeftForQueries() const {
  const size_t left = limit_bytes_ - usedBytes();
  if (whole_ != nullptr) return std::min(left, whole_->bytesLeftForQueries());
  return std::min(left, processQueryLimitBytes() - query_bytes_.load(std::memory_order_relaxed));
}

bool MemoryBudget::tryTake(MemoryUse use, size_t bytes) {
  if (whole_ != nullptr) {
    if (takesLastShare(*this, *whole_, bytes)) return false;
    if (!tryAdd(total_bytes_, bytes, limit_bytes_)) return false;
    if (whole_->tryTake(use, bytes)) return true;
    total_bytes_.fetch_sub(bytes, std::memory_order_relaxed);
    return false;
  }
  if (!tryAdd(bytesOf(use), bytes, limit_bytes_ / 4 * 3)) return false;
  if (tryAdd(total_bytes_, bytes, limit_bytes_)) return true;
  bytesOf(use).fetch_sub(bytes, std::memory_order_relaxed);
  return false;
}

void MemoryBudget::giveBack(MemoryUse use, size_t bytes) {
  if (bytes == 0) return;
  total_bytes_.fetch_sub(bytes, std::memory_order_relaxed);
  if (whole_ != nullptr) {
    whole_->giveBack(use, bytes);
  } else {
    bytesOf(use).fetch_sub(bytes, std::memory_order_relaxed);
  }
}

Status MemoryBudget::refusal(MemoryUse use, size_t bytes) const {
  if (whole_ != nullptr && bytes <= limit_bytes_ - usedBytes()) return whole_->refusal(use, bytes);
  if (whole_ != nullptr) {
    return makeError(ErrorCode::kResourceLimit,
                     "the query needs {} more bytes, but holds {} of the {} that the memory budget "
                     "allows one query; raise --memory",
                     bytes, usedBytes(), limit_bytes_);
  }
  return makeError(ErrorCode::kResourceLimit,
                   "{} needs {} more bytes, but {} of the memory budget's {} are in use and a "
                   "quarter is kept for {}; raise --memory",
                   use == MemoryUse::kQuery ? "the query" : "ingestion", bytes, usedBytes(),
                   limit_bytes_, use == MemoryUse::kQuery ? "ingestion" : "queries");
}

Status MemoryReservation::resize(size_t bytes) {
  if (bytes <= bytes_) {
    budget_.giveBack(use_, bytes_ - bytes);
  } else if (!budget_.tryTake(use_, bytes - bytes_)) {
    return budget_.refusal(use_, bytes - bytes_);
  }
  bytes_ = bytes;
  return {};
}

}  // namespace gamay
