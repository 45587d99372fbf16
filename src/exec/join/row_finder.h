// Looks left rows up in a table. Holds scratch space, so each thread has its own.
#pragma once

#include <span>
#include <vector>

#include "exec/join/join_table.h"

namespace gamay {

class RowFinder {
 public:
  RowFinder(const JoinLayout& layout, const JoinTable& table, const QueryContext& context);

  // For each row, the first right row with its keys or, for ASOF, the nearest; or else kNoRow.
  // The result lasts until the next call, and may be changed.
  std::span<uint32_t> find(const BatchView& left);

 private:
  bool remembers(const Vector& key, size_t row_count);
  void findByEntry(const Vector& key, Selection rows);

  const JoinLayout& layout_;
  const JoinTable& table_;
  std::vector<const Vector*> keys_;
  KeyCoder::Scratch scratch_;
  Buffer<uint32_t> firsts_;

  // What was found for each entry of a lone key's dictionary.
  uint64_t dictionary_identity_ = 0;
  size_t dictionary_rows_seen_ = 0;
  Buffer<uint32_t> first_of_id_;
  MemoryReservation memory_;
  Buffer<uint32_t> unseen_places_;
  Buffer<uint32_t> unseen_rows_;
  Buffer<uint32_t> unseen_firsts_;
};

}  // namespace gamay
