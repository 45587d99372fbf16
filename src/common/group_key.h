// One key column of a GroupTable. Whatever its type, it turns values into integer codes, and packs
// those into as few bits as the codes seen so far need.
//
// A text's code is its number in an interner. Entries of a compressed dictionary are dear to read,
// so their ids serve as codes, and the key then takes nothing else until it is cleared.
#pragma once

#include <cstdint>
#include <optional>

#include "common/buffer.h"
#include "common/text_interner.h"
#include "common/vector.h"

namespace gamay {

// Hands out bit fields in a row of 64-bit words.
class KeyLayout {
 public:
  struct Field {
    uint32_t word = 0;
    uint32_t shift = 0;
  };
  Field add(uint32_t bits);

  uint32_t wordCount() const { return word_ + 1; }
  uint32_t bitCount() const { return word_ * 64 + used_bits_; }

 private:
  uint32_t word_ = 0;
  uint32_t used_bits_ = 0;
};

// The packed keys of groups: each group's words, side by side.
struct GroupWords {
  const uint64_t* words = nullptr;
  size_t word_count = 1;

  uint64_t at(uint32_t group, uint32_t word) const { return words[group * word_count + word]; }
};

class GroupKey {
 public:
  struct Codes {
    const int64_t* wide = nullptr;  // Or else the next.
    const uint32_t* narrow = nullptr;
    const uint8_t* nulls = nullptr;
    size_t size = 0;

    int64_t operator[](size_t row) const { return wide != nullptr ? wide[row] : narrow[row]; }
  };

  // At first each code is a whole word, as it is.
  explicit GroupKey(Type type);

  bool keepsIds() const { return kept_dictionary_.has_value(); }
  // Whether the codes of `values` can stand beside those loaded before.
  bool accepts(const Vector& values) const;
  // Takes the first `rows` of `values`, which must last until the next call, as the batch. For
  // `text_hashes`, see TextInterner::internBorrowed().
  void load(const Vector& values, size_t rows, const uint32_t* text_hashes);
  Codes batch() const { return batch_; }
  // Forgets what the codes stand for, but keeps its fields.
  void clear();

  // To change fields: unpack the groups, claim new fields, and pack the groups again.
  void unpack(GroupWords groups, size_t group_count);
  Codes unpacked() const;
  void dropUnpacked();
  // Takes bits for the codes of the groups and the batch, and `spare_bits` more to grow into.
  void claimFields(KeyLayout& layout, uint32_t spare_bits);

  // Keys must pack in the order in which they claimed. Word w of row r is at w * codes.size + r.
  // False, leaving the words spoilt, if a code does not fit the fields.
  bool pack(Codes codes, uint64_t* words) const;

  // Refills `out`, which borrows texts until this key is next changed.
  void read(GroupWords words, Selection groups, size_t group_count, Vector& out) const;
  void append(GroupWords words, Selection groups, Vector& out) const;

  size_t memoryBytes() const;

 private:
  void loadTexts(const Vector& texts, const uint32_t* hashes);
  bool numbersAreIds(const Dictionary& dictionary);
  template <typename Code>
  void readCodes(GroupWords words, Selection groups, Code* codes) const;
  bool isNull(GroupWords words, uint32_t group) const {
    return nullable_ && (words.at(group, null_field_.word) >> null_field_.shift & 1) != 0;
  }

  Type type_;
  std::optional<TextInterner> interner_;
  std::optional<Dictionary> kept_dictionary_;
  uint64_t interner_identity_ = 0;  // As a dictionary.
  Dictionary last_dictionary_;
  bool numbers_are_ids_ = false;  // Of that dictionary.

  Codes batch_;
  Buffer<int64_t> batch_codes_;
  Buffer<uint32_t> batch_numbers_;
  Buffer<int64_t> unpacked_codes_;
  Buffer<uint8_t> unpacked_nulls_;

  IntegerRange range_;
  bool nullable_ = false;
  uint64_t base_ = 0;
  uint32_t bits_ = 64;
  KeyLayout::Field value_field_;
  KeyLayout::Field null_field_;
};

}  // namespace gamay
