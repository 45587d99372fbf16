// Blocks of integers that nearly all have one value, as in a column that is mostly null or zero.
// Only the others, the exceptions, are stored.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "common/bytes.h"

namespace gamay {

// Nothing if the exceptions are too many to read quickly, or would take more than `bytes_max`.
std::optional<std::string> writeSparseBlocks(std::span<const int64_t> values, size_t bytes_max);

// A view of what writeSparseBlocks() wrote. Out is int64_t or, where the values fit it, uint32_t.
class SparseBlocks {
 public:
  // `in` is at a multiple of 8. Throws a kCorrupt Failure unless all can be read safely.
  SparseBlocks(ByteReader& in, size_t block_count);

  int64_t usualValue() const { return usual_; }
  // Of a block's exceptions. The places ascend, and count from the block's start.
  std::span<const uint16_t> places(size_t block) const {
    return {places_ + firsts_[block], count(block)};
  }
  std::span<const int64_t> values(size_t block) const {
    return {values_ + firsts_[block], count(block)};
  }

  template <typename Out>
  void unpack(size_t block, Out* out) const;
  template <typename Out>
  void gather(std::span<const uint32_t> positions, Out* out) const;

 private:
  size_t count(size_t block) const { return firsts_[block + 1] - firsts_[block]; }

  int64_t usual_;
  const int64_t* values_;
  const uint32_t* firsts_;
  const uint16_t* places_;
};

}  // namespace gamay
