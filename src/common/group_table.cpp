#include "common/group_table.h"

#include <bit>

#include "common/check.h"
#include "common/hash.h"
#include "common/status.h"

namespace gamay {
namespace {

constexpr uint32_t kNoGroup = UINT32_MAX;
constexpr size_t kGroupsMax = size_t{1} << 31;
constexpr size_t kPrefetchRows = 16;

// An array is chosen while it is small, or no larger than a hash table would grow to be.
bool suitsArray(uint32_t bits, size_t groups) {
  return bits < 32 && size_t{1} << bits <= std::max<size_t>(size_t{1} << 14, groups * 16);
}

}  // namespace

GroupTable::GroupTable(std::span<const Type> key_types) {
  keys_.reserve(key_types.size());
  for (const Type type : key_types) keys_.emplace_back(type);
}

void GroupTable::findOrAdd(std::span<const Vector* const> keys, size_t rows, uint32_t* groups) {
  if (group_count_ + rows > kGroupsMax) {
    fail(ErrorCode::kResourceLimit, "the query has more than {} groups or distinct values",
         kGroupsMax);
  }
  for (size_t key = 0; key < keys_.size(); ++key) keys_[key].load(*keys[key], rows);
  if (word_count_ == 0 && numberIfAscending(groups)) return;
  const bool has_room =
      word_count_ > 0 && (isDirect() || (group_count_ + rows) * 3 <= slots_.size() * 2);
  if (!has_room || !packKeys(&GroupKey::batch, rows)) {
    rebuild(rows);
    GAMAY_CHECK(packKeys(&GroupKey::batch, rows));
  }
  probe(rows, groups);
  for (GroupKey& key : keys_) key.addGroups(new_rows_);
}

bool GroupTable::numberIfAscending(uint32_t* groups) {
  if (keys_.size() != 1) return false;
  const auto [codes, nulls, rows] = keys_[0].batch();
  if (rows == 0 || nulls != nullptr || !std::is_sorted(codes, codes + rows)) return false;
  // Before the first group, this is anything but the first code.
  int64_t last = group_count_ > 0 ? keys_[0].groups().values[group_count_ - 1] : ~codes[0];
  if (group_count_ > 0 && codes[0] < last) return false;

  uint32_t* new_rows = new_rows_.resize(rows);
  const uint32_t old_count = group_count_;
  uint32_t added = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    new_rows[added] = row;
    added += codes[row] != last ? 1 : 0;
    last = codes[row];
    groups[row] = old_count + added - 1;
  }
  group_count_ += added;
  new_rows_.resize(added);
  keys_[0].addGroups(new_rows_);
  return true;
}

bool GroupTable::packKeys(GroupKey::Codes (GroupKey::*codes)() const, size_t rows) {
  uint64_t* words = words_.assign(word_count_ * rows, 0);
  return std::ranges::all_of(keys_,
                             [&](const GroupKey& key) { return key.pack((key.*codes)(), words); });
}

KeyLayout GroupTable::claimFields(uint32_t spare_bits) {
  KeyLayout layout;
  for (GroupKey& key : keys_) key.claimFields(layout, spare_bits);
  return layout;
}

void GroupTable::rebuild(size_t batch_rows) {
  for (GroupKey& key : keys_) key.measure();
  const KeyLayout tight = claimFields(0);
  const size_t groups_max = group_count_ + batch_rows;
  word_count_ = tight.wordCount();
  direct_ = {};
  slots_ = {};
  group_words_.clear();
  if (suitsArray(tight.bitCount(), groups_max)) {
    direct_.assign(size_t{1} << tight.bitCount(), kNoGroup);
  } else {
    // Bits that a hashed key leaves unused put off the next rebuild, at no cost.
    uint32_t spare_bits = 32;
    while (claimFields(spare_bits).wordCount() > word_count_) spare_bits /= 2;
    slots_.assign(std::bit_ceil(groups_max * 2), {.hash = 0, .group = kNoGroup});
  }

  // Probing for the old groups in order gives each its old number.
  const size_t old_count = std::exchange(group_count_, 0);
  GAMAY_CHECK(packKeys(&GroupKey::groups, old_count));
  Buffer<uint32_t> groups;
  probe(old_count, groups.resize(old_count));
  words_ = {};
  hashes_ = {};
  new_rows_ = {};
}

void GroupTable::probe(size_t rows, uint32_t* groups) {
  new_rows_.clear();
  if (isDirect()) {
    probeDirect(rows, groups);
  } else if (word_count_ == 1) {
    probeHashed<true>(rows, groups);
  } else {
    probeHashed<false>(rows, groups);
  }
}

void GroupTable::probeDirect(size_t rows, uint32_t* groups) {
  const uint64_t* words = words_.data();
  uint32_t* direct = direct_.data();
  for (size_t row = 0; row < rows; ++row) {
    uint32_t& group = direct[words[row]];
    if (group == kNoGroup) [[unlikely]] {
      group = group_count_++;
      new_rows_.push(static_cast<uint32_t>(row));
    }
    groups[row] = group;
  }
}

template <bool kOneWord>
void GroupTable::probeHashed(size_t rows, uint32_t* groups) {
  const uint64_t* words = words_.data();
  const size_t word_count = kOneWord ? 1 : word_count_;
  uint64_t* hashes = hashes_.assign(rows + kPrefetchRows, 0);
  for (size_t word = 0; word < word_count; ++word) {
    for (size_t row = 0; row < rows; ++row) {
      hashes[row] = mixBits(hashes[row] ^ words[word * rows + row]);
    }
  }
  const auto same_words = [&](size_t group, size_t row) {
    for (size_t word = 0; word < word_count; ++word) {
      if (group_words_[group * word_count + word] != words[word * rows + row]) return false;
    }
    return true;
  };

  Slot* slots = slots_.data();
  const size_t mask = slots_.size() - 1;
  // In locals, which no store below can alias.
  uint32_t* new_rows = new_rows_.resize(rows);
  const uint32_t old_count = group_count_;
  uint32_t added = 0;
  for (size_t row = 0; row < rows; ++row) {
    __builtin_prefetch(&slots[hashes[row + kPrefetchRows] & mask]);
    const uint64_t hash = hashes[row];
    size_t at = hash & mask;
    while (slots[at].group != kNoGroup &&
           !(slots[at].hash == hash && (kOneWord || same_words(slots[at].group, row)))) {
      at = (at + 1) & mask;
    }
    if (slots[at].group == kNoGroup) {
      slots[at] = {.hash = hash, .group = old_count + added};
      new_rows[added++] = static_cast<uint32_t>(row);
      if constexpr (!kOneWord) {
        for (size_t word = 0; word < word_count; ++word)
          group_words_.push(words[word * rows + row]);
      }
    }
    groups[row] = slots[at].group;
  }
  group_count_ += added;
  new_rows_.resize(added);
}

size_t GroupTable::memoryBytes() const {
  size_t bytes = direct_.memoryBytes() + slots_.memoryBytes() + group_words_.memoryBytes() +
                 words_.memoryBytes() + hashes_.memoryBytes() + new_rows_.memoryBytes();
  for (const GroupKey& key : keys_) bytes += key.memoryBytes();
  return bytes;
}

}  // namespace gamay
