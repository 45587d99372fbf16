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

// None, or one for each key. Each is null, or as TextInterner::internBorrowed() takes.
using TextHashes = std::span<const uint32_t* const>;

class GroupTable {
 public:
  explicit GroupTable(std::span<const Type> key_types);

  size_t size() const { return group_count_; }
  // How many different keys it has room for as an array, or else SIZE_MAX.
  size_t keyCountMax() const { return form_ == Form::kDirect ? slots_.size() : SIZE_MAX; }

  // Whether a key is held as ids of a compressed dictionary.
  bool keepsIds() const { return std::ranges::any_of(keys_, &GroupKey::keepsIds); }
  // Only such ids can make this false, and then the table must be cleared first.
  bool accepts(std::span<const Vector* const> keys) const;

  // Writes the group of each of the first `rows`, adding those that are new.
  void assignGroups(std::span<const Vector* const> keys, size_t rows, uint32_t* groups,
                    TextHashes text_hashes = {});
  // The same, and lists the rows that it made into groups, in the groups' order.
  void findOrAdd(std::span<const Vector* const> keys, size_t rows, uint32_t* groups);
  std::span<const uint32_t> rowsOfNewGroups() const { return new_rows_; }

  // Refills `groups` with them all, in the order in which their keys are quickest to read.
  void listGroups(Buffer<uint32_t>& groups) const;
  // Refills `out` with key column `key` of the chosen groups. It borrows texts until the table
  // next changes.
  void readKeys(size_t key, Selection groups, Vector& out) const {
    keys_[key].read(groupWords(), groups, group_count_, out);
  }
  // Appends copies. Not for a table that keeps ids.
  void appendKeys(size_t key, Selection groups, Vector& out) const {
    keys_[key].append(groupWords(), groups, out);
  }

  // Drops the groups, but stays laid out for about as many like them.
  void clear();

  size_t memoryBytes() const;

 private:
  enum class Form : uint8_t { kAscending, kDirect, kHashed };

  GroupWords groupWords() const { return {group_words_.data(), word_count_}; }
  // False, having done nothing, once the keys have left their order.
  bool numberIfAscending(uint32_t* groups);
  bool packKeys(GroupKey::Codes (GroupKey::*codes)() const, size_t rows);
  KeyLayout claimFields(uint32_t spare_bits);
  void layOut(size_t groups_max);
  void makeSlots(size_t groups_max);
  void probe(size_t rows, uint32_t* groups);
  template <bool kAddsMany>
  void probeDirect(size_t rows, uint32_t* groups);
  template <size_t kWords, bool kAddsMany, bool kPrefetches>
  void probeHashed(size_t rows, uint32_t* groups);

  std::vector<GroupKey> keys_;
  Form form_ = Form::kAscending;
  uint32_t group_count_ = 0;
  uint32_t word_count_ = 1;
  uint32_t tight_bits_ = 0;  // What the keys needed when they were last laid out.
  bool adds_many_ = true;    // As the last batch did.

  Buffer<uint32_t> slots_;  // Groups, by their key or its hash.
  Buffer<uint64_t> group_words_;

  Buffer<uint64_t> words_;  // The batch's first words, then its second, and so on.
  Buffer<uint32_t> hashes_;
  Buffer<uint32_t> new_rows_;
};

}  // namespace gamay
