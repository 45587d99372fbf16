// Numbers the distinct rows of some key columns from zero, in order of first appearance. Nulls are
// equal. For one thread at a time.
//
// The keys of a row are packed into as few bits as the values seen so far need. While those are
// few, they index an array directly; past that they are hashed. When a value does not fit, the
// table is laid out afresh. So it needs no statistics, and a filter shrinks it by itself.
// While a lone key arrives in ascending order, no table is made at all.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/buffer.h"
#include "common/group_key.h"
#include "common/vector.h"

namespace gamay {

class GroupTable {
 public:
  explicit GroupTable(std::span<const Type> key_types);

  size_t size() const { return group_count_; }

  // Writes the group of each of the first `rows`, adding those that are new.
  void findOrAdd(std::span<const Vector* const> keys, size_t rows, uint32_t* groups);

  // The rows that the last call made into groups, in the groups' order.
  std::span<const uint32_t> rowsOfNewGroups() const { return new_rows_; }

  // Appends key column `key` of the chosen groups.
  void appendKeys(size_t key, Selection groups, Vector& out) const {
    keys_[key].appendGroupValues(groups, out);
  }

  size_t memoryBytes() const;

 private:
  struct Slot {
    uint64_t hash;  // Of a key of one word, this is the key in another form.
    uint32_t group;
  };

  bool isDirect() const { return slots_.empty(); }
  // False, having done nothing, once the keys have left their order.
  bool numberIfAscending(uint32_t* groups);
  bool packKeys(GroupKey::Codes (GroupKey::*codes)() const, size_t rows);
  KeyLayout claimFields(uint32_t spare_bits);
  void rebuild(size_t batch_rows);
  void probe(size_t rows, uint32_t* groups);
  void probeDirect(size_t rows, uint32_t* groups);
  template <bool kOneWord>
  void probeHashed(size_t rows, uint32_t* groups);

  std::vector<GroupKey> keys_;
  uint32_t group_count_ = 0;
  uint32_t word_count_ = 0;  // 0 until a table is made.

  Buffer<uint32_t> direct_;
  Buffer<Slot> slots_;
  Buffer<uint64_t> group_words_;  // For keys of several words: each group's, side by side.

  Buffer<uint64_t> words_;  // The batch's first words, then its second, and so on.
  Buffer<uint64_t> hashes_;
  Buffer<uint32_t> new_rows_;
};

}  // namespace gamay
