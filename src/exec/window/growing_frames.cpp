// Frames that share a start form a lane: one state, read after each frame's new items are added.
// Many lanes advance together, as the groups of one accumulator. A long one is cut into several.
#include "exec/window/frame_aggregator.h"

namespace gamay {
namespace {

// The square root of a batch, which makes as many lanes as steps.
constexpr size_t kLaneFrames = 48;

class GrowingFrames final : public FrameAggregator {
 public:
  GrowingFrames(const FramedAggregate& aggregate, const RecentRows& items)
      : aggregate_(aggregate),
        state_grows_(aggregate.stateGrows()),
        items_(items),
        staged_(aggregate.result_type) {}

  size_t compute(std::span<const RowSpan> frames, Vector& results) override {
    lanes_.clear();
    size_t count = 0;
    int64_t work = 0;
    while (true) {
      const size_t size = firstLaneSize(frames.subspan(count));
      const std::span<const RowSpan> lane = frames.subspan(count, size);
      work += state_grows_ ? lane.back().size() * std::ssize(lane) : lane.back().size();
      // The last lane may go on in the next batch.
      const bool is_whole = lane[0].begin != added_.begin && count + size < frames.size();
      if (!is_whole || work > kStepItems || size > kLaneFrames * 8) {
        if (count == 0) return extendOpenLane(lane, results);
        break;
      }
      lanes_.push_back({count, count + size, lane[0].begin});
      count += size;
    }
    runLanes(frames.first(count), *aggregate_.makeAccumulator(lanes_.size()), results);
    return count;
  }

  void addAhead(RowSpan frame) override {
    openLaneAt(frame.begin);
    addUpTo(frame.end);
  }

  size_t memoryBytes() const override {
    return staged_.memoryBytes() + (open_ ? open_->memoryBytes() : 0);
  }

 private:
  struct Lane {
    size_t next_frame;
    size_t end_frame;
    int64_t next_item;
  };

  static size_t firstLaneSize(std::span<const RowSpan> frames) {
    size_t reach = 2;
    while (reach < frames.size() && frames[reach].begin == frames[0].begin) reach *= 2;
    frames = frames.first(std::min(reach, frames.size()));
    return std::ranges::upper_bound(frames, frames[0].begin, {}, &RowSpan::begin) - frames.begin();
  }

  void openLaneAt(int64_t item) {
    if (item == added_.begin) return;
    open_ = aggregate_.makeAccumulator(1);
    added_ = {item, item};
  }

  size_t extendOpenLane(std::span<const RowSpan> frames, Vector& results) {
    openLaneAt(frames[0].begin);
    const int64_t step_end = added_.end + kStepItems;
    size_t count = 0;
    for (int64_t work = 0; count < frames.size() && frames[count].end <= step_end; ++count) {
      if (work > kStepItems) break;
      if (state_grows_) work += frames[count].size();
    }
    if (count == 0) {
      addUpTo(step_end);
    } else if (count > kLaneFrames && !state_grows_) {
      runAsManyLanes(frames.first(count), results);
    } else {
      for (const RowSpan frame : frames.first(count)) {
        addUpTo(frame.end);
        open_->writeResults(Selection::first(1), results);
      }
    }
    return count;
  }

  void addUpTo(int64_t end) {
    picks_.pickAll(items_, {added_.end, end}, 0);
    picks_.addItems(items_, *open_);
    added_.end = end;
  }

  // Each starts from a copy of the open lane's state.
  void runAsManyLanes(std::span<const RowSpan> frames, Vector& results) {
    Batch states(aggregate_.form.state_types);
    groups_.clear();
    for (size_t first = 0; first < frames.size(); first += kLaneFrames) {
      groups_.push(lanes_.size());
      lanes_.push_back({first, std::min(first + kLaneFrames, frames.size()), added_.end});
      open_->writeStates(Selection::first(1), states.columns);
      addUpTo(frames[lanes_.back().end_frame - 1].end);
    }
    const std::unique_ptr<Accumulator> accumulator = aggregate_.makeAccumulator(lanes_.size());
    accumulator->merge(states.view().columns, groups_.data(), groups_.size());
    runLanes(frames, *accumulator, results);
  }

  void runLanes(std::span<const RowSpan> frames, Accumulator& accumulator, Vector& results) {
    staged_.clear();
    order_.resize(frames.size());
    groups_.clear();
    for (uint32_t group = 0; group < lanes_.size(); ++group) groups_.push(group);
    while (!groups_.empty()) {
      size_t place = staged_.size();
      for (const uint32_t group : groups_) {
        Lane& lane = lanes_[group];
        const int64_t end = frames[lane.next_frame].end;
        picks_.pickAll(items_, {std::exchange(lane.next_item, end), end}, group);
        order_[lane.next_frame++] = place++;
      }
      picks_.addItems(items_, accumulator);
      accumulator.writeResults(Selection::of(groups_), staged_);
      const auto ended = std::ranges::remove_if(groups_, [&](uint32_t group) {
        return lanes_[group].next_frame == lanes_[group].end_frame;
      });
      groups_.resize(groups_.size() - ended.size());
    }
    results.append(staged_, Selection::of(order_));
  }

  const FramedAggregate& aggregate_;
  const bool state_grows_;
  const RecentRows& items_;

  std::unique_ptr<Accumulator> open_;  // The state of the lane that outlasts a step.
  RowSpan added_{-1, -1};              // The items in it.

  std::vector<Lane> lanes_;
  Buffer<uint32_t> groups_;
  Picks picks_;
  Vector staged_;
  Buffer<uint32_t> order_;
};

}  // namespace

std::unique_ptr<FrameAggregator> makeGrowingFrames(const FramedAggregate& aggregate,
                                                   const RecentRows& items) {
  return std::make_unique<GrowingFrames>(aggregate, items);
}

}  // namespace gamay
