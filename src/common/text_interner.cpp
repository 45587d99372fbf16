#include "common/text_interner.h"

#include <absl/hash/hash.h>

#include <array>
#include <bit>

namespace gamay {
namespace {

constexpr uint32_t kNotSeen = UINT32_MAX;
// Texts are looked up this many at a time, so that their cache misses overlap.
constexpr size_t kRunTexts = 64;
constexpr size_t kCachedTextsMax = 4096;
constexpr size_t kSparseTextsMax = 16384;

}  // namespace

uint32_t TextInterner::hashOf(std::string_view text) { return absl::HashOf(text) >> 32; }

uint32_t TextInterner::findOrAdd(std::string_view text, uint32_t hash) {
  for (size_t place = firstSlotOf(hash);; place = (place + 1) & (slots_.size() - 1)) {
    Slot& slot = slots_[place];
    if (slot.number == kNotSeen) {
      texts_.push(arena_.copy(text));
      slot = {hash, static_cast<uint32_t>(texts_.size() - 1)};
      return slot.number;
    }
    if (slot.hash == hash && texts_[slot.number] == text) return slot.number;
  }
}

// The characters are far apart in memory, and a new text's are not read at all. A text that matches
// by its hash is compared only later, when the characters of both have been fetched.
void TextInterner::internBorrowed(std::span<const std::string_view> texts, const uint32_t* hashes,
                                  uint32_t* numbers) {
  reserve((texts_.size() + texts.size()) * 2);
  Buffer<uint32_t> matched_rows;
  uint32_t* matched = matched_rows.resize(texts.size());
  size_t match_count = 0;
  auto count = static_cast<uint32_t>(texts_.size());
  std::string_view* entries = texts_.resize(count + texts.size());
  for (uint32_t row = 0; row < texts.size(); ++row) {
    const uint32_t hash = hashes[row];
    size_t place = firstSlotOf(hash);
    // One branch, which is seldom taken, whether or not the text is new.
    while (std::min(slots_[place].hash ^ hash, ~slots_[place].number) != 0) {
      place = (place + 1) & (slots_.size() - 1);
    }
    const bool is_new = slots_[place].number == kNotSeen;
    numbers[row] = std::min(slots_[place].number, count);
    slots_[place] = {hash, numbers[row]};
    entries[count] = texts[row];
    matched[match_count] = row;
    count += is_new ? 1 : 0;
    match_count += is_new ? 0 : 1;
  }
  texts_.resize(count);

  constexpr size_t kAhead = 8;
  for (size_t i = 0; i < match_count + kAhead; ++i) {
    if (i < match_count) {
      for (const std::string_view text : {texts[matched[i]], texts_[numbers[matched[i]]]}) {
        __builtin_prefetch(text.data());
        __builtin_prefetch(text.data() + text.size());
      }
    }
    if (i < kAhead) continue;
    const uint32_t row = matched[i - kAhead];
    if (texts[row] != texts_[numbers[row]]) numbers[row] = findOrAdd(texts[row], hashes[row]);
  }
}

void TextInterner::reserve(size_t text_count) {
  if (text_count * 2 <= slots_.size()) return;
  // While the table is in the cache, growing and colliding cost more than room does.
  const size_t slots_per_text = text_count > kRunTexts * 2 && text_count <= kSparseTextsMax ? 4 : 2;
  Buffer<Slot> old;
  old.assign(std::bit_ceil(text_count * slots_per_text), {0, kNotSeen});
  std::swap(old, slots_);
  // Whether a slot is in use cannot be predicted, so those are first moved together.
  size_t count = 0;
  for (const Slot slot : old) {
    old[count] = slot;
    count += slot.number != kNotSeen ? 1 : 0;
  }
  for (const Slot slot : std::span(old).first(count)) {
    size_t place = firstSlotOf(slot.hash);
    while (slots_[place].number != kNotSeen) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = slot;
  }
}

// A lookup follows three pointers: to the slot, the text's entry, and its characters.
void TextInterner::prefetch(std::span<const uint32_t> hashes) const {
  for (const uint32_t hash : hashes) __builtin_prefetch(&slots_[firstSlotOf(hash)]);
  std::array<const std::string_view*, kRunTexts> entries;
  size_t count = 0;
  for (const uint32_t hash : hashes) {
    const Slot slot = slots_[firstSlotOf(hash)];
    const bool matches = slot.hash == hash && slot.number != kNotSeen;
    entries[count] = &texts_[matches ? slot.number : 0];
    __builtin_prefetch(entries[count]);
    count += matches ? 1 : 0;
  }
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(entries[i]->begin());
    __builtin_prefetch(entries[i]->end());
  }
}

void TextInterner::internRun(std::span<const std::string_view> texts, uint32_t* numbers) {
  reserve(texts_.size() + texts.size());
  std::array<uint32_t, kRunTexts> hashes;
  for (size_t i = 0; i < texts.size(); ++i) hashes[i] = hashOf(texts[i]);
  if (texts_.size() > kCachedTextsMax) prefetch({hashes.data(), texts.size()});
  for (size_t i = 0; i < texts.size(); ++i) numbers[i] = findOrAdd(texts[i], hashes[i]);
}

bool TextInterner::remembers(const Dictionary& dictionary, size_t rows) {
  if (dictionary.identity != dictionary_identity_) {
    dictionary_identity_ = dictionary.identity;
    dictionary_rows_seen_ = 0;
    number_of_id_.clear();
  }
  // For a few rows of a huge dictionary, clearing the table would cost more than hashing them.
  constexpr size_t kEntriesClearedPerHash = 128;
  dictionary_rows_seen_ += rows;
  if (dictionary_rows_seen_ * kEntriesClearedPerHash < dictionary.size) return false;
  if (number_of_id_.size() < dictionary.size) number_of_id_.resize(dictionary.size, kNotSeen);
  return true;
}

void TextInterner::intern(const Vector& texts, size_t rows, uint32_t* numbers) {
  const Dictionary* dictionary = texts.dictionary();
  std::array<std::string_view, kRunTexts> run;
  if (dictionary == nullptr || !remembers(*dictionary, rows)) {
    for (size_t first = 0; first < rows; first += kRunTexts) {
      const size_t count = std::min(kRunTexts, rows - first);
      for (size_t i = 0; i < count; ++i) run[i] = texts.at<std::string_view>(first + i);
      internRun({run.data(), count}, numbers + first);
    }
    return;
  }
  const uint32_t* ids = texts.ids();
  uint32_t* number_of_id = number_of_id_.data();
  // Soon all the entries in use are known.
  uint32_t bits_used = 0;
#pragma unroll 4
  for (size_t row = 0; row < rows; ++row) bits_used |= numbers[row] = number_of_id[ids[row]];
  if (bits_used != kNotSeen) return;

  std::array<size_t, kRunTexts> unseen_rows;
  std::array<uint32_t, kRunTexts> found;
  for (size_t row = 0; row < rows;) {
    size_t count = 0;
    for (; row < rows; ++row) {
      numbers[row] = number_of_id[ids[row]];
      if (numbers[row] != kNotSeen) [[likely]] {
        continue;
      }
      if (count == kRunTexts) break;
      run[count] = dictionary->at<std::string_view>(ids[row]);
      unseen_rows[count++] = row;
    }
    internRun({run.data(), count}, found.data());
    for (size_t i = 0; i < count; ++i) {
      numbers[unseen_rows[i]] = number_of_id[ids[unseen_rows[i]]] = found[i];
    }
  }
}

void TextInterner::clear() {
  std::ranges::fill(slots_, Slot{0, kNotSeen});
  texts_.clear();
  arena_.clear();
  dictionary_rows_seen_ = 0;
  number_of_id_.clear();
}

size_t TextInterner::memoryBytes() const {
  return slots_.memoryBytes() + texts_.memoryBytes() + arena_.memoryBytes() +
         number_of_id_.memoryBytes();
}

}  // namespace gamay
