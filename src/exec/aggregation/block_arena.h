// Memory for many things that are freed together. A large arena takes blocks of one huge page each,
// which the process keeps for the next query: faulting pages in costs more than filling them.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "common/memory_budget.h"

namespace gamay {

// For one thread at a time. Its owner reserves memoryBytes().
class BlockArena {
 public:
  // The process keeps unused blocks up to an eighth of what `budget` lets queries hold.
  explicit BlockArena(const MemoryBudget& budget) : budget_(budget) {}
  BlockArena(const BlockArena&) = delete;
  BlockArena& operator=(const BlockArena&) = delete;
  ~BlockArena();

  // Aligned for any number.
  std::byte* allocate(size_t bytes) {
    bytes = (bytes + 7) / 8 * 8;
    if (bytes > bytes_left_) addBlock(bytes);
    bytes_left_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

  size_t memoryBytes() const { return memory_bytes_; }

 private:
  void addBlock(size_t bytes_min);

  const MemoryBudget& budget_;
  std::vector<std::unique_ptr<std::byte[]>> heap_blocks_;
  std::vector<std::byte*> page_blocks_;
  std::byte* next_ = nullptr;
  size_t bytes_left_ = 0;
  size_t memory_bytes_ = 0;
};

}  // namespace gamay
