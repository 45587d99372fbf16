// A HyperLogLog sketch of 1,024 registers: estimates a count of distinct values to about 3%.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/checksum.h"
#include "common/hash.h"
#include "common/ordered_code.h"

namespace gamay {

class DistinctSketch {
 public:
  void add(int64_t value) { addHash(mixBits(~static_cast<uint64_t>(value))); }
  void add(double value) { add(orderedCode(value)); }
  void add(std::string_view value) { addHash(checksumOf(value)); }
  // For a text whose checksumOf() is at hand.
  void addHash(uint64_t hash) {
    uint8_t& rank = registers_[hash >> (64 - kIndexBits)];
    const int zeros = std::countr_zero(hash | uint64_t{1} << (64 - kIndexBits));
    if (zeros >= rank) [[unlikely]]
      rank = static_cast<uint8_t>(zeros + 1);
  }

  // Adds the values of the sketch that has these registers. Throws a kCorrupt Failure if too few.
  void merge(std::string_view registers);

  uint64_t estimate() const;

  std::span<const uint8_t> registers() const { return registers_; }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(registers_.data()), registers_.size()};
  }

 private:
  static constexpr int kIndexBits = 10;

  std::array<uint8_t, size_t{1} << kIndexBits> registers_{};
};

}  // namespace gamay
