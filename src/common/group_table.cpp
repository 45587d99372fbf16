// Whether a row starts a group is often a toss-up, which the processor cannot predict. While many
// rows do, the probes have no branch for it: each row is written down as the next group, an empty
// slot reads as that group, and the count moves on only if the row has found itself.
#include "common/group_table.h"

#include <array>
#include <bit>
#include <numeric>

#include "common/check.h"
#include "common/status.h"
#include "common/word_kernels.h"

namespace gamay {
namespace {

constexpr uint32_t kNoGroup = UINT32_MAX;
constexpr size_t kGroupsMax = size_t{1} << 31;
constexpr uint32_t kSeed = 0x4f6cdd1d;
constexpr size_t kAnyWords = 0;
constexpr size_t kPrefetchRows = 16;
// Up to here a table is kept sparse, since a collision costs more than the cache that this takes.
constexpr size_t kCachedSlotsMax = size_t{1} << 18;
constexpr size_t kPrefetchedSlotsMin = size_t{1} << 16;

// An array is chosen while it is small, or little larger than a hash table would grow to be.
bool suitsArray(uint32_t bits, size_t groups) {
  return bits < 32 && size_t{1} << bits <= std::max<size_t>(size_t{1} << 14, groups * 16);
}

size_t slotCountFor(size_t groups) {
  return std::bit_ceil(std::max({groups * 2, std::min(groups * 4, kCachedSlotsMax), size_t{2}}));
}

}  // namespace

GroupTable::GroupTable(std::span<const Type> key_types) {
  keys_.reserve(key_types.size());
  for (const Type type : key_types) keys_.emplace_back(type);
}

bool GroupTable::accepts(std::span<const Vector* const> keys) const {
  return std::ranges::equal(
      keys_, keys, [](const GroupKey& key, const Vector* values) { return key.accepts(*values); });
}

void GroupTable::findOrAdd(std::span<const Vector* const> keys, size_t rows, uint32_t* groups) {
  const uint32_t old_count = group_count_;
  assignGroups(keys, rows, groups);
  uint32_t* new_rows = new_rows_.resize(group_count_ - old_count);
  for (uint32_t row = 0, listed = 0; listed < new_rows_.size(); ++row) {
    new_rows[listed] = row;
    listed += groups[row] == old_count + listed ? 1 : 0;
  }
}

void GroupTable::assignGroups(std::span<const Vector* const> keys, size_t rows, uint32_t* groups,
                              TextHashes text_hashes) {
  const size_t groups_max = group_count_ + rows;
  if (groups_max > kGroupsMax) {
    fail(ErrorCode::kResourceLimit, "the query has more than {} groups or distinct values",
         kGroupsMax);
  }
  if (rows == 0) return;
  for (size_t key = 0; key < keys_.size(); ++key) {
    keys_[key].load(*keys[key], rows, text_hashes.empty() ? nullptr : text_hashes[key]);
  }
  if (form_ == Form::kAscending && numberIfAscending(groups)) return;
  const bool is_full = form_ == Form::kHashed && slotCountFor(groups_max) > slots_.size();
  if (slots_.empty() || (is_full && suitsArray(tight_bits_, groups_max)) ||
      !packKeys(&GroupKey::batch, rows)) {
    layOut(groups_max);
    GAMAY_CHECK(packKeys(&GroupKey::batch, rows));
  } else if (is_full) {
    // A small table is soon outgrown again.
    makeSlots(slots_.size() * 4 <= kPrefetchedSlotsMin ? groups_max * 2 : groups_max);
  }
  probe(rows, groups);
}

bool GroupTable::numberIfAscending(uint32_t* groups) {
  if (keys_.size() != 1) return false;
  const GroupKey::Codes batch = keys_[0].batch();
  const int64_t* codes = batch.wide;
  if (codes == nullptr || batch.nulls != nullptr) return false;
  const std::span words(reinterpret_cast<const uint64_t*>(codes), batch.size);
  const bool is_constant = words.front() == words.back() && differingBits(words, words[0]) == 0;
  if (!is_constant && !std::is_sorted(codes, codes + batch.size)) return false;
  size_t count = group_count_;
  if (count > 0 && codes[0] < static_cast<int64_t>(group_words_[count - 1])) return false;

  uint64_t* group_words = group_words_.resize(count + words.size());
  // Before the first group, this is anything but the first code.
  uint64_t last = count > 0 ? group_words[count - 1] : ~words[0];
  for (size_t row = 0; row < (is_constant ? 1 : words.size()); ++row) {
    const uint64_t word = group_words[count] = words[row];
    count += word != std::exchange(last, word) ? 1 : 0;
    groups[row] = static_cast<uint32_t>(count - 1);
  }
  if (is_constant) std::fill_n(groups, words.size(), static_cast<uint32_t>(count - 1));
  group_count_ = static_cast<uint32_t>(count);
  group_words_.resize(count);
  return true;
}

bool GroupTable::packKeys(GroupKey::Codes (GroupKey::*codes)() const, size_t rows) {
  uint64_t* words = words_.resize(word_count_ * rows);
  if (keys_.empty()) std::ranges::fill(words_, 0);
  return std::ranges::all_of(keys_,
                             [&](const GroupKey& key) { return key.pack((key.*codes)(), words); });
}

KeyLayout GroupTable::claimFields(uint32_t spare_bits) {
  KeyLayout layout;
  for (GroupKey& key : keys_) key.claimFields(layout, spare_bits);
  return layout;
}

void GroupTable::layOut(size_t groups_max) {
  for (GroupKey& key : keys_) key.unpack(groupWords(), group_count_);
  const KeyLayout tight = claimFields(0);
  tight_bits_ = tight.bitCount();
  word_count_ = tight.wordCount();
  form_ = suitsArray(tight_bits_, groups_max) ? Form::kDirect : Form::kHashed;
  if (form_ == Form::kHashed) {
    // Bits that a hashed key leaves unused put off the next layout, at no cost.
    uint32_t spare_bits = 32;
    while (claimFields(spare_bits).wordCount() > word_count_) spare_bits /= 2;
  }

  group_words_.resize(size_t{group_count_} * word_count_);
  if (group_count_ > 0) {
    GAMAY_CHECK(packKeys(&GroupKey::unpacked, group_count_));
    for (size_t word = 0; word < word_count_; ++word) {
      for (size_t group = 0; group < group_count_; ++group) {
        group_words_[group * word_count_ + word] = words_[word * group_count_ + group];
      }
    }
    words_ = {};
    for (GroupKey& key : keys_) key.dropUnpacked();
  }
  makeSlots(groups_max);
}

void GroupTable::makeSlots(size_t groups_max) {
  const bool is_direct = form_ == Form::kDirect;
  slots_ = {};
  uint32_t* slots =
      slots_.assign(is_direct ? size_t{1} << tight_bits_ : slotCountFor(groups_max), kNoGroup);
  const GroupWords words = groupWords();
  const uint32_t count = group_count_;
  if (is_direct) {
    for (uint32_t group = 0; group < count; ++group) slots[words.words[group]] = group;
    return;
  }
  const size_t mask = slots_.size() - 1;
  constexpr uint32_t kStep = 256;
  std::array<uint64_t, kStep> some_words;
  std::array<uint32_t, kStep> hashes;
  for (uint32_t first = 0; first < count; first += kStep) {
    const uint32_t size = std::min(kStep, count - first);
    hashes.fill(kSeed);
    for (uint32_t word = 0; word < words.word_count; ++word) {
      for (uint32_t i = 0; i < size; ++i) some_words[i] = words.at(first + i, word);
      addToHashes({some_words.data(), size}, hashes.data());
    }
    for (uint32_t i = 0; i < size && mask >= kCachedSlotsMax; ++i) {
      __builtin_prefetch(&slots[hashes[i] & mask]);
    }
    for (uint32_t i = 0; i < size; ++i) {
      size_t at = hashes[i] & mask;
      while (slots[at] != kNoGroup) at = (at + 1) & mask;
      slots[at] = first + i;
    }
  }
}

void GroupTable::probe(size_t rows, uint32_t* groups) {
  const uint32_t old_count = group_count_;
  group_words_.resize((old_count + rows) * word_count_);
  const auto probe_hashed = [&]<size_t kWords>() {
    if (slots_.size() > kPrefetchedSlotsMin) return probeHashed<kWords, true, true>(rows, groups);
    if (adds_many_) return probeHashed<kWords, true, false>(rows, groups);
    probeHashed<kWords, false, false>(rows, groups);
  };
  if (form_ == Form::kDirect) {
    adds_many_ ? probeDirect<true>(rows, groups) : probeDirect<false>(rows, groups);
  } else if (word_count_ == 1) {
    probe_hashed.operator()<1>();
  } else if (word_count_ == 2) {
    probe_hashed.operator()<2>();
  } else {
    probe_hashed.operator()<kAnyWords>();
  }
  group_words_.resize(size_t{group_count_} * word_count_);
  adds_many_ = group_count_ - old_count > rows / 32;
}

template <bool kAddsMany>
void GroupTable::probeDirect(size_t rows, uint32_t* groups) {
  // In locals, which no store below can alias.
  const uint64_t* words = words_.data();
  uint32_t* slots = slots_.data();
  uint64_t* group_words = group_words_.data();
  size_t count = group_count_;
#pragma unroll 4
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t word = words[row];
    size_t group = slots[word];
    if (kAddsMany || __builtin_expect(group == kNoGroup, false)) {
      group_words[count] = word;
      const bool is_new = count < group;
      group = std::min(group, count);
      slots[word] = static_cast<uint32_t>(group);
      count += is_new ? 1 : 0;
    }
    groups[row] = static_cast<uint32_t>(group);
  }
  group_count_ = static_cast<uint32_t>(count);
}

template <size_t kWords, bool kAddsMany, bool kPrefetches>
void GroupTable::probeHashed(size_t rows, uint32_t* groups) {
  const uint64_t* __restrict words = words_.data();
  const size_t word_count = kWords != kAnyWords ? kWords : word_count_;
  uint32_t* hashes = hashes_.assign(rows + 2 * kPrefetchRows, kSeed);
  for (size_t i = 0; i < word_count; ++i) addToHashes({words + i * rows, rows}, hashes);

  uint32_t* slots = slots_.data();
  const size_t mask = slots_.size() - 1;
  uint64_t* group_words = group_words_.data();
  const auto is_of_group = [&](size_t row, size_t group) {
    uint64_t differing = 0;
    for (size_t i = 0; i < word_count; ++i) {
      differing |= group_words[group * word_count + i] ^ words[i * rows + row];
    }
    return differing == 0;
  };
  size_t count = group_count_;
  for (size_t row = 0; row < rows; ++row) {
    if constexpr (kPrefetches) {
      __builtin_prefetch(&slots[hashes[row + 2 * kPrefetchRows] & mask]);
      const size_t later = std::min<size_t>(slots[hashes[row + kPrefetchRows] & mask], count);
      __builtin_prefetch(&group_words[later * word_count]);
    }
    size_t at = hashes[row] & mask;
    size_t found = slots[at];
    if (!kAddsMany && found != kNoGroup && is_of_group(row, found)) [[likely]] {
      groups[row] = static_cast<uint32_t>(found);
      continue;
    }
    for (size_t i = 0; i < word_count; ++i) {
      group_words[count * word_count + i] = words[i * rows + row];
    }
    while (!is_of_group(row, std::min(found, count))) [[unlikely]] {
      at = (at + 1) & mask;
      found = slots[at];
    }
    groups[row] = slots[at] = static_cast<uint32_t>(std::min(found, count));
    count += count < found ? 1 : 0;
  }
  group_count_ = static_cast<uint32_t>(count);
}

void GroupTable::listGroups(Buffer<uint32_t>& groups) const {
  uint32_t* listed = groups.resize(group_count_ + 1);
  if (form_ == Form::kDirect && keepsIds()) {
    // Entries are decoded quickest by ascending id.
    for (const uint32_t group : slots_) {
      *listed = group;
      listed += group != kNoGroup ? 1 : 0;
    }
  } else {
    std::iota(groups.begin(), groups.end(), 0);
  }
  groups.resize(group_count_);
}

void GroupTable::clear() {
  constexpr size_t kSlotsPerGroupMax = 64;
  for (GroupKey& key : keys_) key.clear();
  if (slots_.size() > group_count_ * kSlotsPerGroupMax) slots_ = {};
  std::ranges::fill(slots_, kNoGroup);
  group_words_.clear();
  new_rows_.clear();
  group_count_ = 0;
  adds_many_ = true;
}

size_t GroupTable::memoryBytes() const {
  size_t bytes = slots_.memoryBytes() + group_words_.memoryBytes() + words_.memoryBytes() +
                 hashes_.memoryBytes() + new_rows_.memoryBytes();
  for (const GroupKey& key : keys_) bytes += key.memoryBytes();
  return bytes;
}

}  // namespace gamay
