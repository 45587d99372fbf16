// Finds the right rows that have a key. They form a chain, and the index gives its first row.
//
// By how densely the keys' codes fill their range, it is an array, a bitmap whose set bits are
// numbered, or a hash table. The first two keep keys in order, and so the cache is used well by
// left rows that come in order too.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>

#include "exec/join/key_coder.h"
#include "exec/join/staged_work.h"

namespace gamay {

// Once built it is immutable, so threads share it.
class KeyIndex {
 public:
  static constexpr size_t kRowsMax = size_t{1} << 30;
  // With the chains.
  static constexpr size_t kBytesPerRowMax = 24;

  // It is whole once `work` has done the stages that this adds, and the earlier ones must fill
  // `rows`. To be quicker, a small index may take up to `spare_bytes`, however few the rows.
  static std::unique_ptr<KeyIndex> make(const JoinLayout& layout, const KeySummary& summary,
                                        const Batch& rows, size_t spare_bytes, StagedWork& work);
  virtual ~KeyIndex() = default;

  // Writes the first row for each of `rows`, or kNoRow. If the join needs only keys, any other
  // number may stand for a row.
  void find(std::span<const Vector* const> keys, Selection rows, KeyCoder::Scratch& scratch,
            uint32_t* firsts) const {
    lookUp({keys, rows, coder_.code(keys, rows, scratch)}, firsts);
  }

  // For each row, the next with its key, or kNoRow. Null if no chain has a second.
  const uint32_t* nextRows() const { return has_repeats_ ? next_.data() : nullptr; }

  virtual bool hashes() const { return false; }
  size_t memoryBytes() const { return next_.memoryBytes() + slotBytes(); }

 protected:
  struct CodedRows {
    std::span<const Vector* const> keys;
    Selection rows;
    std::span<const uint64_t> codes;
  };

  KeyIndex(const JoinLayout& layout, KeyCoder coder, const Batch& rows);

  // Adds a stage that gives `visit` all the right rows, a batch at a time.
  void addPass(StagedWork& work, std::function<void(const CodedRows&)> visit);
  // Adds a pass that gives `link` each batch and its rows' places in the chains, to be filled.
  void addLinking(StagedWork& work, std::function<void(const CodedRows&, uint32_t* next)> link);

  const JoinLayout& layout_;
  const KeyCoder coder_;
  const size_t row_count_;
  std::vector<const Vector*> right_keys_;

 private:
  virtual void lookUp(const CodedRows& rows, uint32_t* firsts) const = 0;
  virtual size_t slotBytes() const = 0;

  Buffer<uint32_t> next_;
  std::atomic<bool> has_repeats_ = false;
};

}  // namespace gamay
