#include "common/group_key.h"

#include <bit>
#include <numeric>

#include "common/check.h"
#include "common/ordered_code.h"
#include "common/word_kernels.h"

namespace gamay {
namespace {

uint64_t lowBits(uint32_t bits) { return bits == 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1; }

const Dictionary* compressedDictionaryOf(const Vector& values) {
  const Dictionary* dictionary = values.dictionary();
  return dictionary != nullptr && dictionary->compressed != nullptr ? dictionary : nullptr;
}

}  // namespace

KeyLayout::Field KeyLayout::add(uint32_t bits) {
  if (used_bits_ + bits > 64) {
    ++word_;
    used_bits_ = 0;
  }
  used_bits_ += bits;
  // A field of no bits holds only zeros, so any place will do but one that starts a word.
  return {word_, std::min(used_bits_ - bits, 63U)};
}

GroupKey::GroupKey(Type type) : type_(type) {
  if (type.physical() == Physical::kText) interner_.emplace();
}

bool GroupKey::accepts(const Vector& values) const {
  const Dictionary* compressed = compressedDictionaryOf(values);
  if (keepsIds())
    return compressed != nullptr && compressed->identity == kept_dictionary_->identity;
  return compressed == nullptr || interner_->texts().empty();
}

void GroupKey::load(const Vector& values, size_t rows, const uint32_t* text_hashes) {
  batch_ = {.nulls = values.nulls(), .size = rows};
  if (interner_) return loadTexts(values, text_hashes);
  if (type_.physical() == Physical::kInteger && values.dictionary() == nullptr) {
    batch_.wide = values.values<int64_t>();
    return;
  }
  int64_t* codes = batch_codes_.resize(rows);
  batch_.wide = codes;
  if (type_.physical() == Physical::kReal) {
    for (size_t row = 0; row < rows; ++row) codes[row] = orderedCode(values.at<double>(row));
  } else {
    const Dictionary dictionary = *values.dictionary();
    const uint32_t* ids = values.ids();
    for (size_t row = 0; row < rows; ++row) codes[row] = dictionary.at<int64_t>(ids[row]);
  }
}

void GroupKey::loadTexts(const Vector& texts, const uint32_t* hashes) {
  GAMAY_CHECK(accepts(texts));
  if (const Dictionary* compressed = compressedDictionaryOf(texts)) kept_dictionary_ = *compressed;
  if (interner_identity_ == 0) interner_identity_ = Dictionary::newIdentity();
  if (keepsIds() || (texts.dictionary() != nullptr && numbersAreIds(*texts.dictionary()))) {
    batch_.narrow = texts.ids();
    return;
  }
  uint32_t* numbers = batch_numbers_.resize(batch_.size);
  batch_.narrow = numbers;
  if (hashes != nullptr) {
    interner_->internBorrowed({texts.values<std::string_view>(), batch_.size}, hashes, numbers);
  } else {
    interner_->intern(texts, batch_.size, numbers);
  }
}

// A small dictionary is interned whole. Most segments of a table have the same one, and then their
// ids need no translation.
bool GroupKey::numbersAreIds(const Dictionary& dictionary) {
  constexpr size_t kRowsPerEntryMin = 8;
  if (dictionary.identity == last_dictionary_.identity &&
      dictionary.size == last_dictionary_.size) {
    return numbers_are_ids_;
  }
  if (dictionary.size * kRowsPerEntryMin > batch_.size) return false;
  Vector entries(type_);
  uint32_t* ids = entries.resetIds(dictionary.size, dictionary);
  std::iota(ids, ids + dictionary.size, 0);
  uint32_t* numbers = batch_numbers_.resize(dictionary.size);
  interner_->intern(entries, dictionary.size, numbers);
  last_dictionary_ = dictionary;
  numbers_are_ids_ = std::equal(ids, ids + dictionary.size, numbers);
  return numbers_are_ids_;
}

void GroupKey::clear() {
  if (interner_) interner_->clear();
  kept_dictionary_.reset();
  interner_identity_ = 0;
  last_dictionary_ = {};
  numbers_are_ids_ = false;
}

// A null's code is 0.
template <typename Code>
void GroupKey::readCodes(GroupWords words, Selection groups, Code* __restrict codes) const {
  const auto [word, shift] = value_field_;
  const uint64_t base = base_;
  const uint64_t mask = lowBits(bits_);
  for (size_t i = 0; i < groups.size; ++i) {
    codes[i] = static_cast<Code>((words.at(groups[i], word) >> shift & mask) + base);
  }
  for (size_t i = 0; nullable_ && i < groups.size; ++i) {
    if (isNull(words, groups[i])) codes[i] = 0;
  }
}

void GroupKey::unpack(GroupWords groups, size_t group_count) {
  readCodes(groups, Selection::first(group_count), unpacked_codes_.resize(group_count));
  unpacked_nulls_.resize(nullable_ ? group_count : 0);
  for (uint32_t i = 0; i < unpacked_nulls_.size(); ++i) unpacked_nulls_[i] = isNull(groups, i);
  nullable_ |= batch_.nulls != nullptr;

  IntegerRange range{INT64_MAX, INT64_MIN};
  for (const Codes codes : {unpacked(), batch_}) {
    for (size_t row = 0; row < codes.size; ++row) {
      if (codes.nulls != nullptr && codes.nulls[row] != 0) continue;
      range = {std::min(range.min, codes[row]), std::max(range.max, codes[row])};
    }
  }
  range_ = range.min <= range.max ? range : IntegerRange{};
}

GroupKey::Codes GroupKey::unpacked() const {
  return {.wide = unpacked_codes_.data(),
          .nulls = unpacked_nulls_.empty() ? nullptr : unpacked_nulls_.data(),
          .size = unpacked_codes_.size()};
}

void GroupKey::dropUnpacked() {
  unpacked_codes_ = {};
  unpacked_nulls_ = {};
}

void GroupKey::claimFields(KeyLayout& layout, uint32_t spare_bits) {
  const uint64_t span = static_cast<uint64_t>(range_.max) - static_cast<uint64_t>(range_.min);
  bits_ = std::min<uint32_t>(64, std::bit_width(span) + spare_bits);
  // Texts are numbered upward from zero. Numbers may drift either way, so get room on both sides.
  uint64_t room_below = (lowBits(bits_) - span) / 2;
  if (interner_) room_below = std::min<uint64_t>(room_below, range_.min);
  base_ = static_cast<uint64_t>(range_.min) - room_below;
  value_field_ = layout.add(bits_);
  if (nullable_) null_field_ = layout.add(1);
}

bool GroupKey::pack(Codes codes, uint64_t* words) const {
  uint64_t* target = words + value_field_.word * codes.size;
  const WordField field{base_, value_field_.shift};
  uint64_t bits_used = 0;
  if (codes.nulls == nullptr) {
    bits_used = codes.wide != nullptr ? packField({codes.wide, codes.size}, field, target)
                                      : packField({codes.narrow, codes.size}, field, target);
  } else {
    if (!nullable_) return false;
    for (size_t row = 0; row < codes.size; ++row) {
      const uint64_t distance =
          codes.nulls[row] != 0 ? 0 : static_cast<uint64_t>(codes[row]) - field.base;
      bits_used |= distance;
      target[row] = (field.shift == 0 ? 0 : target[row]) | distance << field.shift;
    }
  }
  if (nullable_) {
    uint64_t* null_target = words + null_field_.word * codes.size;
    if (null_field_.shift == 0) std::fill_n(null_target, codes.size, 0);
    for (size_t row = 0; codes.nulls != nullptr && row < codes.size; ++row) {
      null_target[row] |= uint64_t{codes.nulls[row] != 0} << null_field_.shift;
    }
  }
  return bits_used <= lowBits(bits_);
}

void GroupKey::read(GroupWords words, Selection groups, size_t group_count, Vector& out) const {
  if (keepsIds()) {
    Vector ids(type_);
    readCodes(words, groups, ids.resetIds(groups.size, *kept_dictionary_));
    out.clear();
    out.append(ids, Selection::first(groups.size));
  } else if (interner_) {
    const std::span<const std::string_view> texts = interner_->texts();
    const Dictionary dictionary{.identity = interner_identity_,
                                .size = static_cast<uint32_t>(texts.size()),
                                .values = texts.data()};
    // Whoever reads them gains by a dictionary only if its entries repeat.
    if (texts.size() * 2 <= group_count) {
      readCodes(words, groups, out.resetIds(groups.size, dictionary));
    } else {
      Buffer<uint32_t> numbers;
      readCodes(words, groups, numbers.resize(groups.size));
      std::ranges::transform(numbers, out.resetFlat<std::string_view>(groups.size),
                             [&](uint32_t number) { return texts[number]; });
    }
  } else if (type_.physical() == Physical::kReal) {
    Buffer<int64_t> codes;
    readCodes(words, groups, codes.resize(groups.size));
    std::ranges::transform(codes, out.resetFlat<double>(groups.size), fromOrderedCode<double>);
  } else {
    readCodes(words, groups, out.resetFlat<int64_t>(groups.size));
  }
  if (!nullable_) return;
  uint8_t* nulls = out.mutableNulls();
  for (size_t i = 0; i < groups.size; ++i) nulls[i] = isNull(words, groups[i]);
}

void GroupKey::append(GroupWords words, Selection groups, Vector& out) const {
  GAMAY_CHECK(!keepsIds());
  for (size_t i = 0; i < groups.size; ++i) {
    const uint32_t group = groups[i];
    int64_t code = 0;
    readCodes(words, {&group, 1}, &code);
    if (isNull(words, group)) {
      out.pushNull();
    } else if (interner_) {
      out.push(interner_->texts()[code]);
    } else if (type_.physical() == Physical::kReal) {
      out.push(fromOrderedCode<double>(code));
    } else {
      out.push(code);
    }
  }
}

size_t GroupKey::memoryBytes() const {
  return batch_codes_.memoryBytes() + batch_numbers_.memoryBytes() +
         (interner_ ? interner_->memoryBytes() : 0);
}

}  // namespace gamay
