// SIMD kernels over bit-packed blocks of 1,024 unsigned values. docs/segment-format.md draws the
// layout: values are interleaved across the lanes of 128-byte lines, so that one shift and one
// mask unpack a whole vector of them, in order, at any bit width and any vector size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/type.h"

namespace gamay {

inline constexpr size_t kBlockRows = 1024;
inline constexpr size_t kBlockMaskWords = kBlockRows / 64;
inline constexpr size_t kLineBytes = kBlockRows / 8;

// A run of blocks. Each holds its values' distances from its base, in as many lines as they need
// bits. One more line after the last block must be readable.
struct PackedBlocks {
  const uint8_t* lines = nullptr;
  const uint32_t* first_lines = nullptr;  // One for each block, and one past the last.
  const int64_t* bases = nullptr;
  const int64_t* maxima = nullptr;
  uint32_t lane_bytes = 1;  // 1, 2, 4 or 8. No block is wider than a lane.

  uint32_t width(size_t block) const { return first_lines[block + 1] - first_lines[block]; }
};

// Fills `width` lines from 1,024 distances that each fit in `width` bits.
void packBlock(const uint64_t* distances, uint32_t width, uint32_t lane_bytes, uint8_t* lines);

// Writes a block's 1,024 values. Those written as uint32_t must fit it.
void unpackBlock(const PackedBlocks& blocks, size_t block, int64_t* values);
void unpackBlock(const PackedBlocks& blocks, size_t block, uint32_t* values);

// Writes the values at `positions`, which count from the first block. They ascend, and are not
// none.
void readPacked(const PackedBlocks& blocks, std::span<const uint32_t> positions, int64_t* values);
void readPacked(const PackedBlocks& blocks, std::span<const uint32_t> positions, uint32_t* values);

// Clears the bit of each value that is in none of `ranges`, with a pass for each that its block may
// hold. `mask` covers whole blocks. Returns how many of them it had to read.
size_t keepPackedInRanges(const PackedBlocks& blocks, size_t first_block,
                          std::span<const IntegerRange> ranges, std::span<uint64_t> mask);

}  // namespace gamay
