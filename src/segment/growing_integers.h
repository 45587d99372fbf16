// Integers that one thread appends while others read, without locks. They are kept in chunks, each
// as narrow as its values allow, and each with its extremes, so that a filter reads little.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "common/append_only.h"
#include "common/narrow_integers.h"
#include "index/code_set.h"

namespace gamay {

// A reader may ask only for the positions that the writer has told it of since appending them.
class GrowingIntegers {
 public:
  // These three are for the writer alone.
  void append(std::span<const int64_t> values);
  size_t size() const { return size_; }
  size_t memoryBytes() const { return memory_bytes_; }

  // Nothing while it is empty.
  std::optional<IntegerRange> bounds() const;
  // Of the latest chunk.
  uint32_t laneBytes() const { return lane_bytes_.load(std::memory_order_relaxed); }

  // `positions` ascend. Out is int64_t, or uint32_t if the values fit that.
  template <typename Out>
  void read(std::span<const uint32_t> positions, Out* values) const;

  // The same for all of its first positions, in any order.
  template <typename Out>
  void reorder(std::span<const uint32_t> order, Out* values) const;

  // Clears the bit of each value that is not in `codes`. `mask` has whole blocks of 1,024, from
  // `first_block` on. Returns how many values it had to read.
  size_t keepMatching(const CodeSet& codes, size_t first_block, std::span<uint64_t> mask) const;

 private:
  static constexpr size_t kChunkValues = 4096;

  // Each end is read on its own, and only ever moves outwards.
  class Extremes {
   public:
    IntegerRange get() const;
    void include(IntegerRange range);

   private:
    std::atomic<int64_t> min_ = INT64_MAX;
    std::atomic<int64_t> max_ = INT64_MIN;
  };

  struct Chunk {
    NarrowIntegers integers;
    Extremes extremes;
    std::unique_ptr<std::byte[]> memory;
  };

  const Chunk& chunkOf(size_t position) const;
  template <typename Out>
  void gather(std::span<const uint32_t> positions, Out* values) const;
  template <typename Lane, typename Out>
  void reorderAs(std::span<const uint32_t> order, int64_t base, Out* values) const;
  void appendToLastChunk(std::span<const int64_t> values);
  Chunk& makeChunk(IntegerRange expected, uint32_t lane_bytes_min);
  void widenLastChunk(IntegerRange expected);

  PublishedArray<const Chunk*> directory_;
  Extremes extremes_;
  std::atomic<uint32_t> lane_bytes_ = 1;

  // A chunk that a value does not fit gives way to a wider copy. Readers may go on with the old.
  std::deque<Chunk> chunks_;
  size_t size_ = 0;
  size_t memory_bytes_ = 0;
};

}  // namespace gamay
