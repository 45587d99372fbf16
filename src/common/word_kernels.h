// SIMD loops over arrays of 64-bit words, for packing keys and states and for adding them up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace gamay {

// The bits in which any of `words` differs from `model`. Also copies them, if given a place.
uint64_t differingBits(std::span<const uint64_t> words, uint64_t model, uint64_t* copy = nullptr);

// Writes `high_bits` | n for each of `count` unsigned numbers n of 1, 2, 4 or 8 bytes.
void widenWords(const void* numbers, size_t number_bytes, size_t count, uint64_t high_bits,
                uint64_t* words);

// Mixes each word into its hash, which starts as a seed. All bits of the result are of use, and
// unrelated seeds give unrelated hashes. Not for storing or sending.
void addToHashes(std::span<const uint64_t> words, uint32_t* hashes);

// Where codes lie in words: as their distances from `base`, shifted left.
struct WordField {
  uint64_t base = 0;
  uint32_t shift = 0;
};

// Puts each code into its word, which it replaces if the field starts at bit 0. Returns all the
// distances ORed together.
uint64_t packField(std::span<const int64_t> codes, WordField field, uint64_t* words);
uint64_t packField(std::span<const uint32_t> codes, WordField field, uint64_t* words);

// All the values ORed together, each negative one with its bits inverted. So if that has n bits,
// they all lie in [-2^n, 2^n).
uint64_t magnitudeBits(std::span<const int64_t> values);

enum class WordOperation : uint8_t { kPlus, kMinus, kTimes, kQuotient, kRemainder };

struct WordOperand {
  const int64_t* values = nullptr;
  int64_t constant = 0;  // In every row, if there are no values.
};

// Writes `count` results, modulo 2^64. Returns an n such that no true result is beyond ±2^n.
// Division needs operands in [0, 2^52) and no divisor of 0; else its results are void, and n > 64.
int combineWords(WordOperation operation, WordOperand a, WordOperand b, size_t count,
                 int64_t* results);

// Writes where each run of equal numbers ends, and returns how many there are. Gives up, returning
// 0, once they prove shorter than `length_min` on average. `ends` has room for all the numbers.
size_t findLongRuns(std::span<const uint32_t> numbers, size_t length_min, uint32_t* ends);

// Exact, for fewer than 2^32 values.
__int128 sumOfIntegers(std::span<const int64_t> values);

}  // namespace gamay
