#include "exec/sort/run_collector.h"

#include <numeric>

#include "exec/row_hash.h"
#include "exec/sort/row_sorter.h"
#include "exec/sort/top_rows.h"
#include "exec/spill/spilling_share.h"

namespace gamay {
namespace {

// These keep the sorting of a run to a few milliseconds, and mostly in the cache.
constexpr size_t kRunRowsMax = size_t{1} << 17;
constexpr size_t kRunBytesMax = size_t{16} << 20;
constexpr size_t kSortBytesPerRow = 2 * sizeof(uint64_t) + sizeof(uint32_t);

constexpr size_t kSurplusRowsMin = 256;  // Fewer past the limit are not worth a sort.
constexpr size_t kPartRowsMin = 4096;
constexpr size_t kPartsPerThread = 4;
constexpr uint64_t kPartSeed = 41;

}  // namespace

class RunCollector::Sink final : public Operator {
 public:
  explicit Sink(RunCollector& owner)
      : owner_(owner), spec_(owner.spec_), memory_(owner.context_), held_(spec_.types) {
    if (spec_.limit != UINT64_MAX) top_.emplace(spec_, owner.worst_prefix_);
  }

  Flow push(const BatchView& input) override {
    if (spec_.limit == 0) return Flow::kEnough;
    view_.columns = input.columns;
    view_.rows = top_ ? top_->candidates(input) : input.rows;
    if (view_.rows.size == 0) return Flow::kMore;
    held_.append(view_);
    if (!owner_.part_columns_.empty()) owner_.rows_seen_ += view_.rows.size;
    const bool fits = memory_.tryResize(held_.memoryBytes() + held_.row_count * kSortBytesPerRow);
    if (fits && hasManyPastLimit()) {
      dropRowsPastLimit();
    } else if (!fits || holdsWholeRun()) {
      endRun();
    }
    return Flow::kMore;
  }

  // Once memory has been refused every run spills, since the merge and what follows need it more.
  bool hasMore() const override { return memory_.wasRefused() && spilled_count_ < runs_.size(); }

  Flow resume() override {
    for (SortedRun* part : runs_[spilled_count_++]) part->spill();
    return Flow::kMore;
  }

  Flow drain() override {
    if (held_.row_count > 0) endRun();
    if (hasMore()) return Flow::kMore;
    owner_.add(std::exchange(parts_, {}));
    return Flow::kEnough;
  }

 private:
  bool hasManyPastLimit() const {
    return held_.row_count > spec_.limit &&
           held_.row_count - spec_.limit >= std::max<uint64_t>(spec_.limit, kSurplusRowsMin);
  }

  // The sorted copy is made whatever the limit, so a run is also kept to a thread's working memory.
  bool holdsWholeRun() const {
    const size_t bytes_max = OperatorMemory::workingBytes(owner_.context_) / 2;
    return held_.row_count >= kRunRowsMax ||
           held_.memoryBytes() >= std::min(kRunBytesMax, bytes_max);
  }

  // Lists the held rows in `order_`, part by part, and returns where each part ends.
  std::vector<size_t> divide(size_t part_count) {
    const size_t count = held_.row_count;
    uint32_t* order = order_.resize(count);
    if (part_count == 1) {
      std::iota(order, order + count, 0);
      return {count};
    }
    std::vector<const Vector*> keys;
    for (const uint32_t column : owner_.part_columns_) keys.push_back(&held_.columns[column]);
    Buffer<uint64_t> hashes;
    hashRows(keys, Selection::first(count), kPartSeed, hashes.resize(count));
    std::vector<size_t> places(part_count);
    for (const uint64_t hash : hashes) ++places[partOf(hash, part_count)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t{0});
    for (uint32_t row = 0; row < count; ++row)
      order[places[partOf(hashes[row], part_count)]++] = row;
    return places;
  }

  // Leaves those within the limit in `view_`.
  void sort(std::span<uint32_t> rows) {
    view_ = held_.view();
    RowSorter(spec_.keys, view_.columns).sort(rows, spec_.limit);
    view_.rows = Selection::of(rows.first(std::min<uint64_t>(rows.size(), spec_.limit)));
  }

  void dropRowsPastLimit() {
    divide(1);
    sort(order_);
    top_->noteLastRow({view_.columns, view_.rows[view_.rows.size - 1]});
    Batch kept(spec_.types);
    kept.append(view_);
    held_ = std::move(kept);
  }

  void endRun() {
    // The rows' share passes to their sorted copy, and they are scratch until that is made.
    memory_.release();
    MemoryReservation scratch(*owner_.context_.memory, MemoryUse::kQuery);
    failIfError(scratch.resize(held_.memoryBytes()));
    const size_t row_bytes = held_.memoryBytes() / held_.row_count + 1;

    parts_.resize(owner_.partCount());
    const std::vector<size_t> ends = divide(parts_.size());
    runs_.emplace_back();
    for (size_t part = 0, begin = 0; part < parts_.size(); begin = ends[part++]) {
      if (begin == ends[part]) continue;
      sort(std::span(order_).subspan(begin, ends[part] - begin));
      auto run = std::make_unique<SortedRun>(spec_.types, row_bytes, owner_.context_);
      run->append(view_);
      if (top_) {
        for (const Batch& chunk : run->chunksInMemory()) top_->noteChunk(chunk);
      }
      runs_.back().push_back(run.get());
      parts_[part].push_back(std::move(run));
    }
    held_ = Batch(spec_.types);
  }

  RunCollector& owner_;
  const SortSpec& spec_;
  std::optional<TopRows> top_;
  SpillingShare memory_;
  Batch held_;
  Buffer<uint32_t> order_;
  BatchView view_;

  std::vector<SortedRuns> parts_;
  std::vector<std::vector<SortedRun*>> runs_;  // The same, by age and then by part.
  size_t spilled_count_ = 0;
};

std::unique_ptr<Operator> RunCollector::makeSink() { return std::make_unique<Sink>(*this); }

uint32_t RunCollector::partCount() {
  const std::scoped_lock lock(mutex_);
  if (parts_.empty()) {
    const size_t threads = std::min(context_.thread_count, context_.threads_max);
    const size_t parts_max = threads > 1 ? threads * kPartsPerThread : 1;
    parts_.resize(std::clamp<size_t>(rows_seen_ / kPartRowsMin, 1, parts_max));
  }
  return static_cast<uint32_t>(parts_.size());
}

void RunCollector::add(std::vector<SortedRuns> parts) {
  const std::scoped_lock lock(mutex_);
  for (size_t part = 0; part < parts.size(); ++part) {
    std::ranges::move(parts[part], std::back_inserter(parts_[part]));
  }
}

size_t RunCollector::partsLeft() const {
  const std::scoped_lock lock(mutex_);
  return parts_.size();
}

SortedRuns RunCollector::takePart() {
  const std::scoped_lock lock(mutex_);
  SortedRuns runs;
  for (; runs.empty() && !parts_.empty(); parts_.pop_back()) runs = std::move(parts_.back());
  return runs;
}

}  // namespace gamay
