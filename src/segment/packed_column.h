// A column as packed codes that ascend with its values, so that a range of values is a range of
// codes, and each block's extremes tell whether it needs reading. A view into a segment.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "common/decimal_code.h"
#include "common/dictionary.h"
#include "common/value.h"
#include "index/code_set.h"
#include "segment/format.h"
#include "segment/packed_integers.h"

namespace gamay {

struct PackedColumn {
  Physical physical{};
  Encoding encoding{};
  PackedIntegers codes;  // Of the rows or, in a multi-value column, of their elements.
  std::optional<Dictionary> dictionary;
  DecimalCode decimal;  // For Encoding::kDecimal.
  bool sorted = false;  // The codes ascend.

  // For each block of a single-value column. A sum is of the numbers that are not null: the bits of
  // a double, or an integer that wraps around. Text has none.
  std::span<const uint64_t> block_sums;
  std::span<const uint16_t> block_null_counts;

  // The ends of `ranges` must have the column's physical form.
  CodeSet codesFor(std::span<const ValueRange> ranges) const;
  // `type` is the column's.
  Value valueOf(int64_t code, Type type) const;
};

}  // namespace gamay
