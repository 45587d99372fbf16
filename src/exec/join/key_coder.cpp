#include "exec/join/key_coder.h"

#include "exec/row_hash.h"

namespace gamay {
namespace {

// Partitions take those from 1 on.
constexpr uint64_t kTableSeed = 0;

}  // namespace

KeyCoder::KeyCoder(const JoinLayout& layout, const KeySummary& right, int code_bits)
    : layout_(layout), code_bits_(code_bits) {
  const uint64_t count_max = uint64_t{1} << code_bits;
  for (size_t k = 0; k < right.keys.size() && is_exact_; ++k) {
    const auto [bounds, has_null] = right.keys[k];
    Digit& digit = digits_.emplace_back(Digit{.has_null = has_null && layout.nullsMatch(k)});
    if (bounds.min <= bounds.max) {
      digit.min = bounds.min;
      digit.max_distance = distanceBetween(bounds.min, bounds.max);
    }
    is_exact_ = layout.right.types[layout.right.keys[k]].physical() != Physical::kText &&
                digit.max_distance < count_max &&
                !__builtin_mul_overflow(code_count_, digit.radix(), &code_count_) &&
                code_count_ <= count_max;
  }
}

std::span<const uint64_t> KeyCoder::code(std::span<const Vector* const> keys, Selection rows,
                                         Scratch& scratch) const {
  uint64_t* codes = scratch.codes.resize(rows.size);
  if (!is_exact_) {
    hashRows(keys, rows, kTableSeed, codes);
    const int spare_bits = 64 - code_bits_;
    for (size_t i = 0; i < rows.size; ++i) codes[i] >>= spare_bits;
  } else if (keys.size() == 1 && !layout_.nullsMatch(0)) {
    const int64_t* values = keyCodes(*keys[0], rows, scratch.values).data();
    const int64_t min = digits_[0].min;
    for (size_t i = 0; i < rows.size; ++i) codes[i] = distanceBetween(min, values[i]);
  } else {
    pack(keys, rows, scratch);
  }
  for (size_t k = 0; k < keys.size(); ++k) {
    const uint8_t* nulls = keys[k]->nulls();
    if (nulls == nullptr || (is_exact_ ? digits_[k].has_null : layout_.nullsMatch(k))) continue;
    for (size_t i = 0; i < rows.size; ++i) codes[i] = nulls[rows[i]] != 0 ? kNoCode : codes[i];
  }
  return scratch.codes;
}

void KeyCoder::pack(std::span<const Vector* const> keys, Selection rows, Scratch& scratch) const {
  uint64_t* codes = scratch.codes.assign(rows.size, 0);
  for (size_t k = 0; k < keys.size(); ++k) {
    const Digit digit = digits_[k];
    const uint64_t radix = digit.radix();
    const int64_t* values = keyCodes(*keys[k], rows, scratch.values).data();
    const uint8_t* nulls = digit.has_null ? keys[k]->nulls() : nullptr;
    for (size_t i = 0; i < rows.size; ++i) {
      const bool is_null = nulls != nullptr && nulls[rows[i]] != 0;
      const uint64_t distance = distanceBetween(digit.min, values[i]);
      const bool can_match = (codes[i] != kNoCode) & (is_null | (distance <= digit.max_distance));
      codes[i] = can_match ? codes[i] * radix + (is_null ? radix - 1 : distance) : kNoCode;
    }
  }
}

}  // namespace gamay
