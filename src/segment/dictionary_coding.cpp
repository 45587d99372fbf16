#include "segment/dictionary_coding.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "index/code_ranges.h"

namespace gamay {
namespace {

using Text = std::string_view;
using Keyed = hwy::K64V64;

constexpr uint32_t kNoRow = UINT32_MAX;
constexpr size_t kPrefetchedAhead = 16;

// Equal only for equal numbers.
uint64_t hashOf(int64_t value) { return mixBits(value); }
uint64_t hashOf(double value) { return mixBits(orderedCode(value)); }

void sortByKey(std::span<Keyed> items) {
  constexpr size_t kVectorSortMin = 24;
  if (items.size() < kVectorSortMin) {
    std::ranges::sort(items, {}, &Keyed::key);
  } else if (!std::ranges::is_sorted(items, {}, &Keyed::key)) {
    hwy::VQSort(items.data(), items.size(), hwy::SortAscending());
  }
}

constexpr size_t kKeyBytes = 7;

// The bytes from `depth` on, then how many there are: one more than fit, if the text goes on.
uint64_t keyOf(Text text, size_t depth) {
  const size_t left = text.size() - depth;
  uint64_t bytes = 0;
  if (left > kKeyBytes) {
    std::memcpy(&bytes, text.data() + depth, sizeof(bytes));
  } else if (text.size() >= sizeof(bytes) && left > 0) {
    std::memcpy(&bytes, text.data() + text.size() - sizeof(bytes), sizeof(bytes));
    bytes >>= 8 * (sizeof(bytes) - left);
  } else {
    std::ranges::copy(text.substr(depth), reinterpret_cast<char*>(&bytes));
  }
  return (__builtin_bswap64(bytes) & ~uint64_t{0xff}) | std::min(left, kKeyBytes + 1);
}

// Sorts integer keys of a few bytes of each text, and then each run of equal keys by the next few.
void sortTexts(const Text* texts, std::span<Keyed> all) {
  std::vector<std::pair<std::span<Keyed>, size_t>> unsorted = {{all, 0}};
  while (!unsorted.empty()) {
    const auto [items, depth] = unsorted.back();
    unsorted.pop_back();
    for (size_t i = 0; i < items.size(); ++i) {
      if (i + kPrefetchedAhead < items.size()) {
        __builtin_prefetch(texts[items[i + kPrefetchedAhead].value].data() + depth);
      }
      items[i].key = keyOf(texts[items[i].value], depth);
    }
    sortByKey(items);
    for (size_t first = 0, end = 0; first < items.size(); first = end) {
      while (end < items.size() && items[end].key == items[first].key) ++end;
      if (end - first > 1 && (items[first].key & 0xff) > kKeyBytes) {
        unsorted.emplace_back(items.subspan(first, end - first), depth + kKeyBytes);
      }
    }
  }
}

// The positions of `values`, as the values of the result, in their order.
template <typename T>
Buffer<Keyed> orderOf(std::span<const T> values) {
  Buffer<Keyed> order;
  order.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) order[i].value = i;
  if constexpr (std::is_same_v<T, Text>) {
    sortTexts(values.data(), order);
  } else {
    for (size_t i = 0; i < values.size(); ++i) {
      uint64_t code = 0;
      if constexpr (std::is_same_v<T, double>) {
        code = orderedCode(values[i]);
      } else {
        code = values[i];
      }
      order[i].key = code ^ uint64_t{1} << 63;
    }
    sortByKey(order);
  }
  return order;
}

template <typename Slot>
void noteRows(std::span<const Slot> slots, int64_t first_slot, uint32_t* row_of_slot) {
  for (size_t row = 0; row < slots.size(); ++row) row_of_slot[slots[row] - first_slot] = row;
}

// Open addressing, in `capacity` slots. False if they fill up.
template <typename T>
bool numberDistinct(std::span<const T> values, const auto& hash_at, size_t capacity,
                    int64_t* numbers, Buffer<uint32_t>& first_rows) {
  struct Slot {
    uint32_t tag = 0;
    uint32_t row = kNoRow;
  };
  std::vector<Slot> slots(capacity);
  const size_t mask = capacity - 1;
  first_rows.clear();
  for (size_t row = 0; row < values.size(); ++row) {
    if (row + kPrefetchedAhead < values.size()) {
      __builtin_prefetch(&slots[hash_at(row + kPrefetchedAhead) & mask]);
      if constexpr (std::is_same_v<T, Text>)
        __builtin_prefetch(values[row + kPrefetchedAhead].data());
    }
    const uint64_t hash = hash_at(row);
    const auto tag = static_cast<uint32_t>(hash >> 32);
    const auto is_same = [&](uint32_t other) {
      if constexpr (std::is_same_v<T, Text>) return values[other] == values[row];
      return hash_at(other) == hash;
    };
    size_t at = hash & mask;
    while (slots[at].row != kNoRow && !(slots[at].tag == tag && is_same(slots[at].row))) {
      at = (at + 1) & mask;
    }
    if (slots[at].row != kNoRow) {
      numbers[row] = numbers[slots[at].row];
      continue;
    }
    if (first_rows.size() * 4 > capacity * 3) return false;
    slots[at] = {tag, static_cast<uint32_t>(row)};
    numbers[row] = std::ssize(first_rows);
    first_rows.push(row);
  }
  return true;
}

}  // namespace

ValueCensus::ValueCensus(const Vector& values) : values_(values) {
  const bool has_slots = listSlots();
  withPhysicalType(values.type().physical(), [&]<typename T>() {
    if (has_slots) {
      for (const uint32_t row : row_of_slot_) {
        if (row != kNoRow) sketch_.add(values.at<T>(row));
      }
      return;
    }
    const std::span flat(values.values<T>(), values.size());
    if constexpr (std::is_same_v<T, Text>) {
      uint64_t* hashes = hashes_.resize(flat.size());
      for (size_t row = 0; row < flat.size(); ++row) {
        __builtin_prefetch(flat[std::min(row + kPrefetchedAhead, flat.size() - 1)].data());
        sketch_.addHash(hashes[row] = checksumOf(flat[row]));
      }
    } else {
      for (const T value : flat) sketch_.add(value);
    }
  });
}

bool ValueCensus::listSlots() {
  const size_t count = values_.size();
  if (const Dictionary* dictionary = values_.dictionary()) {
    noteRows(std::span(values_.ids(), count), 0, row_of_slot_.assign(dictionary->size, kNoRow));
    return true;
  }
  if (values_.type().physical() != Physical::kInteger || count == 0) return false;
  constexpr uint64_t kSlotsMax = 1 << 17;  // They stay in cache.
  const int64_t* integers = values_.values<int64_t>();
  IntegerRange range{integers[0], integers[0]};
  const auto span = [&] { return distanceBetween(range.min, range.max); };
  for (size_t row = 0; row < count; ++row) {
    if (integers[row] >= range.min && integers[row] <= range.max) [[likely]]
      continue;
    range = {std::min(range.min, integers[row]), std::max(range.max, integers[row])};
    if (span() >= std::min<uint64_t>(kSlotsMax, count)) return false;
  }
  first_slot_ = range.min;
  noteRows(std::span(integers, count), range.min, row_of_slot_.assign(span() + 1, kNoRow));
  return true;
}

Buffer<uint32_t> ValueCensus::numberBySlots(int64_t* numbers) const {
  Buffer<uint32_t> rows;
  std::vector<uint32_t> number_of_slot(row_of_slot_.size());
  for (size_t slot = 0; slot < row_of_slot_.size(); ++slot) {
    number_of_slot[slot] = rows.size();
    if (row_of_slot_[slot] != kNoRow) rows.push(row_of_slot_[slot]);
  }
  const auto look_up = [&, first = first_slot_](const auto* slots, size_t count) {
    for (size_t row = 0; row < count; ++row) numbers[row] = number_of_slot[slots[row] - first];
  };
  if (values_.dictionary() != nullptr) {
    look_up(values_.ids(), values_.size());
  } else {
    look_up(values_.values<int64_t>(), values_.size());
  }
  return rows;
}

Buffer<uint32_t> ValueCensus::numberByHashes(int64_t* numbers) const {
  Buffer<uint32_t> rows;
  withPhysicalType(values_.type().physical(), [&]<typename T>() {
    const std::span values(values_.values<T>(), values_.size());
    const auto hash_at = [&](size_t row) {
      if constexpr (std::is_same_v<T, Text>) {
        return hashes_[row];
      } else {
        return hashOf(values[row]);
      }
    };
    // A small table is kept nearly empty, so that a probe's branches are predictable.
    const size_t expected = std::min<size_t>(sketch_.estimate(), values.size()) + 1;
    size_t capacity =
        std::bit_ceil(std::max(expected * 3 / 2, std::min<size_t>(expected * 8, 1 << 15)));
    while (!numberDistinct(values, hash_at, capacity, numbers, rows)) capacity *= 4;
  });
  return rows;
}

DictionaryCoding ValueCensus::code() const {
  DictionaryCoding coding{.entries = Vector(values_.type())};
  int64_t* ids = coding.ids.resize(values_.size());
  const Buffer<uint32_t> rows = row_of_slot_.empty() ? numberByHashes(ids) : numberBySlots(ids);
  std::vector<uint32_t> id_of_number(rows.size());
  withPhysicalType(values_.type().physical(), [&]<typename T>() {
    Buffer<T> distinct;
    distinct.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) distinct[i] = values_.at<T>(rows[i]);
    const Buffer<Keyed> order = orderOf<T>(distinct);
    T* entries = coding.entries.resetFlat<T>(rows.size());
    for (size_t id = 0; id < order.size(); ++id) {
      entries[id] = distinct[order[id].value];
      id_of_number[order[id].value] = id;
    }
  });
  for (int64_t& id : coding.ids) id = id_of_number[id];
  return coding;
}

DictionaryCoding codeByDictionary(const Vector& values) {
  Vector scratch;
  const bool is_text = values.type().physical() == Physical::kText;
  return ValueCensus(is_text ? values : values.flat(scratch)).code();
}

}  // namespace gamay
