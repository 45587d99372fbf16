#include "exec/join/key_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "common/hash.h"
#include "common/ordered_code.h"

namespace gamay {
namespace {

constexpr size_t kTaskRows = 8 * kBatchRows;
constexpr size_t kTaskBytes = size_t{1} << 20;
constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr uint64_t kNoCode = KeyCoder::kNoCode;

template <typename T>
void addFilling(StagedWork& work, Buffer<T>& slots, size_t size, T value) {
  T* data = slots.resize(size);
  work.addRuns(size, kTaskBytes / sizeof(T),
               [=](size_t first, size_t count) { std::fill_n(data + first, count, value); });
}

// Puts each row at the front of the chain in `firsts[places[i]]`.
void linkAt(std::span<const uint64_t> places, Selection rows, uint32_t* firsts, uint32_t* next) {
  // An exchange waits for its cache line, and lets nothing pass it.
  for (const uint64_t place : places)
    __builtin_prefetch(firsts + (place == kNoCode ? 0 : place), 1);
  for (size_t i = 0; i < places.size(); ++i) {
    next[i] = places[i] == kNoCode ? kNoRow
                                   : std::atomic_ref(firsts[places[i]]).exchange(rows[i], kRelaxed);
  }
}

class ArrayIndex final : public KeyIndex {
 public:
  static uint64_t bytesFor(uint64_t code_count) { return code_count * sizeof(uint32_t); }

  ArrayIndex(const JoinLayout& layout, KeyCoder coder, const Batch& rows, StagedWork& work)
      : KeyIndex(layout, std::move(coder), rows) {
    addFilling(work, firsts_, coder_.codeCount() + 1, kNoRow);
    if (!layout.needsOnlyKeys()) {
      addLinking(work, [this](const CodedRows& batch, uint32_t* next) {
        linkAt(batch.codes, batch.rows, firsts_.data(), next);
      });
      return;
    }
    addPass(work, [this](const CodedRows& batch) {
      for (const uint64_t code : batch.codes) {
        if (code == kNoCode) continue;
        const std::atomic_ref first(firsts_[code]);
        if (first.load(kRelaxed) != 0) first.store(0, kRelaxed);
      }
    });
  }

 private:
  void lookUp(const CodedRows& rows, uint32_t* firsts) const override {
    const uint32_t* slots = firsts_.data();
    const uint64_t last = firsts_.size() - 1;
    for (const uint64_t code : rows.codes) *firsts++ = slots[std::min(code, last)];
  }
  size_t slotBytes() const override { return firsts_.memoryBytes(); }

  Buffer<uint32_t> firsts_;  // The last is for all codes out of range.
};

class RankedIndex final : public KeyIndex {
 public:
  static uint64_t bytesFor(uint64_t code_count) { return code_count / kWordBits * sizeof(Word); }

  RankedIndex(const JoinLayout& layout, KeyCoder coder, const Batch& rows, StagedWork& work)
      : KeyIndex(layout, std::move(coder), rows) {
    addFilling(work, words_, coder_.codeCount() / kWordBits + 1, Word{});
    addPass(work, [this](const CodedRows& batch) { setBits(batch.codes); });
    if (layout.needsOnlyKeys()) return;
    work.addSteps([this, first = size_t{0}, rank = uint32_t{0}]() mutable {
      const size_t end = std::min(words_.size(), first + kTaskBytes / sizeof(Word));
      for (; first < end; ++first) {
        words_[first].rank = rank;
        rank += std::popcount(words_[first].bits);
      }
      return end < words_.size();
    });
    addFilling(work, firsts_, row_count_ + 1, kNoRow);
    addLinking(work, [this](const CodedRows& batch, uint32_t* next) {
      std::array<uint64_t, kBatchRows> places;
      std::ranges::transform(batch.codes, places.begin(), [&](uint64_t code) {
        return code == kNoCode ? kNoCode : words_[code / kWordBits].rankOf(code);
      });
      linkAt({places.data(), batch.codes.size()}, batch.rows, firsts_.data(), next);
    });
  }

 private:
  static constexpr uint64_t kWordBits = 32;

  struct Word {
    uint32_t bits = 0;
    uint32_t rank = 0;  // The bits that are set in the words before.

    bool has(uint64_t code) const { return (bits >> code % kWordBits & 1) != 0; }
    uint32_t rankOf(uint64_t code) const {
      return rank + std::popcount(bits & ((1U << code % kWordBits) - 1));
    }
  };

  void setBits(std::span<const uint64_t> codes) {
    for (const uint64_t code : codes) {
      if (code == kNoCode) continue;
      const std::atomic_ref bits(words_[code / kWordBits].bits);
      const uint32_t bit = 1U << code % kWordBits;
      if ((bits.load(kRelaxed) & bit) == 0) bits.fetch_or(bit, kRelaxed);
    }
  }

  void lookUp(const CodedRows& rows, uint32_t* firsts) const override {
    const Word* words = words_.data();
    const uint64_t absent = coder_.codeCount();
    if (layout_.needsOnlyKeys()) {
      for (uint64_t code : rows.codes) {
        code = std::min(code, absent);
        *firsts++ = words[code / kWordBits].has(code) ? 0 : kNoRow;
      }
      return;
    }
    const uint32_t* slots = firsts_.data();
    for (uint64_t code : rows.codes) {
      code = std::min(code, absent);
      const Word word = words[code / kWordBits];
      *firsts++ = slots[word.rankOf(code)] | (word.has(code) ? 0 : kNoRow);
    }
  }
  size_t slotBytes() const override { return words_.memoryBytes() + firsts_.memoryBytes(); }

  Buffer<Word> words_;
  Buffer<uint32_t> firsts_;  // By rank.
};

bool sameValue(const Vector& a, uint32_t a_row, const Vector& b, uint32_t b_row) {
  if (a.isNull(a_row) || b.isNull(b_row)) return a.isNull(a_row) && b.isNull(b_row);
  return withPhysicalType(a.type().physical(), [&]<typename T>() {
    if constexpr (std::is_same_v<T, double>) {
      return orderedCode(a.at<T>(a_row)) == orderedCode(b.at<T>(b_row));
    } else {
      return a.at<T>(a_row) == b.at<T>(b_row);
    }
  });
}

// A slot is a code and then its first row plus 1, or else 0. So an exact code is found with one
// miss of the cache, and a hash spares nearly every look at a row that has other keys.
class HashIndex final : public KeyIndex {
 public:
  static int rowBitsFor(size_t row_count) { return std::bit_width(row_count | 1); }

  HashIndex(const JoinLayout& layout, KeyCoder coder, const Batch& rows, size_t slot_count,
            StagedWork& work)
      : KeyIndex(layout, std::move(coder), rows), row_bits_(rowBitsFor(row_count_)) {
    addFilling(work, slots_, slot_count, uint64_t{0});
    addLinking(work, [this](const CodedRows& batch, uint32_t* next) {
      Places places;
      for (size_t first = 0; first < batch.codes.size(); first += kRunRows) {
        const size_t count = findPlaces(batch.codes.subspan(first), places);
        for (size_t i = 0; i < count; ++i) next[first + i] = insert(batch, first + i, places[i]);
      }
    });
  }

  bool hashes() const override { return true; }

 private:
  // Rows are looked up this many at a time, so that their misses of the cache overlap.
  static constexpr size_t kRunRows = 256;
  using Places = std::array<uint32_t, kRunRows>;

  size_t findPlaces(std::span<const uint64_t> codes, Places& places) const {
    const size_t count = std::min(kRunRows, codes.size());
    const uint64_t slot_count = slots_.size();
    for (size_t i = 0; i < count; ++i) {
      places[i] = static_cast<uint32_t>((mixBits(codes[i]) >> 32) * slot_count >> 32);
      __builtin_prefetch(&slots_[places[i]]);
    }
    return count;
  }

  uint32_t after(uint32_t place) const { return place + 1 == slots_.size() ? 0 : place + 1; }
  uint32_t rowIn(uint64_t slot) const {
    return (static_cast<uint32_t>(slot) & ((1U << row_bits_) - 1)) - 1;
  }

  bool sameKeys(const CodedRows& batch, size_t i, uint32_t right_row) const {
    for (size_t k = 0; k < right_keys_.size(); ++k) {
      if (!sameValue(*batch.keys[k], batch.rows[i], *right_keys_[k], right_row)) return false;
    }
    return true;
  }

  // Returns the row that was first in the chain.
  uint32_t insert(const CodedRows& batch, size_t i, uint32_t place) {
    const uint64_t code = batch.codes[i];
    if (code == kNoCode) return kNoRow;
    const uint64_t own = code << row_bits_ | (batch.rows[i] + 1);
    while (true) {
      const std::atomic_ref slot(slots_[place]);
      uint64_t found = slot.load(kRelaxed);
      if (found != 0 &&
          (found >> row_bits_ != code || !(coder_.isExact() || sameKeys(batch, i, rowIn(found))))) {
        place = after(place);
      } else if ((found != 0 && layout_.needsOnlyKeys()) ||
                 slot.compare_exchange_weak(found, own, kRelaxed)) {
        return rowIn(found);
      }
    }
  }

  void lookUp(const CodedRows& rows, uint32_t* firsts) const override {
    Places places;
    for (size_t first = 0; first < rows.codes.size(); first += kRunRows) {
      const size_t count = findPlaces(rows.codes.subspan(first), places);
      findCodes(&rows.codes[first], count, places, firsts + first);
      if (coder_.isExact()) continue;
      for (size_t i = first; i < first + count; ++i) {
        while (firsts[i] != kNoRow && !sameKeys(rows, i, firsts[i])) {
          Places rest = {places[i - first]};
          findCodes(&rows.codes[i], 1, rest, &firsts[i]);
          places[i - first] = rest[0];
        }
      }
    }
  }

  // Looks from each place on, and leaves it past the slot that settled it. Each round tries one
  // slot for every row that is still open, so no branch depends on the data.
  void findCodes(const uint64_t* codes, size_t count, Places& places, uint32_t* firsts) const {
    const uint64_t* slots = slots_.data();
    const int row_bits = row_bits_;
    std::array<uint32_t, kRunRows> open;
    std::iota(open.begin(), open.begin() + count, 0);
    while (count > 0) {
      size_t still_open = 0;
      for (size_t k = 0; k < count; ++k) {
        const uint32_t i = open[k];
        const uint64_t slot = slots[places[i]];
        places[i] = after(places[i]);
        firsts[i] = rowIn(slot);
        open[still_open] = i;
        still_open += static_cast<size_t>((slot != 0) & (slot >> row_bits != codes[i]));
      }
      count = still_open;
    }
  }

  size_t slotBytes() const override { return slots_.memoryBytes(); }

  const int row_bits_;
  Buffer<uint64_t> slots_;  // At most half are taken.
};

}  // namespace

KeyIndex::KeyIndex(const JoinLayout& layout, KeyCoder coder, const Batch& rows)
    : layout_(layout), coder_(std::move(coder)), row_count_(rows.row_count) {
  layout.right.listKeys(rows.view().columns, right_keys_);
}

std::unique_ptr<KeyIndex> KeyIndex::make(const JoinLayout& layout, const KeySummary& summary,
                                         const Batch& rows, size_t spare_bytes, StagedWork& work) {
  const size_t count = rows.row_count;
  KeyCoder coder(layout, summary, 64 - HashIndex::rowBitsFor(count));
  // Clearing more than this for each row would take longer than a few lookups could repay.
  constexpr size_t kSpareBytesPerRow = 1024;
  spare_bytes = std::min(spare_bytes, (count + 1) * kSpareBytesPerRow);
  if (coder.isExact() && coder.codeCount() <= UINT64_MAX / sizeof(uint64_t)) {
    if (ArrayIndex::bytesFor(coder.codeCount()) <= std::max(count * 8, spare_bytes)) {
      return std::make_unique<ArrayIndex>(layout, std::move(coder), rows, work);
    }
    if (RankedIndex::bytesFor(coder.codeCount()) <= std::max(count * 16, spare_bytes)) {
      return std::make_unique<RankedIndex>(layout, std::move(coder), rows, work);
    }
  }
  const size_t slot_count = std::clamp(spare_bytes / sizeof(uint64_t), count * 2, count * 8) + 1;
  return std::make_unique<HashIndex>(layout, std::move(coder), rows, slot_count, work);
}

void KeyIndex::addPass(StagedWork& work, std::function<void(const CodedRows&)> visit) {
  work.addRuns(row_count_, kTaskRows, [this, visit = std::move(visit)](size_t first, size_t count) {
    KeyCoder::Scratch scratch;
    std::array<uint32_t, kBatchRows> listed;
    for (const size_t end = first + count; first < end; first += kBatchRows) {
      const Selection rows{listed.data(), std::min(kBatchRows, end - first)};
      std::iota(listed.begin(), listed.begin() + rows.size, first);
      visit({right_keys_, rows, coder_.code(right_keys_, rows, scratch)});
    }
  });
}

void KeyIndex::addLinking(StagedWork& work, std::function<void(const CodedRows&, uint32_t*)> link) {
  next_.resize(row_count_);
  addPass(work, [this, link = std::move(link)](const CodedRows& batch) {
    const std::span next(&next_[batch.rows[0]], batch.rows.size);
    link(batch, next.data());
    if (!has_repeats_ &&
        std::accumulate(next.begin(), next.end(), kNoRow, std::bit_and()) != kNoRow) {
      has_repeats_ = true;
    }
  });
  work.addStep([this] {
    if (layout_.needsOnlyKeys()) has_repeats_ = false;
    if (!has_repeats_) next_ = {};
  });
}

}  // namespace gamay
