// Each sink merges into a table of its own. If all stay small, one source merges those. Otherwise
// the states are divided by hash, and each source merges a part at a time, in the cache. A part
// that proves too large for memory is divided again, on disk.
#include "exec/aggregation/final_aggregation.h"

#include <bit>
#include <mutex>
#include <optional>

#include "exec/aggregation/merge_work.h"
#include "exec/aggregation/reduction_policy.h"
#include "exec/aggregation/table_taker.h"

namespace gamay {
namespace {

// Dividing costs little more than hashing, so only many repeats justify a large table in a sink.
constexpr ReductionPolicy::Worth kWorth{
    .kept_share_max = 0.4, .repeats_min = 3, .repeats_min_past_cache = 12};
// One thread is left to merge no more groups than about this into those of the first table.
constexpr size_t kFewGroups = size_t{1} << 15;
// Neighbouring parts are merged together until they have so many rows.
constexpr size_t kWorkRowsMin = size_t{1} << 14;

// Many parts keep each one's table in the cache, but would reach the disk in crumbs.
constexpr size_t kRoomyBytes = size_t{32} << 20;
constexpr uint32_t kRoomyPartBits = 9;
constexpr uint32_t kTightPartBits = 6;
constexpr uint32_t kLaterPartBits = 4;
// 64 * 16^7 parts: only keys that share a hash get so far.
constexpr uint32_t kDepthMax = 8;

using SharedPartitions = std::vector<std::shared_ptr<const StatePartitions>>;

bool wasSpilled(const SharedPartitions& partitions) {
  return std::ranges::any_of(partitions, &StatePartitions::wasSpilled);
}

void addWork(const SharedPartitions& partitions, uint32_t depth, std::vector<MergeWork>& work) {
  size_t rows = 0;
  for (const auto& each : partitions) rows += each->rowCount();
  const uint32_t part_count = partitions.front()->partCount();
  const size_t pieces =
      wasSpilled(partitions) ? part_count : std::bit_floor(rows / kWorkRowsMin + 1);
  const auto step = static_cast<uint32_t>(part_count / std::min<size_t>(pieces, part_count));
  for (uint32_t end = part_count; end > 0; end -= step) {
    work.push_back({.partitions = partitions, .parts = {end - step, end}, .depth = depth});
  }
}

class FinalAggregation final : public Breaker {
 public:
  FinalAggregation(const AggregateNode& node, std::span<const Type> output_types,
                   const QueryContext& context)
      : shape_(std::make_shared<AggregateShape>(node)),
        output_types_(output_types),
        context_(context),
        part_bits_(OperatorMemory::workingBytes(context) >= kRoomyBytes ? kRoomyPartBits
                                                                        : kTightPartBits) {}

  std::unique_ptr<Operator> makeSink() override;
  void finishInput() override;
  std::unique_ptr<Source> makeSource(const Waker& waker) override;

  size_t partsLeft() const override {
    const std::scoped_lock lock(mutex_);
    return work_.size();
  }

 private:
  class Sink;
  class Merger;

  std::unique_ptr<MergeTable> makeTable() const {
    return std::make_unique<MergeTable>(std::make_unique<GroupStates>(shape_, *context_.memory),
                                        context_);
  }

  std::optional<MergeWork> takeWork() {
    const std::scoped_lock lock(mutex_);
    if (work_.empty()) return std::nullopt;
    MergeWork work = std::move(work_.back());
    work_.pop_back();
    return work;
  }

  const std::shared_ptr<const AggregateShape> shape_;
  const std::span<const Type> output_types_;
  const QueryContext& context_;
  const uint32_t part_bits_;
  std::atomic<size_t> sink_count_ = 0;

  mutable std::mutex mutex_;
  // Once a sink has ended, at most one of these has anything.
  std::vector<std::unique_ptr<MergeTable>> whole_tables_;
  SharedPartitions partitions_;
  std::vector<MergeWork> work_;
};

class FinalAggregation::Sink final : public TableTaker {
 public:
  explicit Sink(FinalAggregation& owner)
      : owner_(owner), policy_(OperatorMemory::workingBytes(owner.context_), kWorth) {}

  Flow push(const BatchView& input) override {
    if (!policy_.hashesRows()) {
      startDividing();
      divide(input);
      policy_.noteSkipped(input.rows.size);
      return Flow::kMore;
    }
    if (!table_) table_ = owner_.makeTable();
    table_->groups().merge(input);
    policy_.noteHashed(input.rows.size);
    reserveOrEmpty();
    if (!is_emptying_ && policy_.isFull(table_->groups().table())) startEmptying();
    return Flow::kMore;
  }

  std::shared_ptr<const AggregateShape> shape() const override { return owner_.shape_; }

  void expectManyKeys(size_t group_bytes) override { policy_.skipUntilKeysRepeat(group_bytes); }

  bool takesTable() const override { return table_ == nullptr; }

  void takeTable(std::unique_ptr<GroupStates> groups) override {
    table_ = std::make_unique<MergeTable>(std::move(groups), owner_.context_);
    reserveOrEmpty();
  }

  bool hasMore() const override { return is_emptying_ || (divided_ && divided_->isSpilling()); }

  Flow resume() override {
    if (divided_->isSpilling()) {
      divided_->spill();
      return Flow::kMore;
    }
    GroupStates& groups = table_->groups();
    const bool has_more = groups.writeStates(states_);
    divide(states_.view());
    if (!has_more) {
      policy_.noteEmptied(groups.size(), groups.memoryBytes());
      table_.reset();
      is_emptying_ = false;
    }
    return Flow::kMore;
  }

  Flow drain() override {
    if (hasMore()) return Flow::kMore;
    if (!table_ && !divided_) return Flow::kEnough;
    if (!table_ && !divided_->finish()) return Flow::kMore;

    const std::scoped_lock lock(owner_.mutex_);
    if (table_) {
      const size_t others_groups = table_->groups().size() * (owner_.sink_count_ - 1);
      if (divided_ || !owner_.partitions_.empty() || others_groups > kFewGroups) {
        startEmptying();
      } else {
        owner_.whole_tables_.push_back(std::move(table_));
      }
    } else if (!owner_.whole_tables_.empty()) {
      // Once any sink has divided its states, all must be: even those of sinks that have ended.
      table_ = std::move(owner_.whole_tables_.back());
      owner_.whole_tables_.pop_back();
      startEmptying();
    } else {
      owner_.partitions_.push_back(std::move(divided_));
    }
    return table_ || divided_ ? Flow::kMore : Flow::kEnough;
  }

 private:
  void reserveOrEmpty() {
    if (table_->tryReserve()) return;
    startEmptying();
    divided_->expectSpill();
  }

  void startEmptying() {
    is_emptying_ = true;
    startDividing();
  }

  void startDividing() {
    if (divided_) return;
    divided_ =
        std::make_unique<StatePartitions>(*owner_.shape_, owner_.part_bits_, 0, owner_.context_);
    states_ = Batch(owner_.shape_->state_types);
  }

  void divide(const BatchView& states) {
    const std::span<const uint32_t> hashes = divided_->add(states);
    if (policy_.wantsKeys()) policy_.noteKeys(hashes);
  }

  FinalAggregation& owner_;
  ReductionPolicy policy_;
  std::unique_ptr<MergeTable> table_;  // Null rather than empty.
  bool is_emptying_ = false;
  Batch states_;
  std::unique_ptr<StatePartitions> divided_;
};

class FinalAggregation::Merger final : public Source {
 public:
  explicit Merger(FinalAggregation& owner)
      : owner_(owner),
        output_(owner.output_types_),
        output_memory_(*owner.context_.memory, MemoryUse::kQuery) {}

  Flow produce(Operator& next) override {
    if (step_ == Step::kStart && !startWork()) return Flow::kEnough;
    if (step_ == Step::kDivide) {
      divideMore();
    } else if (step_ == Step::kMerge && takeStates()) {
      merge();
    } else {
      return writeResults(next);
    }
    return Flow::kMore;
  }

 private:
  enum class Step : uint8_t { kStart, kMerge, kDivide, kWrite };

  bool startWork() {
    if (own_work_.empty()) {
      std::optional<MergeWork> work = owner_.takeWork();
      if (!work) return false;
      own_work_.push_back(*std::move(work));
    }
    work_ = std::move(own_work_.back());
    own_work_.pop_back();
    partitions_read_ = 0;
    step_ = Step::kMerge;
    if (!work_.tables.empty()) {
      table_ = std::move(work_.tables.back());
      work_.tables.pop_back();
    } else if (table_ && !wasSpilled(work_.partitions)) {
      table_->groups().clear();  // Parts are alike, so it need not grow again.
    } else {
      table_ = owner_.makeTable();
    }
    return true;
  }

  // Refills `states_`, which may borrow from the work.
  bool takeStates() {
    if (std::exchange(has_emptied_table_, false)) work_.tables.pop_back();
    if (work_.tables.empty() && work_.partitions.empty()) return false;
    if (states_.batch.columns.empty()) states_.batch = Batch(owner_.shape_->state_types);
    if (!work_.tables.empty()) {
      has_emptied_table_ = !work_.tables.back()->groups().writeStates(states_.batch);
      states_.text_hashes.clear();
      return true;
    }
    for (; partitions_read_ < work_.partitions.size(); ++partitions_read_, reader_.reset()) {
      if (!reader_) reader_.emplace(*work_.partitions[partitions_read_], work_.parts);
      if (reader_->read(states_)) return true;
    }
    return false;
  }

  void merge() {
    GroupStates& groups = table_->groups();
    groups.merge(states_.batch.view(), states_.text_hashes);
    if (table_->tryReserve()) return;
    const bool is_small = groups.memoryBytes() <= OperatorMemory::workingBytes(owner_.context_);
    const bool is_indivisible = groups.size() == 1 || work_.depth == kDepthMax;
    if ((work_.depth > 0 && is_small) || (wasSpilled(work_.partitions) && is_indivisible)) {
      table_->reserve();
      return;
    }
    work_.tables.insert(work_.tables.begin(), std::move(table_));
    divided_ = std::make_unique<StatePartitions>(*owner_.shape_,
                                                 work_.depth == 0 ? kTightPartBits : kLaterPartBits,
                                                 work_.depth, owner_.context_);
    divided_->expectSpill();
    step_ = Step::kDivide;
  }

  void divideMore() {
    if (divided_->isSpilling()) {
      divided_->spill();
    } else if (takeStates()) {
      divided_->add(states_.batch.view());
    } else if (divided_->finish()) {
      addWork({std::move(divided_)}, work_.depth + 1, own_work_);
      step_ = Step::kStart;
    }
  }

  Flow writeResults(Operator& next) {
    step_ = Step::kStart;
    if (table_->groups().size() == 0) return Flow::kMore;
    if (table_->groups().writeResults(output_)) step_ = Step::kWrite;
    table_->reserve();
    failIfError(output_memory_.resize(output_.memoryBytes()));
    return next.push(output_.view());
  }

  FinalAggregation& owner_;
  std::vector<MergeWork> own_work_;  // What this one divided.
  Step step_ = Step::kStart;

  MergeWork work_;
  bool has_emptied_table_ = false;  // The last of the work's.
  size_t partitions_read_ = 0;
  std::optional<StatePartitions::Reader> reader_;
  StateRows states_;

  // The work's states go into one of these.
  std::unique_ptr<MergeTable> table_;
  std::unique_ptr<StatePartitions> divided_;

  Batch output_;
  MemoryReservation output_memory_;
};

std::unique_ptr<Operator> FinalAggregation::makeSink() {
  ++sink_count_;
  return std::make_unique<Sink>(*this);
}

void FinalAggregation::finishInput() {
  const std::scoped_lock lock(mutex_);
  if (!partitions_.empty()) {
    addWork(std::exchange(partitions_, {}), 1, work_);
  } else if (shape_->key_count == 0 || !whole_tables_.empty()) {
    work_.push_back({.tables = std::move(whole_tables_)});
  }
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
