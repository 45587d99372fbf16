#include "exec/join/asof_index.h"

#include <algorithm>
#include <numeric>

#include "common/ordered_code.h"
#include "exec/sort/row_order.h"

namespace gamay {
namespace {

constexpr size_t kTaskRows = 8 * kBatchRows;
constexpr size_t kSortedAtOnceMax = size_t{1} << 16;

int64_t orderOf(const Vector& values, uint32_t row) {
  if (values.type().physical() == Physical::kInteger) return values.at<int64_t>(row);
  if (values.type().physical() == Physical::kReal) return orderedCode(values.at<double>(row));
  return static_cast<int64_t>(prefixOf(values.at<std::string_view>(row)) >> 1);
}

// Whether the nearest right value is the greatest of those that qualify.
bool looksBack(const JoinLayout& layout) {
  const AsofComparison comparison = layout.node.asof->comparison;
  return comparison == AsofComparison::kAtLeast || comparison == AsofComparison::kAbove;
}

}  // namespace

AsofIndex::AsofIndex(const JoinLayout& layout, const Batch& rows, const KeyIndex& keys,
                     StagedWork& work)
    : layout_(layout),
      rows_(rows),
      values_(rows.columns[layout.right.asof]),
      is_text_(values_.type().physical() == Physical::kText) {
  const size_t size = rows.row_count;
  entries_.resize(size);
  ends_.resize(size);
  chain_of_row_.resize(size);
  // A counting sort by chain: `ends_` holds counts, then beginnings, and at last ends.
  work.addRuns(size, kTaskRows,
               [this](size_t first, size_t count) { std::fill_n(&ends_[first], count, 0); });
  work.addRuns(size, kTaskRows,
               [this, &keys](size_t first, size_t count) { findChains(keys, first, count); });
  work.addSteps([this, row = size_t{0}, total = uint32_t{0}]() mutable {
    const size_t end = std::min(ends_.size(), row + 16 * kTaskRows);
    for (; row < end; ++row) total += std::exchange(ends_[row], total);
    return end < ends_.size();
  });
  work.addRuns(size, kTaskRows, std::bind_front(&AsofIndex::placeEntries, this));
  work.addRuns(size, kBatchRows, std::bind_front(&AsofIndex::sortChains, this));
  work.addSteps([this] { return sortLongChains(); });
  work.addStep([this] { chain_of_row_ = {}; });
}

void AsofIndex::findChains(const KeyIndex& keys, size_t first, size_t count) {
  Buffer<uint32_t> rows;
  rows.resize(count);
  std::iota(rows.begin(), rows.end(), first);
  std::vector<const Vector*> key_vectors;
  layout_.right.listKeys(rows_.view().columns, key_vectors);
  KeyCoder::Scratch scratch;
  keys.find(key_vectors, Selection::of(rows), scratch, &chain_of_row_[first]);
  for (const uint32_t row : rows) {
    if (values_.isNull(row)) chain_of_row_[row] = kNoRow;
    if (chain_of_row_[row] == kNoRow) continue;
    std::atomic_ref(ends_[chain_of_row_[row]]).fetch_add(1, std::memory_order_relaxed);
  }
}

void AsofIndex::placeEntries(size_t first, size_t count) {
  for (auto row = static_cast<uint32_t>(first); row < first + count; ++row) {
    if (chain_of_row_[row] == kNoRow) continue;
    const std::atomic_ref end(ends_[chain_of_row_[row]]);
    entries_[end.fetch_add(1, std::memory_order_relaxed)] = {orderOf(values_, row), row};
  }
}

// Takes the chains whose entries begin within these places, so that tasks have like shares.
void AsofIndex::sortChains(size_t first, size_t count) {
  for (size_t begin = first; begin < first + count;) {
    const auto chain = static_cast<size_t>(std::ranges::upper_bound(ends_, begin) - ends_.begin());
    if (chain == ends_.size()) return;
    const std::span entries(&entries_[begin], ends_[chain] - begin);
    const bool begins_here = beginOf(chain) == begin;
    begin = ends_[chain];
    if (!begins_here) continue;
    if (entries.size() <= kSortedAtOnceMax) {
      sort(entries);
    } else {
      const std::scoped_lock lock(listing_);
      unsorted_.push_back(entries);
    }
  }
}

// Halves a chain until its parts are short, so that no step is long.
bool AsofIndex::sortLongChains() {
  if (unsorted_.empty()) return false;
  const std::span<Entry> entries = unsorted_.back();
  unsorted_.pop_back();
  if (entries.size() <= kSortedAtOnceMax) {
    sort(entries);
    return true;
  }
  const size_t half = entries.size() / 2;
  std::nth_element(entries.begin(), entries.begin() + static_cast<ptrdiff_t>(half), entries.end(),
                   [this](const Entry& a, const Entry& b) { return isBefore(a, b); });
  unsorted_.push_back(entries.first(half));
  unsorted_.push_back(entries.subspan(half));
  return true;
}

void AsofIndex::sort(std::span<Entry> entries) const {
  const auto is_before = [this](const Entry& a, const Entry& b) { return isBefore(a, b); };
  if (!std::ranges::is_sorted(entries, is_before)) std::ranges::sort(entries, is_before);
}

bool AsofIndex::isBefore(const Entry& a, const Entry& b) const {
  if (!is_text_ || a.code != b.code) return a.code < b.code;
  return values_.at<std::string_view>(a.row) < values_.at<std::string_view>(b.row);
}

void AsofIndex::findNearest(const Vector& left_values, Selection rows, uint32_t* firsts) const {
  const AsofComparison comparison = layout_.node.asof->comparison;
  const bool looks_back = looksBack(layout_);
  const bool equals_go_before =
      comparison == AsofComparison::kAtLeast || comparison == AsofComparison::kBelow;
  for (size_t i = 0; i < rows.size; ++i) {
    const uint32_t chain = std::exchange(firsts[i], kNoRow);
    const uint32_t row = rows[i];
    if (chain == kNoRow || left_values.isNull(row)) continue;
    const int64_t code = orderOf(left_values, row);
    const Entry* begin = &entries_[beginOf(chain)];
    const Entry* end = entries_.data() + ends_[chain];
    const Entry* split = std::partition_point(begin, end, [&](const Entry& entry) {
      if (entry.code != code) return entry.code < code;
      if (!is_text_) return equals_go_before;
      const int order =
          values_.at<std::string_view>(entry.row).compare(left_values.at<std::string_view>(row));
      return order < 0 || (order == 0 && equals_go_before);
    });
    if (split != (looks_back ? begin : end)) firsts[i] = (looks_back ? split - 1 : split)->row;
  }
}

void chooseNearer(const JoinLayout& layout, const Batch& pool, std::span<uint32_t> chosen) {
  const Vector& values = pool.columns[layout.right.asof];
  const bool looks_back = looksBack(layout);
  withPhysicalType(values.type().physical(), [&]<typename T>() {
    for (uint32_t one = 0; one < chosen.size(); ++one) {
      const auto other = static_cast<uint32_t>(one + chosen.size());
      const bool takes_other =
          values.isNull(one) || (!values.isNull(other) &&
                                 sortsBefore(values.at<T>(one), values.at<T>(other)) == looks_back);
      chosen[one] = takes_other ? other : one;
    }
  });
}

}  // namespace gamay
