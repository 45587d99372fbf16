// Each sink merges into a table of its own. If all stay small, one source merges those. Otherwise
// the states are divided by hash, and each source merges a part at a time. A part that proves too
// large for memory is divided again, on disk.
#include "exec/aggregation/final_aggregation.h"

#include <mutex>
#include <optional>

#include "exec/aggregation/merge_work.h"
#include "exec/aggregation/reduction_policy.h"
#include "exec/spill/spilling_share.h"

namespace gamay {
namespace {

// Dividing costs little more than hashing, so only many repeats justify a large table in a sink.
constexpr double kRepeatsMin = 3;
// Tables of more groups than this are not left for one thread to merge.
constexpr size_t kFewGroups = 8192;
// 64 * 16^7 parts: only keys that share a hash get so far.
constexpr uint32_t kDepthMax = 8;

bool hasNoRows(const MergeWork& work) { return work.tables.empty() && work.piles.empty(); }

class FinalAggregation final : public Breaker {
 public:
  FinalAggregation(const AggregateNode& node, std::span<const Type> output_types,
                   const QueryContext& context)
      : shape_(node), output_types_(output_types), context_(context) {}

  std::unique_ptr<Operator> makeSink() override;
  void finishInput() override;
  std::unique_ptr<Source> makeSource(const Waker& waker) override;

  size_t partsLeft() const override {
    const std::scoped_lock lock(mutex_);
    return parts_.size();
  }

 private:
  class Sink;
  class Merger;

  std::unique_ptr<MergeTable> makeTable() const {
    return std::make_unique<MergeTable>(shape_, context_);
  }

  std::optional<MergeWork> takePart() {
    const std::scoped_lock lock(mutex_);
    if (parts_.empty()) return std::nullopt;
    MergeWork work = std::move(parts_.back());
    parts_.pop_back();
    return work;
  }

  const AggregateShape shape_;
  const std::span<const Type> output_types_;
  const QueryContext& context_;
  std::atomic<size_t> sink_count_ = 0;

  mutable std::mutex mutex_;
  // At most one of these has anything.
  std::vector<std::unique_ptr<MergeTable>> whole_tables_;
  std::vector<MergeWork> parts_;
};

// Divides states, and spills them when memory is refused.
class Divider {
 public:
  Divider(const AggregateShape& shape, uint32_t depth, const QueryContext& context)
      : depth_(depth), partitions_(shape, depth, context), memory_(context) {}

  std::span<const uint64_t> add(const BatchView& states) {
    const std::span<const uint64_t> hashes = partitions_.add(states);
    if (!memory_.tryResize(partitions_.memoryBytes())) is_spilling_ = true;
    return hashes;
  }

  // Has all rows go to the disk in the end, since the merge needs the memory.
  void expectSpill() { must_spill_ = true; }

  // While this holds, call spill() rather than add().
  bool isSpilling() const { return is_spilling_; }
  void spill() {
    partitions_.spill();
    is_spilling_ = partitions_.memoryBytes() > 0;
    if (!is_spilling_) memory_.release();
  }

  // After the last add(). False if it must spill first.
  bool finish() {
    is_spilling_ = (must_spill_ || memory_.wasRefused()) && partitions_.memoryBytes() > 0;
    return !is_spilling_;
  }
  // Adds its rows to the work of each part.
  void moveTo(std::vector<MergeWork>& parts) {
    memory_.release();
    std::vector<std::unique_ptr<StatePile>> piles = partitions_.takePiles();
    parts.resize(piles.size());
    for (size_t part = 0; part < piles.size(); ++part) {
      parts[part].depth = depth_ + 1;
      if (piles[part]) parts[part].piles.push_back(std::move(piles[part]));
    }
  }

 private:
  const uint32_t depth_;
  StatePartitions partitions_;
  SpillingShare memory_;
  bool must_spill_ = false;
  bool is_spilling_ = false;
};

class FinalAggregation::Sink final : public Operator {
 public:
  explicit Sink(FinalAggregation& owner)
      : owner_(owner),
        policy_(OperatorMemory::workingBytes(owner.context_), kRepeatsMin),
        table_(owner.makeTable()) {}

  Flow push(const BatchView& input) override {
    if (!policy_.hashesRows()) {
      divide(input);
      policy_.noteSkipped(input.rows.size);
      return Flow::kMore;
    }
    GroupStates& groups = table_->groups;
    groups.merge(input);
    policy_.noteHashed(input.rows.size);
    if (!table_->tryReserve()) {
      startEmptying();
      divider_->expectSpill();
    } else if (groups.size() > kFewGroups && policy_.isFull(groups.size())) {
      startEmptying();
    }
    return Flow::kMore;
  }

  bool hasMore() const override { return is_emptying_ || (divider_ && divider_->isSpilling()); }

  Flow resume() override {
    if (divider_->isSpilling()) {
      divider_->spill();
      return Flow::kMore;
    }
    GroupStates& groups = table_->groups;
    groups.writeStates(written_count_, states_);
    written_count_ += states_.row_count;
    divide(states_.view());
    if (written_count_ == groups.size()) {
      policy_.noteEmptied(groups.size(), groups.memoryBytes());
      table_ = owner_.makeTable();
      is_emptying_ = false;
    }
    return Flow::kMore;
  }

  Flow drain() override {
    if (!table_) return Flow::kEnough;
    // Once any sink has divided its states, all must be: even those of sinks that have ended.
    const std::scoped_lock lock(owner_.mutex_);
    std::vector<std::unique_ptr<MergeTable>>& whole_tables = owner_.whole_tables_;
    if (divider_ && table_->groups.size() == 0 && !whole_tables.empty()) {
      table_ = std::move(whole_tables.back());
      whole_tables.pop_back();
    }
    const size_t size = table_->groups.size();
    const bool divides =
        divider_ || !owner_.parts_.empty() || (size > kFewGroups && owner_.sink_count_ > 1);
    if (size > 0 && divides) startEmptying();
    if (is_emptying_ || (divider_ && !divider_->finish())) return Flow::kMore;
    if (divider_) divider_->moveTo(owner_.parts_);
    if (size > 0) whole_tables.push_back(std::move(table_));
    table_.reset();
    return Flow::kEnough;
  }

 private:
  void startEmptying() {
    is_emptying_ = true;
    written_count_ = 0;
    if (divider_) return;
    divider_.emplace(owner_.shape_, 0, owner_.context_);
    states_ = Batch(owner_.shape_.state_types);
  }

  void divide(const BatchView& states) {
    const std::span<const uint64_t> hashes = divider_->add(states);
    if (policy_.wantsKeys()) policy_.noteKeys(hashes);
  }

  FinalAggregation& owner_;
  ReductionPolicy policy_;
  std::unique_ptr<MergeTable> table_;
  bool is_emptying_ = false;
  size_t written_count_ = 0;
  Batch states_;
  std::optional<Divider> divider_;
};

class FinalAggregation::Merger final : public Source {
 public:
  explicit Merger(FinalAggregation& owner)
      : owner_(owner),
        output_(owner.output_types_),
        output_memory_(*owner.context_.memory, MemoryUse::kQuery) {}

  Flow produce(Operator& next) override {
    if (!table_ && !divider_ && !startWork()) return Flow::kEnough;
    if (divider_) {
      divideMore();
    } else if (const std::optional<Batch> states = takeStates()) {
      merge(*states);
    } else {
      return writeResults(next);
    }
    return Flow::kMore;
  }

 private:
  bool startWork() {
    if (own_parts_.empty()) {
      std::optional<MergeWork> part = owner_.takePart();
      if (!part) return false;
      own_parts_.push_back(*std::move(part));
    }
    work_ = std::move(own_parts_.back());
    own_parts_.pop_back();
    was_spilled_ = std::ranges::any_of(work_.piles, &StatePile::wasSpilled);
    results_written_ = 0;
    if (work_.tables.empty()) {
      table_ = owner_.makeTable();
    } else {
      table_ = std::move(work_.tables.back());
      work_.tables.pop_back();
    }
    return true;
  }

  std::optional<Batch> takeStates() {
    if (!work_.tables.empty()) {
      Batch states(owner_.shape_.state_types);
      GroupStates& groups = work_.tables.back()->groups;
      groups.writeStates(states_taken_, states);
      states_taken_ += states.row_count;
      if (states_taken_ == groups.size()) {
        work_.tables.pop_back();
        states_taken_ = 0;
      }
      return states;
    }
    for (; !work_.piles.empty(); work_.piles.pop_back()) {
      if (std::optional<Batch> states = work_.piles.back()->take()) return states;
    }
    return std::nullopt;
  }

  void merge(const Batch& states) {
    GroupStates& groups = table_->groups;
    groups.merge(states.view());
    if (table_->tryReserve()) return;
    const bool gains_nothing =
        groups.size() == 1 || work_.depth == kDepthMax ||
        groups.memoryBytes() <= OperatorMemory::workingBytes(owner_.context_);
    if (was_spilled_ && gains_nothing) {
      table_->reserve();
      return;
    }
    work_.tables.insert(work_.tables.begin(), std::move(table_));
    divider_.emplace(owner_.shape_, work_.depth, owner_.context_);
    divider_->expectSpill();
  }

  void divideMore() {
    if (divider_->isSpilling()) {
      divider_->spill();
    } else if (const std::optional<Batch> states = takeStates()) {
      divider_->add(states->view());
    } else if (divider_->finish()) {
      std::vector<MergeWork> parts;
      divider_->moveTo(parts);
      divider_.reset();
      std::erase_if(parts, hasNoRows);
      std::ranges::move(parts, std::back_inserter(own_parts_));
    }
  }

  Flow writeResults(Operator& next) {
    table_->groups.writeResults(results_written_, output_);
    table_->reserve();
    failIfError(output_memory_.resize(output_.memoryBytes()));
    results_written_ += output_.row_count;
    if (results_written_ == table_->groups.size()) table_.reset();
    return next.push(output_.view());
  }

  FinalAggregation& owner_;
  std::vector<MergeWork> own_parts_;  // Those that this one divided.
  MergeWork work_;
  bool was_spilled_ = false;
  size_t states_taken_ = 0;  // From the last of the work's tables.

  // The work's states go into one of these.
  std::unique_ptr<MergeTable> table_;
  std::optional<Divider> divider_;

  size_t results_written_ = 0;
  Batch output_;
  MemoryReservation output_memory_;
};

std::unique_ptr<Operator> FinalAggregation::makeSink() {
  ++sink_count_;
  return std::make_unique<Sink>(*this);
}

void FinalAggregation::finishInput() {
  const std::scoped_lock lock(mutex_);
  if (parts_.empty()) {
    if (shape_.key_count == 0 && whole_tables_.empty()) whole_tables_.push_back(makeTable());
    parts_.push_back({.tables = std::move(whole_tables_)});
  }
  std::erase_if(parts_, hasNoRows);
}

std::unique_ptr<Source> FinalAggregation::makeSource(const Waker& /*waker*/) {
  return std::make_unique<Merger>(*this);
}

}  // namespace

std::unique_ptr<Breaker> makeFinalAggregation(const AggregateNode& node,
                                              std::span<const Type> output_types,
                                              const QueryContext& context) {
  return std::make_unique<FinalAggregation>(node, output_types, context);
}

}  // namespace gamay
