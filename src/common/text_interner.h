// Numbers distinct texts from zero, in order of first appearance. For one thread at a time.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/buffer.h"
#include "common/text_arena.h"
#include "common/vector.h"

namespace gamay {

class TextInterner {
 public:
  // Writes the number of each of the first `rows` of `texts`. If that has a dictionary, an entry
  // is looked at once, however many rows and batches name it.
  void intern(const Vector& texts, size_t rows, uint32_t* numbers);

  // For texts whose hashes are known. They are not copied, so must last until clear(). One that
  // shares its hash with another may get its number out of turn.
  void internBorrowed(std::span<const std::string_view> texts, const uint32_t* hashes,
                      uint32_t* numbers);
  static uint32_t hashOf(std::string_view text);

  // By number. The characters never move.
  std::span<const std::string_view> texts() const { return texts_; }

  // Keeps its memory.
  void clear();
  size_t memoryBytes() const;

 private:
  // The hash spares a look at the text, both when probing and when the table grows.
  struct Slot {
    uint32_t hash;
    uint32_t number;
  };

  void internRun(std::span<const std::string_view> texts, uint32_t* numbers);
  void prefetch(std::span<const uint32_t> hashes) const;
  uint32_t findOrAdd(std::string_view text, uint32_t hash);
  void reserve(size_t text_count);
  size_t firstSlotOf(uint32_t hash) const { return uint64_t{hash} * slots_.size() >> 32; }
  bool remembers(const Dictionary& dictionary, size_t rows);

  Buffer<Slot> slots_;  // A power of two, probed in order, and at most half full.
  Buffer<std::string_view> texts_;
  TextArena arena_;

  uint64_t dictionary_identity_ = 0;
  size_t dictionary_rows_seen_ = 0;
  Buffer<uint32_t> number_of_id_;
};

}  // namespace gamay
