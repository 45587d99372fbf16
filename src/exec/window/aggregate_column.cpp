// Any aggregate over any frame.
#include <numeric>

#include "common/check.h"
#include "exec/aggregation/aggregate_input.h"
#include "exec/gather_memory.h"
#include "exec/window/frame_aggregator.h"
#include "exec/window/frames.h"

namespace gamay {
namespace {

// Stands where the accumulator would, to learn what a call's FILTER and arguments make of a batch
// whose rows are each their own group.
class ItemCatcher final : public Accumulator {
 public:
  void add(Columns arguments, const uint32_t* groups, size_t rows) override {
    items = {{arguments.begin(), arguments.end()}, Selection::first(rows)};
    row_of_item = {groups, rows};
  }

  void grow(size_t /*group_count*/) override {}
  void merge(Columns /*states*/, const uint32_t* /*groups*/, size_t /*rows*/) override {
    GAMAY_UNREACHABLE();
  }
  void writeStates(Selection /*groups*/, std::span<Vector> /*states*/) override {
    GAMAY_UNREACHABLE();
  }
  void writeResults(Selection /*groups*/, Vector& /*results*/) override { GAMAY_UNREACHABLE(); }
  size_t memoryBytes() const override { return 0; }

  BatchView items;
  Selection row_of_item;
};

bool countsDistinctValues(const AggregateCall& call) {
  return call.function->name == findAggregateFunction("count")->with_distinct;
}

class AggregateColumn final : public WindowColumn {
 public:
  AggregateColumn(const WindowCall& call, std::span<const SortKey> order,
                  const QueryContext& context)
      : aggregate_{resolveAggregate(*call.aggregate), call.aggregate->result_type},
        input_(*call.aggregate, aggregate_.form, {}, context),
        frames_(call.frame, order),
        width_(frames_.piecesPerFrame()),
        frame_results_(aggregate_.result_type),
        results_memory_(*context.memory) {
    const bool is_partition =
        frames_.onlyGrow() && call.frame.end.kind == FrameBound::Kind::kUnboundedFollowing;
    if (width_ == 1 && !is_partition && countsDistinctValues(*call.aggregate)) {
      aggregator_ = makeSlidingDistinctCount(items_.values());
    } else if (frames_.onlyGrow()) {
      aggregator_ = makeGrowingFrames(aggregate_, items_.values());
      reads_items_once_ = true;
    } else {
      aggregator_ = makeFrameTree(aggregate_, items_.values(), width_);
    }
  }

  void take(const BatchView& rows) override {
    frames_.take(rows);
    row_numbers_.resize(rows.rows.size);
    std::iota(row_numbers_.begin(), row_numbers_.end(), 0);
    ItemCatcher caught;
    input_.feed(rows, row_numbers_.data(), caught);
    items_.take(rows.rows.size, caught.items, caught.row_of_item);
  }

  bool canCompute(int64_t row, const RowPlace& place) const override {
    return frames_.canCompute(row, place);
  }

  void await(const PlacedRows& rows) override {
    if (!reads_items_once_) return;
    if (const std::optional<RowSpan> frame = frames_.findUnfinished(rows, items_)) {
      aggregator_->addAhead(*frame);
      items_.values().forgetBefore(frame->end);
    }
  }

  const Vector* compute(const PlacedRows& rows) override {
    if (isDone()) listFrames(frames_.find(rows, items_));
    if (!isDone()) {
      aggregator_->compute(std::span(pieces_).subspan(frame_results_.size() * width_),
                           frame_results_);
    }
    if (!isDone()) return nullptr;
    items_.values().forgetBefore(reads_items_once_ ? pieces_.back().end : lastFrame()[0].begin);
    results_memory_.reserve(frame_results_, Selection::of(frame_of_row_));
    results_.gather(frame_results_, Selection::of(frame_of_row_));
    return &results_;
  }

  size_t memoryBytes() const override {
    return items_.memoryBytes() + frames_.memoryBytes() + aggregator_->memoryBytes() +
           frame_results_.memoryBytes();
  }

 private:
  bool isDone() const { return frame_results_.size() * width_ == pieces_.size(); }
  std::span<const RowSpan> lastFrame() const { return std::span(pieces_).last(width_); }

  // Rows that follow one another often share a frame, even across batches. It is computed once.
  void listFrames(std::span<const RowSpan> pieces) {
    if (!pieces_.empty()) {
      const auto last = static_cast<uint32_t>(frame_results_.size() - 1);
      Vector kept(frame_results_.type());
      kept.append(frame_results_, {&last, 1});
      frame_results_ = std::move(kept);
      pieces_.erase(pieces_.begin(), pieces_.end() - static_cast<ptrdiff_t>(width_));
    }
    frame_of_row_.resize(pieces.size() / width_);
    size_t frame_count = frame_results_.size();
    for (size_t row = 0; row < frame_of_row_.size(); ++row) {
      const std::span<const RowSpan> frame = pieces.subspan(row * width_, width_);
      if (frame_count == 0 || !std::ranges::equal(frame, lastFrame())) {
        for (const RowSpan piece : frame) pieces_.push_back(piece);
        ++frame_count;
      }
      frame_of_row_[row] = frame_count - 1;
    }
  }

  const FramedAggregate aggregate_;
  AggregateInput input_;
  Frames frames_;
  const size_t width_;
  Items items_;
  std::unique_ptr<FrameAggregator> aggregator_;
  bool reads_items_once_ = false;

  Buffer<uint32_t> row_numbers_;
  std::vector<RowSpan> pieces_;  // Of the batch's different frames.
  Vector frame_results_;         // Of those, so far.
  Buffer<uint32_t> frame_of_row_;
  Vector results_;
  GatherMemory results_memory_;
};

}  // namespace

std::unique_ptr<WindowColumn> makeAggregateColumn(const WindowCall& call,
                                                  std::span<const SortKey> order,
                                                  const QueryContext& context) {
  return std::make_unique<AggregateColumn>(call, order, context);
}

}  // namespace gamay
