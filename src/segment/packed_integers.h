// Integers in blocks of 1,024, each block packed into as few bits as its own range needs. Any one
// can be read directly, and predicates run on them without unpacking to full width. Where nearly
// all are the same, the blocks are sparse instead.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/bit_packing.h"
#include "common/type.h"
#include "index/code_set.h"
#include "segment/sparse_blocks.h"

namespace gamay {

std::string packIntegers(std::span<const int64_t> values);

// The bits that packIntegers() would spend on the values themselves.
uint64_t packedBitCount(std::span<const int64_t> values);

// A view of what packIntegers() wrote. Safe to use from any thread.
class PackedIntegers {
 public:
  PackedIntegers() = default;
  // Throws a kCorrupt Failure unless `bytes` holds `size` integers.
  PackedIntegers(std::string_view bytes, size_t size);

  size_t size() const { return size_; }
  size_t blockCount() const { return (size_ + kBlockRows - 1) / kBlockRows; }
  IntegerRange bounds() const { return bounds_; }
  IntegerRange blockBounds(size_t block) const {
    return {blocks_.bases[block], blocks_.maxima[block]};
  }
  // The lines of a block or, if it is sparse, its exceptions. Each takes about as long to test.
  uint32_t blockWidth(size_t block) const {
    return sparse_ ? sparse_->places(block).size() : blocks_.width(block);
  }

  int64_t at(uint32_t position) const;
  // `positions` ascend. Out is int64_t or, where the values fit it, uint32_t.
  template <typename Out>
  void read(std::span<const uint32_t> positions, Out* values) const;
  // Fills 1,024 slots, and returns how many of them hold values.
  size_t readBlock(size_t block, uint32_t* values) const;

  // Clears the bit of each value that is not in `codes`. `mask` starts at `first_block`, covers
  // whole blocks, and has no bit set past the last value. Returns how many blocks it had to read.
  size_t keepMatching(const CodeSet& codes, size_t first_block, std::span<uint64_t> mask) const;

  // For ascending values: the position of the first one above `value`.
  uint32_t upperBound(int64_t value) const;

  // These unpack every value, so that a reader can trust ids and offsets as indexes into memory.
  bool allWithin(IntegerRange range) const;
  bool ascends() const;

 private:
  void openLines(ByteReader& in);
  template <typename Out>
  void unpack(size_t block, Out* values) const;
  template <typename Out>
  void readSparse(std::span<const uint32_t> positions, Out* values) const;
  bool areFewToTest(size_t first_block, std::span<const uint64_t> mask) const;
  size_t keepOneByOne(const CodeSet& codes, size_t first_block, std::span<uint64_t> mask) const;
  bool keepMatchingInBlock(const CodeSet& codes, size_t block, uint64_t* mask) const;
  template <typename Test>
  bool allBlocksPass(Test test) const;

  size_t size_ = 0;
  PackedBlocks blocks_;  // Only their extremes, if the blocks are sparse.
  std::optional<SparseBlocks> sparse_;
  IntegerRange bounds_;
};

}  // namespace gamay
