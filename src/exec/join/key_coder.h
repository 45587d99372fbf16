// Makes one code of a row's keys. Numbers are packed, exactly, into the range that the right side
// spans. Texts, and numbers that span too much, are hashed.
#pragma once

#include <span>
#include <vector>

#include "exec/join/key_summary.h"

namespace gamay {

// Immutable, so threads share it.
class KeyCoder {
 public:
  // Of keys that can match nothing.
  static constexpr uint64_t kNoCode = UINT64_MAX;

  struct Scratch {
    Buffer<int64_t> values;
    Buffer<uint64_t> codes;
  };

  // A right row's code has at most `code_bits`, which are fewer than 64.
  KeyCoder(const JoinLayout& layout, const KeySummary& right, int code_bits);

  // Whether equal codes mean equal keys.
  bool isExact() const { return is_exact_; }
  // If it is: every right row's code is below this. A left row's may be anything.
  uint64_t codeCount() const { return code_count_; }

  // The result is in `scratch`.
  std::span<const uint64_t> code(std::span<const Vector* const> keys, Selection rows,
                                 Scratch& scratch) const;

 private:
  struct Digit {
    int64_t min = 0;
    uint64_t max_distance = 0;
    bool has_null = false;  // One that matches. It comes after the values.

    uint64_t radix() const { return max_distance + (has_null ? 2 : 1); }
  };

  void pack(std::span<const Vector* const> keys, Selection rows, Scratch& scratch) const;

  const JoinLayout& layout_;
  const int code_bits_;
  std::vector<Digit> digits_;
  bool is_exact_ = true;
  uint64_t code_count_ = 1;
};

}  // namespace gamay
