#include "exec/aggregation/block_arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <new>

namespace gamay {
namespace {

constexpr size_t kPageBytes = size_t{2} << 20;
constexpr size_t kSmallestBlockBytes = size_t{4} << 10;
constexpr size_t kKeptBytesMax = size_t{2} << 30;

class PagePool {
 public:
  static PagePool& instance() {
    static auto* pool = new PagePool;  // Never destroyed, as threads may outlast main().
    return *pool;
  }

  std::byte* take() {
    std::unique_lock lock(mutex_);
    if (kept_.empty()) {
      lock.unlock();
      return mapPage();
    }
    std::byte* page = kept_.back();
    kept_.pop_back();
    return page;
  }

  void giveBack(std::byte* page, size_t kept_bytes_max) {
    std::unique_lock lock(mutex_);
    if ((kept_.size() + 1) * kPageBytes <= std::min(kept_bytes_max, kKeptBytesMax)) {
      kept_.push_back(page);
      return;
    }
    lock.unlock();
    ::munmap(page, kPageBytes);
  }

 private:
  PagePool() { kept_.reserve(kKeptBytesMax / kPageBytes); }

  // A huge page must be aligned to its size, so twice that is mapped and the ends are cut off.
  static std::byte* mapPage() {
    void* mapped =
        ::mmap(nullptr, 2 * kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    const size_t before = -reinterpret_cast<uintptr_t>(mapped) % kPageBytes;
    std::byte* page = static_cast<std::byte*>(mapped) + before;
    if (before > 0) ::munmap(mapped, before);
    ::munmap(page + kPageBytes, kPageBytes - before);
    ::madvise(page, kPageBytes, MADV_HUGEPAGE);
    return page;
  }

  std::mutex mutex_;
  std::vector<std::byte*> kept_;
};

}  // namespace

BlockArena::~BlockArena() {
  for (std::byte* page : page_blocks_) {
    PagePool::instance().giveBack(page, budget_.processQueryLimitBytes() / 8);
  }
}

void BlockArena::addBlock(size_t bytes_min) {
  if (memory_bytes_ >= kPageBytes / 2 && bytes_min <= kPageBytes / 2) {
    page_blocks_.reserve(page_blocks_.size() + 1);
    next_ = page_blocks_.emplace_back(PagePool::instance().take());
    bytes_left_ = kPageBytes;
  } else {
    const size_t bytes =
        std::max(bytes_min, std::clamp(memory_bytes_ / 4, kSmallestBlockBytes, kPageBytes / 2));
    next_ = heap_blocks_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get();
    bytes_left_ = bytes;
  }
  memory_bytes_ += bytes_left_;
}

}  // namespace gamay
