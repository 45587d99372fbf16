// Any set of byte values, in a form that SIMD can look up.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace gamay {

class ByteSet {
 public:
  void add(uint8_t byte) { rows_[rowOf(byte)] |= bitOf(byte); }
  bool contains(uint8_t byte) const { return (rows_[rowOf(byte)] & bitOf(byte)) != 0; }

  // Writes a bit for each of `bytes`, set if it is in the set, and zeros to the end of the word.
  void mark(std::span<const uint8_t> bytes, uint64_t* bits) const;

 private:
  static size_t rowOf(uint8_t byte) { return (byte / 128 * 16) + (byte % 16); }
  static uint8_t bitOf(uint8_t byte) { return static_cast<uint8_t>(1 << (byte / 16 % 8)); }

  std::array<uint8_t, 32> rows_{};
};

}  // namespace gamay
