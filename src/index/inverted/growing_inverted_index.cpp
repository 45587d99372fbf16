#include "index/inverted/growing_inverted_index.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>
#include <vector>

#include "common/hash.h"
#include "common/published_table.h"
#include "index/code_ranges.h"
#include "index/inverted/row_union.h"

namespace gamay {
namespace {

// Hands out arrays of rows that last as long as it does.
class RowPool {
 public:
  uint32_t* allocate(size_t count) {
    constexpr size_t kChunkRows = 4096;
    if (count >= kChunkRows / 4) return newChunk(count);
    if (free_.size() < count) free_ = {newChunk(kChunkRows), kChunkRows};
    return std::exchange(free_, free_.subspan(count)).data();
  }
  size_t memoryBytes() const { return memory_bytes_; }

 private:
  uint32_t* newChunk(size_t count) {
    memory_bytes_ += count * sizeof(uint32_t);
    return chunks_.emplace_back(std::make_unique_for_overwrite<uint32_t[]>(count)).get();
  }

  std::vector<std::unique_ptr<uint32_t[]>> chunks_;
  std::span<uint32_t> free_;
  size_t memory_bytes_ = 0;
};

// The rows of one code. The array doubles by copying, and readers may go on using an old copy.
class Postings {
 public:
  Postings(int64_t code, uint32_t row) : code_(code), first_row_(row) {}

  int64_t code() const { return code_; }
  uint64_t hash() const { return mixBits(code_); }

  std::span<const uint32_t> rows() const {
    // The count is read first, so that the copy read next holds at least that many.
    const uint32_t count = count_.load(std::memory_order_acquire);
    return {rows_.load(std::memory_order_acquire), count};
  }

  bool endsWith(uint32_t row) const { return rows().back() == row; }

  void add(uint32_t row, RowPool& pool) {
    const uint32_t count = count_.load(std::memory_order_relaxed);
    uint32_t* rows = rows_.load(std::memory_order_relaxed);
    if (std::has_single_bit(count)) {
      uint32_t* grown = pool.allocate(size_t{count} * 2);
      std::copy_n(rows, count, grown);
      rows_.store(grown, std::memory_order_release);
      rows = grown;
    }
    rows[count] = row;
    count_.store(count + 1, std::memory_order_release);
  }

 private:
  const int64_t code_;
  uint32_t first_row_;
  std::atomic<uint32_t> count_ = 1;
  std::atomic<uint32_t*> rows_ = &first_row_;
};

class GrowingInvertedIndex final : public GrowingIndex {
 public:
  std::string_view name() const override { return "inverted"; }

  void append(const IndexInput& rows) override {
    const uint32_t first_row = row_count_.load(std::memory_order_relaxed);
    const std::span<const int64_t> codes = rows.codes;
    const bool is_array = rows.offsets != nullptr;
    const bool prefetches = postings_.size() > kCachedListsMax;
    for (uint32_t row = 0, entry = 0; row < rows.row_count; ++row) {
      for (const uint32_t end = is_array ? rows.offsets[row + 1] : row + 1; entry < end; ++entry) {
        if (prefetches) prefetchAhead(codes.subspan(entry));
        Postings* postings = find(codes[entry]);
        if (postings == nullptr) {
          addList(codes[entry], first_row + row);
        } else if (!is_array || !postings->endsWith(first_row + row)) {
          postings->add(first_row + row, pool_);
        }
      }
    }
    row_count_.store(first_row + rows.row_count, std::memory_order_relaxed);
  }

  size_t memoryBytes() const override {
    return pool_.memoryBytes() + postings_.size() * sizeof(Postings) + table_.memoryBytes();
  }

  std::optional<Estimate> estimateRows(const CodeSet& codes, Cost scan_cost) const override {
    constexpr Cost kPerRow{1};
    constexpr Cost kPerVisit{30};
    // Counting the rows takes as many visits as listing them, and may be in vain.
    constexpr double kScanShareAtRisk = 0.05;
    const Cost visits = kPerVisit * std::min<double>(codesToProbe(codes), table_.size());
    if (visits > scan_cost * kScanShareAtRisk) return std::nullopt;
    uint64_t rows = 0;
    size_t lists = 0;
    forEachList(codes, [&](std::span<const uint32_t> list) {
      rows += list.size();
      ++lists;
    });
    return Estimate{rows, visits + kPerRow * static_cast<double>(rows) +
                              (lists > 1 ? costToUnite(rows, row_count_.load()) : Cost{})};
  }

  Buffer<uint32_t> findRows(const CodeSet& codes, uint32_t row_count) const override {
    Buffer<uint32_t> rows;
    size_t lists = 0;
    forEachList(codes, [&](std::span<const uint32_t> list) {
      rows.append({list.begin(), std::ranges::lower_bound(list, row_count)});
      ++lists;
    });
    if (lists > 1) uniteRows(rows, row_count);
    return rows;
  }

 private:
  static constexpr size_t kCachedListsMax = 1024;

  // A lookup follows three pointers: to the slot, the list, and the end of its rows.
  void prefetchAhead(std::span<const int64_t> codes) const {
    constexpr size_t kStep = 8;
    if (codes.size() <= 3 * kStep) return;
    table_.prefetchSlot(mixBits(codes[3 * kStep]));
    __builtin_prefetch(table_.likelyEntry(mixBits(codes[2 * kStep])));
    if (const Postings* postings = table_.likelyEntry(mixBits(codes[kStep]))) {
      __builtin_prefetch(&postings->rows().back(), /*rw=*/1);
    }
  }

  Postings* find(int64_t code) const {
    return table_.find(mixBits(code), [&](const Postings& each) { return each.code() == code; });
  }

  void addList(int64_t code, uint32_t row) {
    if (code < min_code_) min_code_ = code;
    if (code > max_code_) max_code_ = code;
    table_.insert(postings_.emplace_back(code, row));
  }

  IntegerRange bounds() const { return {min_code_, max_code_}; }

  static double codesWithin(const CodeSet& codes, IntegerRange bounds) {
    return bounds.min > bounds.max ? 0 : codes.shareOf(bounds) * codeCountOf(bounds);
  }
  double codesToProbe(const CodeSet& codes) const { return codesWithin(codes, bounds()); }

  // Probes for each code that is asked for, or tests each that is held, whichever are fewer.
  template <typename Visit>
  void forEachList(const CodeSet& codes, Visit visit) const {
    const auto held = static_cast<uint32_t>(table_.size());
    const IntegerRange all = bounds();
    if (held == 0) return;
    if (codesWithin(codes, all) > held) {
      for (uint32_t place = 0; place < held; ++place) {
        const Postings& postings = table_[place];
        if (codes.containsAny({postings.code(), postings.code()})) visit(postings.rows());
      }
      return;
    }
    for (const IntegerRange range : codes.rangesTouching(all)) {
      for (int64_t code = std::max(range.min, all.min);; ++code) {
        if (const Postings* postings = find(code)) visit(postings->rows());
        if (code == std::min(range.max, all.max)) break;
      }
    }
  }

  // The writer's.
  RowPool pool_;
  std::deque<Postings> postings_;

  PublishedTable<Postings> table_;
  std::atomic<uint32_t> row_count_ = 0;
  std::atomic<int64_t> min_code_ = INT64_MAX;
  std::atomic<int64_t> max_code_ = INT64_MIN;
};

}  // namespace

std::unique_ptr<GrowingIndex> makeGrowingInvertedIndex() {
  return std::make_unique<GrowingInvertedIndex>();
}

}  // namespace gamay
