// Sets of rows as bits in 64-bit words, lowest bit first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/buffer.h"

namespace gamay {

constexpr size_t wordsForBits(size_t bits) { return (bits + 63) / 64; }

inline bool testBit(const uint64_t* words, size_t bit) {
  return (words[bit / 64] >> bit % 64 & 1) != 0;
}

inline void setBit(uint64_t* words, size_t bit) { words[bit / 64] |= uint64_t{1} << bit % 64; }

// Clears every bit outside [begin, end).
void keepBitRange(std::span<uint64_t> words, size_t begin, size_t end);

// Writes a bit for each of `flags`, which are 0 or 1, and zeros to the end of the last word.
void packFlags(std::span<const uint8_t> flags, uint64_t* words);

// Writes a bit for each of `positions`, whose count is a multiple of 64: the one of `table` there.
void lookUpBits(const uint64_t* table, std::span<const uint32_t> positions, uint64_t* words);

size_t countBits(std::span<const uint64_t> words);

// Refills `positions` with those of the set bits, each plus `first`.
void listBits(std::span<const uint64_t> words, uint32_t first, Buffer<uint32_t>& positions);

}  // namespace gamay
