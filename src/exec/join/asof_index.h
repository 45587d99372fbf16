// For an ASOF join: the right rows of each key, in the order of their ASOF values.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "exec/join/key_index.h"

namespace gamay {

// Once built it is immutable, so threads share it.
class AsofIndex {
 public:
  static constexpr size_t kBytesPerRow = 24;

  // It is whole once `work` has done the stages that this adds, after those of `keys`.
  AsofIndex(const JoinLayout& layout, const Batch& rows, const KeyIndex& keys, StagedWork& work);

  // Replaces the first row of each chain by its nearest to the left value, or by kNoRow.
  void findNearest(const Vector& left_values, Selection rows, uint32_t* firsts) const;

  size_t memoryBytes() const { return entries_.memoryBytes() + ends_.memoryBytes(); }

 private:
  struct Entry {
    int64_t code;  // In the values' order. Of a text it tells only the first bytes.
    uint32_t row;
  };

  void findChains(const KeyIndex& keys, size_t first, size_t count);
  void placeEntries(size_t first, size_t count);
  void sortChains(size_t first, size_t count);
  bool sortLongChains();
  void sort(std::span<Entry> entries) const;
  bool isBefore(const Entry& a, const Entry& b) const;
  // The entries of the chain that begins with row `first`.
  size_t beginOf(size_t first) const { return first == 0 ? 0 : ends_[first - 1]; }

  const JoinLayout& layout_;
  const Batch& rows_;
  const Vector& values_;
  const bool is_text_;
  Buffer<Entry> entries_;  // By chain, without nulls.
  Buffer<uint32_t> ends_;  // By the chain's first row.

  Buffer<uint32_t> chain_of_row_;
  std::mutex listing_;
  std::vector<std::span<Entry>> unsorted_;
};

// `pool` has two right rows for each left row, at i and at i + count, whose ASOF values are null
// where there is no match. Writes the position of the nearer one.
void chooseNearer(const JoinLayout& layout, const Batch& pool, std::span<uint32_t> chosen);

}  // namespace gamay
