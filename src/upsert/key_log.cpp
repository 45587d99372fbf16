#include "upsert/key_log.h"

#include <algorithm>
#include <cstring>

namespace gamay {
namespace {

// A record is the key and the order, each after its size, then these flags, then any replaced row.
constexpr uint8_t kIsTombstone = 1;
constexpr uint8_t kHasReplaced = 2;
// A size takes one byte or, after this one, four more.
constexpr uint8_t kLongSize = UINT8_MAX;

size_t storedBytes(std::string_view text) {
  return text.size() + (text.size() < kLongSize ? 1 : 1 + sizeof(uint32_t));
}

template <typename T>
void put(char*& out, const T& value) {
  std::memcpy(out, &value, sizeof(T));
  out += sizeof(T);
}

void putText(char*& out, std::string_view text) {
  put(out, static_cast<uint8_t>(std::min<size_t>(text.size(), kLongSize)));
  if (text.size() >= kLongSize) put(out, static_cast<uint32_t>(text.size()));
  out = std::ranges::copy(text, out).out;
}

template <typename T>
T take(const char*& in) {
  T value;
  std::memcpy(&value, in, sizeof(T));
  in += sizeof(T);
  return value;
}

std::string_view takeText(const char*& in) {
  size_t size = take<uint8_t>(in);
  if (size == kLongSize) size = take<uint32_t>(in);
  in += size;
  return {in - size, size};
}

std::string_view keyOf(const char* record) { return takeText(record); }

KeyLog::Entry entryOf(const char* record) {
  KeyLog::Entry entry;
  entry.key = takeText(record);
  entry.order = takeText(record);
  const auto flags = take<uint8_t>(record);
  entry.is_tombstone = (flags & kIsTombstone) != 0;
  if ((flags & kHasReplaced) != 0) entry.replaced = take<RowRef>(record);
  return entry;
}

}  // namespace

size_t KeyLog::memoryBytes() const {
  return arena_.memoryBytes() + (records_.size() * sizeof(const char*)) +
         (latest_.capacity() * (sizeof(RowId) + 1)) + (latest_.size() * sizeof(SortedKey));
}

void KeyLog::add(const Entry& entry) {
  char* out = arena_.allocate(storedBytes(entry.key) + storedBytes(entry.order) + 1 +
                              (entry.replaced ? sizeof(RowRef) : 0));
  records_.push_back(out);
  putText(out, entry.key);
  putText(out, entry.order);
  put<uint8_t>(out, (entry.is_tombstone ? kIsTombstone : 0) | (entry.replaced ? kHasReplaced : 0));
  if (entry.replaced) put(out, *entry.replaced);
  makeLatest(end() - 1);
}

void KeyLog::makeLatest(RowId arrival) {
  // An element may change while it stands for the same key.
  const_cast<RowId&>(*latest_.insert(arrival).first) = arrival;
}

void KeyLog::truncate(RowId arrival) {
  if (arrival >= end()) return;
  latest_.clear();
  records_.resize(arrival - first_arrival_);
  for (RowId kept = first_arrival_; kept < arrival; ++kept) {
    if (records_[kept - first_arrival_] != nullptr) makeLatest(kept);
  }
}

std::string_view KeyLog::keyAt(RowId arrival) const {
  return keyOf(records_[arrival - first_arrival_]);
}

std::optional<KeyLog::Entry> KeyLog::at(RowId arrival) const {
  const char* record = records_[arrival - first_arrival_];
  return record == nullptr ? std::nullopt : std::optional(entryOf(record));
}

KeyLog::Entry KeyLog::SortedKey::entry() const { return entryOf(record); }

std::optional<KeyVersion> KeyLog::find(std::string_view key) const {
  const auto found = latest_.find(key);
  if (found == latest_.end()) return std::nullopt;
  const Entry entry = *at(*found);
  return KeyVersion{{sequence_, *found}, entry.is_tombstone, entry.order};
}

std::vector<KeyLog::SortedKey> KeyLog::sortedLatest() const {
  // In order of arrival, which is that of the records in memory.
  std::vector<bool> is_latest(records_.size());
  for (const RowId arrival : latest_) is_latest[arrival - first_arrival_] = true;
  std::vector<SortedKey> keys;
  keys.reserve(latest_.size());
  std::string_view shared;
  for (size_t i = 0; i < records_.size(); ++i) {
    if (!is_latest[i]) continue;
    const std::string_view key = keyOf(records_[i]);
    shared =
        keys.empty() ? key : std::string_view(key.begin(), std::ranges::mismatch(key, shared).in1);
    keys.push_back({0, first_arrival_ + static_cast<RowId>(i), records_[i]});
  }

  for (SortedKey& key : keys) {
    keyOf(key.record).copy(reinterpret_cast<char*>(&key.prefix), sizeof(key.prefix), shared.size());
    key.prefix = __builtin_bswap32(key.prefix);
  }
  std::ranges::sort(keys, [](const SortedKey& a, const SortedKey& b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : keyOf(a.record) < keyOf(b.record);
  });
  return keys;
}

}  // namespace gamay
