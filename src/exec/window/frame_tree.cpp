// A segment tree over a stream. Node n of level k is the state of the 2^k items from n * 2^k, and
// level 0 is the items themselves. Only the nodes under the present frames exist, so a short frame
// needs few levels and little memory. Nothing is ever subtracted, so no rounding error builds up.
#include <bit>

#include "exec/window/frame_aggregator.h"

namespace gamay {
namespace {

class FrameTree final : public FrameAggregator {
 public:
  FrameTree(const FramedAggregate& aggregate, const RecentRows& items, size_t pieces_per_frame)
      : aggregate_(aggregate),
        state_grows_(aggregate.stateGrows()),
        items_(items),
        width_(pieces_per_frame),
        new_nodes_(aggregate.form.state_types) {}

  size_t compute(std::span<const RowSpan> pieces, Vector& results) override {
    size_t count = 0;
    int64_t longest = 1;
    for (int64_t work = 0; count * width_ < pieces.size() && work <= kStepItems; ++count) {
      for (const RowSpan piece : pieces.subspan(count * width_, width_)) {
        longest = std::max(longest, piece.size());
        if (state_grows_) work += piece.size();
      }
    }
    pieces = pieces.first(count * width_);
    const auto level_count = static_cast<size_t>(std::bit_width(static_cast<uint64_t>(longest)));
    if (!build({pieces.front().begin, pieces.back().end}, level_count)) return 0;

    const std::unique_ptr<Accumulator> accumulator = aggregate_.makeAccumulator(count);
    for (size_t piece = 0; piece < width_; ++piece) {
      spans_.resize(count);
      for (size_t frame = 0; frame < count; ++frame) spans_[frame] = pieces[frame * width_ + piece];
      cover(level_count, *accumulator);
    }
    accumulator->writeResults(Selection::first(count), results);
    return count;
  }

  size_t memoryBytes() const override {
    size_t bytes = new_nodes_.memoryBytes();
    for (const Level& level : levels_) bytes += level.nodes.memoryBytes();
    return bytes;
  }

 private:
  struct Level {
    RecentRows nodes;  // None at level 0.
    Picks right_ends;
  };

  const RecentRows& nodesOf(size_t level) const {
    return level == 0 ? items_ : levels_[level].nodes;
  }

  void feed(size_t level, Picks& picks, Accumulator& accumulator) const {
    if (level == 0) {
      picks.addItems(items_, accumulator);
    } else {
      picks.mergeStates(levels_[level].nodes, accumulator);
    }
  }

  // Makes the nodes that lie within `items`. False if that takes more steps.
  bool build(RowSpan items, size_t level_count) {
    if (levels_.size() < level_count) levels_.resize(level_count);
    for (size_t level = 1; level < level_count; ++level) {
      RecentRows& nodes = levels_[level].nodes;
      const RowSpan wanted{(items.begin + (int64_t{1} << level) - 1) >> level, items.end >> level};
      if (nodes.end() <= wanted.begin) nodes.restartAt(wanted.begin);
      nodes.forgetBefore(wanted.begin);
      const int64_t step = state_grows_ ? std::max<int64_t>(kStepItems >> level, 1) : kBatchRows;
      const int64_t count = std::min(wanted.end - nodes.end(), step);
      if (count <= 0) continue;

      for (uint32_t group = 0; group < count; ++group) {
        const int64_t child = (nodes.end() + group) * 2;
        picks_.pickAll(nodesOf(level - 1), {child, child + 2}, group);
      }
      const std::unique_ptr<Accumulator> accumulator = aggregate_.makeAccumulator(count);
      feed(level - 1, picks_, *accumulator);
      new_nodes_.clear();
      new_nodes_.row_count = count;
      accumulator->writeStates(Selection::first(count), new_nodes_.columns);
      nodes.append(new_nodes_.view());
      if (nodes.end() < wanted.end) return false;
    }
    return true;
  }

  // Gives each group the nodes that make up its span: up the tree at the left end, down at the
  // right.
  void cover(size_t level_count, Accumulator& accumulator) {
    for (size_t level = 0; level < level_count; ++level) {
      const RecentRows& nodes = nodesOf(level);
      for (uint32_t group = 0; group < spans_.size(); ++group) {
        auto& [begin, end] = spans_[group];
        if (begin < end && (begin & 1) != 0) picks_.pick(nodes.slotOf(begin++), group);
        if (begin < end && (end & 1) != 0)
          levels_[level].right_ends.pick(nodes.slotOf(--end), group);
        begin >>= 1;
        end >>= 1;
      }
      feed(level, picks_, accumulator);
    }
    for (size_t level = level_count; level-- > 0;)
      feed(level, levels_[level].right_ends, accumulator);
  }

  const FramedAggregate& aggregate_;
  const bool state_grows_;
  const RecentRows& items_;
  const size_t width_;
  std::vector<Level> levels_;

  Buffer<RowSpan> spans_;
  Picks picks_;
  Batch new_nodes_;
};

}  // namespace

std::unique_ptr<FrameAggregator> makeFrameTree(const FramedAggregate& aggregate,
                                               const RecentRows& items, size_t pieces_per_frame) {
  return std::make_unique<FrameTree>(aggregate, items, pieces_per_frame);
}

}  // namespace gamay
