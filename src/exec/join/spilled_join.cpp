#include "exec/join/spilled_join.h"

#include <algorithm>

#include "exec/join/matcher.h"
#include "exec/query_context.h"

namespace gamay {
namespace {

constexpr uint32_t kPartsMin = 4;
constexpr uint32_t kPartsMax = 32;
constexpr uint32_t kDepthMax = 8;

}  // namespace

class SpilledJoin::Joiner final : public Source {
 public:
  Joiner(SpilledJoin& join, const Waker& waker)
      : join_(join),
        layout_(join.layout_),
        context_(join.context_),
        file_(*context_.spill_file),
        waker_(waker),
        right_rows_(layout_, *context_.memory) {}

  Flow produce(Operator& next) override {
    switch (phase_) {
      case Phase::kChoosing:
        return choosePartition() ? Flow::kMore : Flow::kEnough;
      case Phase::kDividing:
        divide();
        break;
      case Phase::kLoading:
        load();
        break;
      case Phase::kBuilding:
        build();
        break;
      case Phase::kProbing:
        return probe(next);
      case Phase::kYieldingRight:
        if (const auto flow = right_rows_.step(*block_->table, next)) return *flow;
        endBlock();
        break;
    }
    return Flow::kMore;
  }

 private:
  enum class Phase : uint8_t {
    kChoosing,
    kDividing,
    kLoading,
    kBuilding,
    kProbing,
    kYieldingRight,
  };

  // As many of a partition's right rows as fit, which is most often all.
  struct Block {
    Block(const JoinLayout& layout, const QueryContext& context)
        : keys(layout), rows(std::make_unique<HeldPart>(layout.right, context)) {}

    bool is_first = true;
    KeySummary keys;
    std::unique_ptr<HeldPart> rows;
    StagedWork building;
    std::optional<JoinTable> table;
    std::optional<Matcher> matcher;
    SpilledRun carried;  // For each left batch so far.
    bool owes_carry = false;
  };

  bool choosePartition() {
    if (own_partitions_.empty()) {
      std::optional<Partition> taken = join_.take();
      if (!taken) return false;
      own_partitions_.push_back(*std::move(taken));
    }
    partition_ = std::move(own_partitions_.back());
    own_partitions_.pop_back();
    left_batches_read_ = right_batches_read_ = 0;
    if ((partition_.right.row_count == 0 && !layout_.yieldsUnmatchedLeft()) ||
        (partition_.left.row_count == 0 && !layout_.yieldsUnmatchedRight())) {
      return true;
    }

    // Rows take more room in memory than on disk, and are copied once there.
    const uint64_t bytes = partition_.right.bytes * 3 +
                           partition_.right.row_count * JoinTable::indexBytesPerRow(layout_);
    block_bytes_max_ = OperatorMemory::workingBytes(context_);
    if (!OperatorMemory(context_).tryResize(std::min(bytes, block_bytes_max_))) {
      block_bytes_max_ /= 2;
    }
    if (bytes > block_bytes_max_ && partition_.may_divide && partition_.left.row_count > 0) {
      part_count_ = std::clamp<uint64_t>(2 * bytes / block_bytes_max_, kPartsMin, kPartsMax);
      partitioner_.emplace(layout_.right, part_count_, partition_.depth + 1, context_);
      right_parts_.clear();
      phase_ = Phase::kDividing;
    } else {
      block_.emplace(layout_, context_);
      phase_ = Phase::kLoading;
    }
    return true;
  }

  void divide() {
    if (right_batches_read_ < partition_.right.run.size()) {
      partitioner_->add(file_.read(partition_.right.run[right_batches_read_++]).view());
    } else if (right_parts_.empty()) {
      right_parts_ = partitioner_->finish();
      partitioner_.emplace(layout_.left, part_count_, partition_.depth + 1, context_);
    } else if (left_batches_read_ < partition_.left.run.size()) {
      partitioner_->add(file_.read(partition_.left.run[left_batches_read_++]).view());
    } else {
      std::vector<SpilledPart> left_parts = partitioner_->finish();
      const uint32_t depth = partition_.depth + 1;
      for (uint32_t part = 0; part < part_count_; ++part) {
        const bool came_apart = right_parts_[part].row_count * 10 < partition_.right.row_count * 9;
        own_partitions_.push_back({std::move(left_parts[part]), std::move(right_parts_[part]),
                                   depth, came_apart && depth < kDepthMax});
      }
      phase_ = Phase::kChoosing;
    }
  }

  bool hasReadAllRight() const { return right_batches_read_ == partition_.right.run.size(); }

  void load() {
    HeldPart& rows = *block_->rows;
    const size_t bytes_max = std::min(block_bytes_max_, OperatorMemory::workingBytes(context_));
    if (!hasReadAllRight() && rows.memory().bytes() < bytes_max &&
        rows.rowCount() < KeyIndex::kRowsMax / 2) {
      const Batch batch = file_.read(partition_.right.run[right_batches_read_++]);
      block_->keys.add(layout_.right, batch.view(), scratch_);
      rows.add(batch.view());
      rows.memory().resize(JoinTable::bytesToBuild(layout_, rows));
      return;
    }
    std::vector<std::unique_ptr<HeldPart>> parts;
    parts.push_back(std::move(block_->rows));
    block_->table.emplace(layout_, std::move(parts), context_, block_->building);
    block_->table->addIndexing(block_->keys, block_->building);
    phase_ = Phase::kBuilding;
  }

  void build() {
    if (block_->building.runTask(waker_) != Flow::kEnough) return;
    block_->matcher.emplace(layout_, *block_->table, join_.all_keys_, context_);
    left_batches_read_ = 0;
    phase_ = Phase::kProbing;
  }

  Flow probe(Operator& next) {
    Matcher& matcher = *block_->matcher;
    if (matcher.hasMore()) return matcher.step(next);
    if (std::exchange(block_->owes_carry, false)) {
      block_->carried.push_back(file_.write(matcher.carry()));
    }
    if (left_batches_read_ == partition_.left.run.size()) {
      phase_ = Phase::kYieldingRight;
      return Flow::kMore;
    }
    const size_t batch = left_batches_read_++;
    left_batch_ = file_.read(partition_.left.run[batch]);
    if (!matcher.carries() || (block_->is_first && hasReadAllRight())) {
      matcher.start(left_batch_.view());
    } else {
      matcher.startBlock(
          left_batch_.view(),
          block_->is_first ? std::nullopt : std::optional(file_.read(carried_before_[batch])),
          hasReadAllRight());
      block_->owes_carry = !hasReadAllRight();
    }
    return Flow::kMore;
  }

  void endBlock() {
    carried_before_ = std::move(block_->carried);
    block_.reset();
    phase_ = hasReadAllRight() ? Phase::kChoosing : Phase::kLoading;
    if (phase_ == Phase::kLoading) block_.emplace(layout_, context_).is_first = false;
  }

  SpilledJoin& join_;
  const JoinLayout& layout_;
  const QueryContext& context_;
  SpillFile& file_;
  const Waker& waker_;

  Phase phase_ = Phase::kChoosing;
  std::vector<Partition> own_partitions_;  // Those that this has divided others into.
  Partition partition_;
  size_t left_batches_read_ = 0;
  size_t right_batches_read_ = 0;

  uint32_t part_count_ = 0;
  std::optional<Partitioner> partitioner_;
  std::vector<SpilledPart> right_parts_;

  size_t block_bytes_max_ = 0;
  std::optional<Block> block_;
  SpilledRun carried_before_;
  Batch left_batch_;
  RightRowReader right_rows_;
  Buffer<int64_t> scratch_;
};

SpilledJoin::SpilledJoin(const JoinLayout& layout, const KeySummary& all_keys,
                         const QueryContext& context)
    : layout_(layout),
      all_keys_(all_keys),
      context_(context),
      part_count_(layout.node.keys.empty() ? 1 : kPartsMax),
      partitions_(part_count_, {.may_divide = part_count_ > 1}) {}

std::unique_ptr<Partitioner> SpilledJoin::makePartitioner(const JoinSide& side) const {
  return std::make_unique<Partitioner>(side, part_count_, 0, context_);
}

void SpilledJoin::addLeft(Partitioner& partitioner) { add(partitioner, &Partition::left); }
void SpilledJoin::addRight(Partitioner& partitioner) { add(partitioner, &Partition::right); }

void SpilledJoin::add(Partitioner& partitioner, SpilledPart Partition::* side) {
  const std::vector<SpilledPart> parts = partitioner.finish();
  const std::scoped_lock lock(mutex_);
  for (size_t part = 0; part < parts.size(); ++part) (partitions_[part].*side).add(parts[part]);
}

SpilledRun SpilledJoin::rightBatches() const {
  const std::scoped_lock lock(mutex_);
  SpilledPart all;
  for (const Partition& partition : partitions_) all.add(partition.right);
  return std::move(all.run);
}

std::optional<SpilledJoin::Partition> SpilledJoin::take() {
  const std::scoped_lock lock(mutex_);
  if (partitions_.empty()) return std::nullopt;
  Partition last = std::move(partitions_.back());
  partitions_.pop_back();
  return last;
}

std::unique_ptr<Source> SpilledJoin::makeSource(const Waker& waker) {
  return std::make_unique<Joiner>(*this, waker);
}

size_t SpilledJoin::partsLeft() const {
  const std::scoped_lock lock(mutex_);
  return partitions_.size();
}

}  // namespace gamay
