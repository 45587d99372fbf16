#include "common/group_key.h"

#include <bit>

#include "common/ordered_code.h"

namespace gamay {
namespace {

uint64_t lowBits(uint32_t bits) { return bits == 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1; }

}  // namespace

KeyLayout::Field KeyLayout::add(uint32_t bits) {
  if (bits == 0) return {};
  if (used_bits_ + bits > 64) {
    ++word_;
    used_bits_ = 0;
  }
  used_bits_ += bits;
  return {word_, used_bits_ - bits};
}

GroupKey::GroupKey(Type type) : physical_(type.physical()) {
  if (physical_ == Physical::kText) interner_.emplace();
}

void GroupKey::load(const Vector& values, size_t rows) {
  batch_ = {.nulls = values.nulls(), .size = rows};
  if (physical_ == Physical::kInteger && values.dictionary() == nullptr) {
    batch_.values = values.values<int64_t>();
    return;
  }
  int64_t* codes = batch_codes_.resize(rows);
  batch_.values = codes;
  if (physical_ == Physical::kText) {
    interner_->intern(values, rows, batch_numbers_.resize(rows));
    std::ranges::copy(batch_numbers_, codes);
  } else if (physical_ == Physical::kReal) {
    for (size_t row = 0; row < rows; ++row) codes[row] = orderedCode(values.at<double>(row));
  } else {
    const Dictionary dictionary = *values.dictionary();
    const uint32_t* ids = values.ids();
    for (size_t row = 0; row < rows; ++row) codes[row] = dictionary.at<int64_t>(ids[row]);
  }
}

GroupKey::Codes GroupKey::groups() const {
  return {group_codes_.data(), nullable_ ? group_nulls_.data() : nullptr, group_codes_.size()};
}

void GroupKey::measure() {
  if (batch_.nulls != nullptr && !nullable_) {
    nullable_ = true;
    group_nulls_.assign(group_codes_.size(), 0);
  }
  IntegerRange range{INT64_MAX, INT64_MIN};
  for (const Codes codes : {groups(), batch_}) {
    for (size_t row = 0; row < codes.size; ++row) {
      if (codes.nulls != nullptr && codes.nulls[row] != 0) continue;
      range.min = std::min(range.min, codes.values[row]);
      range.max = std::max(range.max, codes.values[row]);
    }
  }
  range_ = range.min <= range.max ? range : IntegerRange{};
}

void GroupKey::claimFields(KeyLayout& layout, uint32_t spare_bits) {
  const uint64_t span = static_cast<uint64_t>(range_.max) - static_cast<uint64_t>(range_.min);
  bits_ = std::min<uint32_t>(64, std::bit_width(span) + spare_bits);
  // Texts are numbered upward. Numbers may drift either way, so they get room on both sides.
  const uint64_t room_below = interner_ ? 0 : (lowBits(bits_) - span) / 2;
  base_ = static_cast<uint64_t>(range_.min) - room_below;
  value_field_ = layout.add(bits_);
  if (nullable_) null_field_ = layout.add(1);
}

bool GroupKey::pack(Codes codes, uint64_t* words) const {
  uint64_t* __restrict target = words + value_field_.word * codes.size;
  const uint64_t base = base_;
  const uint32_t shift = value_field_.shift;
  uint64_t bits_used = 0;
  if (codes.nulls == nullptr) {
    for (size_t row = 0; row < codes.size; ++row) {
      const uint64_t distance = static_cast<uint64_t>(codes.values[row]) - base;
      bits_used |= distance;
      target[row] |= distance << shift;
    }
  } else {
    if (!nullable_) return false;
    uint64_t* null_target =
        target + (int64_t{null_field_.word} - value_field_.word) * static_cast<int64_t>(codes.size);
    for (size_t row = 0; row < codes.size; ++row) {
      const bool is_null = codes.nulls[row] != 0;
      const uint64_t distance = is_null ? 0 : static_cast<uint64_t>(codes.values[row]) - base;
      bits_used |= distance;
      target[row] |= distance << shift;
      null_target[row] |= uint64_t{is_null} << null_field_.shift;
    }
  }
  return bits_used <= lowBits(bits_);
}

void GroupKey::addGroups(std::span<const uint32_t> rows) {
  int64_t* codes = group_codes_.extend(rows.size());
  for (const uint32_t row : rows) *codes++ = batch_.values[row];
  if (!nullable_) return;
  uint8_t* nulls = group_nulls_.extend(rows.size());
  for (const uint32_t row : rows) *nulls++ = batch_.nulls != nullptr ? batch_.nulls[row] : 0;
}

void GroupKey::appendGroupValues(Selection groups, Vector& out) const {
  if (physical_ == Physical::kInteger && !nullable_ && out.size() == 0) {
    auto* values = out.resetFlat<int64_t>(groups.size);
    for (size_t i = 0; i < groups.size; ++i) values[i] = group_codes_[groups[i]];
    return;
  }
  for (size_t i = 0; i < groups.size; ++i) {
    const int64_t code = group_codes_[groups[i]];
    if (nullable_ && group_nulls_[groups[i]] != 0) {
      out.pushNull();
    } else if (physical_ == Physical::kText) {
      out.push(interner_->texts()[code]);
    } else if (physical_ == Physical::kReal) {
      out.push(fromOrderedCode<double>(code));
    } else {
      out.push(code);
    }
  }
}

size_t GroupKey::memoryBytes() const {
  return batch_codes_.memoryBytes() + batch_numbers_.memoryBytes() + group_codes_.memoryBytes() +
         group_nulls_.memoryBytes() + (interner_ ? interner_->memoryBytes() : 0);
}

}  // namespace gamay
