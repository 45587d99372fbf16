// A lane is a column of 64-bit words, stored without the upper bytes in which they all agree. Most
// of a state is nearly constant, such as a count of 1, and then takes no memory at all.
#pragma once

#include <cstdint>
#include <span>

#include "common/buffer.h"
#include "exec/aggregation/block_arena.h"

namespace gamay {

struct Lane {
  const std::byte* low_parts = nullptr;
  uint64_t high_bits = 0;
  uint32_t low_bytes = 0;  // 0, 1, 2, 4 or 8.

  bool isConstant() const { return low_bytes == 0; }
  void prefetch(size_t first, size_t count) const {
    constexpr size_t kCacheLineBytes = 64;
    const size_t end = (first + count) * low_bytes;
    for (size_t at = first * low_bytes; at < end; at += kCacheLineBytes) {
      __builtin_prefetch(low_parts + at, 0, 2);
    }
  }
  void read(size_t first, size_t count, uint64_t* words) const;
};

// Collects the words of a lane.
class LaneDraft {
 public:
  // Each takes one word or more.
  void append(std::span<const uint64_t> words);
  void appendZeros(size_t count);

  // Stores word order[i] in place i, and is then empty.
  Lane finish(std::span<const uint32_t> order, BlockArena& arena);

  size_t memoryBytes() const { return words_.memoryBytes(); }

 private:
  // Whether there is no need to write down words that differ from the first in these bits.
  bool staysConstant(uint64_t differing, size_t count);

  size_t size_ = 0;
  uint64_t first_ = 0;
  uint64_t differing_ = 0;
  Buffer<uint64_t> words_;  // Unused while they are all the same.
};

}  // namespace gamay
