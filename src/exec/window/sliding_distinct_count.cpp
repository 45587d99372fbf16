// Keeps a tally of each value in the frame, as items enter at its end and leave at its start.
#include <numeric>
#include <optional>

#include "common/group_table.h"
#include "exec/window/frame_aggregator.h"

namespace gamay {
namespace {

class SlidingDistinctCount final : public FrameAggregator {
 public:
  explicit SlidingDistinctCount(const RecentRows& items) : items_(items) {}

  size_t compute(std::span<const RowSpan> frames, Vector& results) override {
    if (frames[0].begin - first_ > frames[0].size() + kStepItems) restartAt(frames[0].begin);
    numberUpTo(std::min(frames.back().end, numberedEnd() + kStepItems));
    size_t count = 0;
    for (; count < frames.size() && frames[count].end <= numberedEnd(); ++count) {
      for (; tallied_.end < frames[count].end; ++tallied_.end) tally(tallied_.end, 1);
      for (; tallied_.begin < frames[count].begin; ++tallied_.begin) tally(tallied_.begin, -1);
      results.push(distinct_count_);
    }
    return count;
  }

  size_t memoryBytes() const override {
    return (table_ ? table_->memoryBytes() : 0) + numbers_.memoryBytes() + tallies_.memoryBytes();
  }

 private:
  static constexpr uint32_t kNull = UINT32_MAX;

  int64_t numberedEnd() const { return first_ + std::ssize(numbers_); }

  // Drops the values that have left, once they outnumber the rest.
  void restartAt(int64_t item) {
    first_ = item;
    tallied_ = {item, item};
    distinct_count_ = 0;
    table_.reset();
    numbers_.clear();
    tallies_.clear();
  }

  void numberUpTo(int64_t end) {
    if (end <= numberedEnd()) return;
    slots_.resize(end - numberedEnd());
    std::iota(slots_.begin(), slots_.end(), items_.slotOf(numberedEnd()));
    values_.gather(items_.columns()[0], Selection::of(slots_));
    const Type type = values_.type();
    if (!table_) table_.emplace(std::span(&type, 1));
    const Vector* key = &values_;
    uint32_t* numbers = numbers_.extend(slots_.size());
    table_->findOrAdd({&key, 1}, slots_.size(), numbers);
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (values_.isNull(i)) numbers[i] = kNull;
    }
    tallies_.resize(table_->size(), 0);
  }

  void tally(int64_t item, int64_t change) {
    const uint32_t number = numbers_[item - first_];
    if (number == kNull) return;
    distinct_count_ -= tallies_[number] > 0 ? 1 : 0;
    tallies_[number] += change;
    distinct_count_ += tallies_[number] > 0 ? 1 : 0;
  }

  const RecentRows& items_;
  std::optional<GroupTable> table_;
  int64_t first_ = 0;
  Buffer<uint32_t> numbers_;  // Of the values of the items from `first_` on.
  Buffer<int64_t> tallies_;   // By number.
  RowSpan tallied_;
  int64_t distinct_count_ = 0;

  Buffer<uint32_t> slots_;
  Vector values_;
};

}  // namespace

std::unique_ptr<FrameAggregator> makeSlidingDistinctCount(const RecentRows& items) {
  return std::make_unique<SlidingDistinctCount>(items);
}

}  // namespace gamay
