#include "common/block_cache.h"

#include <malloc.h>

#include <cstdlib>
#include <new>
#include <utility>

namespace gamay {
namespace {

constinit thread_local BlockCache* own_cache = nullptr;

// The sizes are those to which glibc rounds a request anyway: 8, 24, 40 and so on.
constexpr size_t classOf(size_t bytes) { return (bytes + 7) / 16; }
constexpr size_t bytesOf(size_t size_class) { return (size_class * 16) + 8; }

}  // namespace

BlockCache::BlockCache() { own_cache = this; }

BlockCache::~BlockCache() {
  own_cache = nullptr;
  releaseAll();
}

void* BlockCache::allocate(size_t bytes) {
  if (bytes > bytesOf(kClassCount - 1)) return std::malloc(bytes);
  const size_t size_class = classOf(bytes);
  BlockCache* cache = own_cache;
  if (cache == nullptr || cache->free_blocks_[size_class] == nullptr) {
    return std::malloc(bytesOf(size_class));
  }
  FreeBlock*& first = cache->free_blocks_[size_class];
  cache->held_bytes_ -= bytesOf(size_class);
  // The next one's link is read as it is handed out, and it may have left the cache since.
  __builtin_prefetch(first->next, /*for writing*/ 1);
  return std::exchange(first, first->next);
}

void BlockCache::release(void* block, size_t bytes) {
  BlockCache* cache = own_cache;
  if (cache == nullptr || block == nullptr || bytes > bytesOf(kClassCount - 1)) {
    return std::free(block);
  }
  // Starting afresh makes room for the sizes that are wanted now.
  if (cache->held_bytes_ > kHeldBytesMax) cache->releaseAll();
  FreeBlock*& first = cache->free_blocks_[classOf(bytes)];
  first = new (block) FreeBlock{first};
  cache->held_bytes_ += bytesOf(classOf(bytes));
}

[[gnu::noinline]] void BlockCache::releaseAll() {
  for (FreeBlock*& first : free_blocks_) {
    while (first != nullptr) std::free(std::exchange(first, first->next));
  }
  held_bytes_ = 0;
}

}  // namespace gamay

// A sanitizer must see each block come and go.
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

void* operator new(size_t bytes) {
  void* block = gamay::BlockCache::allocate(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block, size_t bytes) noexcept {
  gamay::BlockCache::release(block, bytes);
}

void operator delete(void* block) noexcept {
  if (block == nullptr) return;
  // The largest class that it has room for.
  const size_t room = ::malloc_usable_size(block);
  gamay::BlockCache::release(block, gamay::bytesOf((room - gamay::bytesOf(0)) / 16));
}

#endif
