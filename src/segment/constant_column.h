// A column whose rows all have one value, which is not null.
#pragma once

#include <algorithm>

#include "segment/segment.h"

namespace gamay {

// Its bounds, or its dictionary of one entry, let a filter on it settle the whole segment.
class ConstantColumn final : public Column {
 public:
  explicit ConstantColumn(Value value) : value_(std::move(value)) {
    if (type().physical() == Physical::kText) text_ = value_.as<std::string_view>();
  }
  ConstantColumn(const ConstantColumn&) = delete;

  Type type() const override { return value_.type(); }

  void read(std::span<const RowId> rows, bool /*with_nulls*/, Vector& out) const override {
    if (const std::optional<Dictionary> entries = dictionary()) {
      std::fill_n(out.resetIds(rows.size(), *entries), rows.size(), 0);
      return;
    }
    withPhysicalType(type().physical(), [&]<typename T>() {
      std::fill_n(out.resetFlat<T>(rows.size()), rows.size(), value_.as<T>());
    });
  }

  bool mayHaveNulls() const override { return false; }
  void readNullBits(size_t /*first_word*/, std::span<uint64_t> words) const override {
    std::ranges::fill(words, 0);
  }

  std::optional<IntegerRange> integerBounds() const override {
    if (type().physical() != Physical::kInteger) return std::nullopt;
    return IntegerRange{value_.as<int64_t>(), value_.as<int64_t>()};
  }
  std::optional<Dictionary> dictionary() const override {
    if (type().physical() != Physical::kText) return std::nullopt;
    return Dictionary{.identity = identity_, .size = 1, .sorted = true, .values = &text_};
  }

 private:
  const Value value_;
  std::string_view text_;
  const uint64_t identity_ = Dictionary::newIdentity();
};

}  // namespace gamay
