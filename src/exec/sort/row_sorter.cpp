#include "exec/sort/row_sorter.h"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>

namespace gamay {
namespace {

constexpr size_t kFewRows = 8;

}  // namespace

void RowSorter::sort(std::span<uint32_t> rows, uint64_t wanted) {
  if (keys_.empty()) return;
  if (rows.size() <= kFewRows) {
    sortFew({rows});
    return;
  }
  const auto row_bits = static_cast<uint32_t>(std::bit_width(rows.back()));
  const uint64_t row_mask = (uint64_t{1} << row_bits) - 1;
  const uint32_t* wanted_end = rows.data() + std::min<uint64_t>(wanted, rows.size());
  unsorted_.push_back({rows});
  while (!unsorted_.empty()) {
    Ties ties = unsorted_.back();
    unsorted_.pop_back();
    const size_t count = ties.rows.size();
    pack(ties, 64 - row_bits);
    uint64_t* words = words_.data();
    for (size_t i = 0; i < count; ++i) words[i] = words[i] << row_bits | ties.rows[i];
    if (!std::is_sorted(words, words + count)) hwy::VQSort(words, count, hwy::SortAscending());
    for (size_t i = 0; i < count; ++i) ties.rows[i] = static_cast<uint32_t>(words[i] & row_mask);
    if (ties.key == keys_.size()) continue;

    for (size_t begin = 0, end = 0; begin < count && &ties.rows[begin] < wanted_end; begin = end) {
      for (end = begin + 1; end < count && (words[end] ^ words[begin]) <= row_mask;) ++end;
      const Ties left{ties.rows.subspan(begin, end - begin), ties.key, ties.equal_bytes};
      if (left.rows.size() > kFewRows) {
        unsorted_.push_back(left);
      } else if (left.rows.size() > 1) {
        sortFew(left);
      }
    }
  }
}

void RowSorter::sortFew(const Ties& ties) const {
  const auto keys = keys_.subspan(ties.key);
  const std::span<uint32_t> rows = ties.rows;
  for (size_t next = 1; next < rows.size(); ++next) {
    const uint32_t row = rows[next];
    size_t at = next;
    for (; at > 0 && compareRows(keys, {columns_, row}, {columns_, rows[at - 1]}) < 0; --at) {
      rows[at] = rows[at - 1];
    }
    rows[at] = row;
  }
}

void RowSorter::pack(Ties& ties, uint32_t free_bits) {
  const size_t count = ties.rows.size();
  uint64_t* __restrict words = words_.assign(count, 0);
  const uint64_t* __restrict codes = codes_.resize(count);
  for (; ties.key < keys_.size() && free_bits > 0; ++ties.key, ties.equal_bytes = 0) {
    const bool tells_all = writeCodes(ties);
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    for (size_t i = 0; i < count; ++i) {
      least = std::min(least, codes[i]);
      greatest = std::max(greatest, codes[i]);
    }
    const auto bits = static_cast<uint32_t>(std::bit_width(greatest - least));
    const uint32_t taken = std::min(bits, free_bits);
    const bool descending = keys_[ties.key].descending;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t distance = descending ? greatest - codes[i] : codes[i] - least;
      words[i] = words[i] << taken | distance >> (bits - taken);
    }
    free_bits -= taken;
    if (taken < bits || !tells_all) return;
  }
}

bool RowSorter::writeCodes(Ties& ties) {
  const SortKey& key = keys_[ties.key];
  const Vector& values = *columns_[key.column];
  const std::span<const uint32_t> rows = ties.rows;
  uint64_t* codes = codes_.data();
  if (values.nulls() != nullptr) {
    // Nulls are first parted from the rest, since what their slots hold must not count.
    size_t null_count = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const bool is_null = values.isNull(rows[i]);
      null_count += is_null ? 1 : 0;
      codes[i] = is_null == (key.nulls_first == key.descending) ? 1 : 0;
    }
    if (null_count > 0) return null_count == rows.size();
  }
  return withPhysicalType(values.type().physical(), [&]<typename T>() {
    const T* slots = values.values<T>();
    if constexpr (std::is_same_v<T, std::string_view>) {
      return writeTextCodes(slots, ties);
    } else {
      for (size_t i = 0; i < rows.size(); ++i) codes[i] = prefixOf(slots[rows[i]]);
      return true;
    }
  });
}

// A code is up to 7 bytes from where the texts first differ, and then how many bytes are left.
bool RowSorter::writeTextCodes(const std::string_view* texts, Ties& ties) {
  const std::span<const uint32_t> rows = ties.rows;
  const std::string_view first = texts[rows[0]];
  size_t shared = first.size();
  size_t longest = 0;
  for (const uint32_t row : rows) {
    const std::string_view text = texts[row];
    const size_t end = std::min(shared, text.size());
    for (shared = ties.equal_bytes; shared < end && text[shared] == first[shared];) ++shared;
    longest = std::max(longest, text.size());
  }
  ties.equal_bytes = shared;
  const size_t width = std::clamp<size_t>(longest - shared, 1, 7);
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string_view rest = texts[rows[i]].substr(shared);
    codes_[i] = prefixOf(rest) >> (64 - 8 * width) << 4 | std::min(rest.size(), width + 1);
  }
  return longest - shared <= width;
}

}  // namespace gamay
