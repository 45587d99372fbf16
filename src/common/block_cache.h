// Lets a thread reuse the small blocks of memory that it frees. A small query makes hundreds, and
// glibc keeps only seven of each size ready.
#pragma once

#include <array>
#include <cstddef>

namespace gamay {

// While one lives, `new` and `delete` on its thread go through it. The blocks are malloc()'s own,
// so any thread may free them, with or without a cache. A thread has at most one at a time.
class BlockCache {
 public:
  BlockCache();
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache();

  // For the global operators. allocate() gives nullptr if there is no memory.
  static void* allocate(size_t bytes);
  // `bytes` is what was asked for, or else no more than the block can hold.
  static void release(void* block, size_t bytes);

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

  static constexpr size_t kClassCount = 256;
  static constexpr size_t kHeldBytesMax = size_t{256} << 10U;

  void releaseAll();

  std::array<FreeBlock*, kClassCount> free_blocks_{};  // By size.
  size_t held_bytes_ = 0;
};

}  // namespace gamay
