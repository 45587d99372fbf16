// The key and the fate of each row of one segment, in memory and in order of arrival. It is that
// segment's part of the key index until it is durable, and it can be undone from its end.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>
#include <optional>
#include <vector>

#include "common/text_arena.h"
#include "upsert/key_version.h"

namespace gamay {

// Any number of threads may read it while none changes it.
class KeyLog {
 public:
  struct Entry {
    std::string_view key;
    std::string_view order;
    bool is_tombstone = false;
    std::optional<RowRef> replaced;
  };

  explicit KeyLog(uint32_t sequence, RowId first_arrival = 0)
      : sequence_(sequence), first_arrival_(first_arrival), latest_(0, Hash{this}, Equal{this}) {}
  KeyLog(const KeyLog&) = delete;
  KeyLog& operator=(const KeyLog&) = delete;

  uint32_t sequence() const { return sequence_; }
  // The arrival of the next row.
  RowId end() const { return first_arrival_ + static_cast<RowId>(records_.size()); }
  // With what sortedLatest() will need.
  size_t memoryBytes() const;

  // The next row becomes its key's latest,
  void add(const Entry& entry);
  // or changes nothing.
  void skip() { records_.push_back(nullptr); }
  // Forgets the rows from `arrival` on. Takes a pass over the rest, if there are any to forget.
  void truncate(RowId arrival);

  // Nothing for a row that was skipped.
  std::optional<Entry> at(RowId arrival) const;
  std::optional<KeyVersion> find(std::string_view key) const;
  // Has the memory that find() will look at first fetched meanwhile.
  void prefetch(std::string_view key) const { latest_.prefetch(key); }

  struct SortedKey {
    uint32_t prefix = 0;  // Of what follows the bytes that all keys start with.
    RowId arrival = 0;
    const char* record = nullptr;

    Entry entry() const;
  };
  // Each key's latest row, by key.
  std::vector<SortedKey> sortedLatest() const;

 private:
  // The set holds arrivals, and stands for their keys.
  struct Hash {
    using is_transparent = void;
    const KeyLog* log;
    size_t operator()(std::string_view key) const { return absl::Hash<std::string_view>()(key); }
    size_t operator()(RowId arrival) const { return (*this)(log->keyAt(arrival)); }
  };
  struct Equal {
    using is_transparent = void;
    const KeyLog* log;
    bool operator()(RowId a, std::string_view b) const { return log->keyAt(a) == b; }
    bool operator()(std::string_view a, RowId b) const { return a == log->keyAt(b); }
    bool operator()(RowId a, RowId b) const { return log->keyAt(a) == log->keyAt(b); }
  };

  std::string_view keyAt(RowId arrival) const;
  void makeLatest(RowId arrival);

  const uint32_t sequence_;
  const RowId first_arrival_;
  TextArena arena_;
  std::deque<const char*> records_;
  absl::flat_hash_set<RowId, Hash, Equal> latest_;
};

}  // namespace gamay
