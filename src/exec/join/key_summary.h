// What is known of the right side's keys before a table or a filter is made of them.
#pragma once

#include <vector>

#include "exec/join/join_layout.h"
#include "exec/key_codes.h"

namespace gamay {

struct KeySummary {
  struct Key {
    IntegerRange bounds = kNoCodes;  // Of the codes of those that are not null.
    bool has_null = false;
  };

  explicit KeySummary(const JoinLayout& layout) : keys(layout.right.keys.size()) {}

  void add(const JoinSide& side, const BatchView& rows, Buffer<int64_t>& scratch);
  void add(const KeySummary& other);

  uint64_t row_count = 0;
  std::vector<Key> keys;
};

}  // namespace gamay
