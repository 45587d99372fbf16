// Sorts rows that are in memory. Ties keep their order.
//
// As much of the keys as fits is packed into one word with the row's number, each key in the bits
// that its range needs, and the words are sorted with SIMD. Rows that still tie are sorted in the
// same way by what follows. Their ranges are narrower and their texts begin alike, so more fits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/buffer.h"
#include "exec/sort/row_order.h"

namespace gamay {

class RowSorter {
 public:
  // `columns` have no dictionaries. Both must outlive the sorter.
  RowSorter(std::span<const SortKey> keys, std::span<const Vector* const> columns)
      : keys_(keys), columns_(columns) {}

  // `rows` must ascend. Only the first `wanted` are sure to be in their places afterwards.
  void sort(std::span<uint32_t> rows, uint64_t wanted);

 private:
  // Rows that are equal in the keys before `key`, and in its first `equal_bytes`.
  struct Ties {
    std::span<uint32_t> rows;
    size_t key = 0;
    size_t equal_bytes = 0;
  };

  void sortFew(const Ties& ties) const;
  // Fills `words_` with up to `free_bits` of the keys, and moves `ties` past those that fit whole.
  void pack(Ties& ties, uint32_t free_bits);
  // Fills `codes_` with numbers that ascend with the next key. False if they tell only part of it.
  bool writeCodes(Ties& ties);
  bool writeTextCodes(const std::string_view* texts, Ties& ties);

  const std::span<const SortKey> keys_;
  const std::span<const Vector* const> columns_;
  std::vector<Ties> unsorted_;
  Buffer<uint64_t> words_;
  Buffer<uint64_t> codes_;
};

}  // namespace gamay
