#include "exec/aggregation/partial_aggregation.h"

#include <optional>

#include "exec/aggregation/aggregate_input.h"
#include "exec/aggregation/group_states.h"
#include "exec/aggregation/reduction_policy.h"
#include "exec/reserving_evaluator.h"
#include "exec/row_hash.h"

namespace gamay {
namespace {

// What is passed on may cross the network, so few repeats justify a large table.
constexpr double kRepeatsMin = 1.3;

class PartialAggregation final : public Operator {
 public:
  PartialAggregation(const AggregateNode& node, size_t input_width, ColumnBounds input_bounds,
                     const QueryContext& context, Operator& next)
      : shape_(node),
        input_width_(input_width),
        context_(context),
        policy_(OperatorMemory::workingBytes(context), kRepeatsMin),
        groups_(std::in_place, shape_, *context.memory),
        memory_(*context.memory, MemoryUse::kQuery),
        output_(shape_.state_types),
        next_(next) {
    for (const Expr& key : node.keys) keys_.push_back(makeReservingEvaluator(key, context));
    inputs_.reserve(node.calls.size());
    for (size_t call = 0; call < node.calls.size(); ++call) {
      inputs_.push_back(std::make_unique<AggregateInput>(node.calls[call], shape_.forms[call],
                                                         input_bounds, context));
    }
  }

  Flow push(const BatchView& input) override {
    key_values_.clear();
    for (const auto& key : keys_) key_values_.push_back(&key->evaluate(input));
    if (!policy_.hashesRows()) return passOnUnhashed(input);
    feed(input, groups_->findGroups(key_values_, input.rows.size));
    policy_.noteHashed(input.rows.size);
    const size_t bytes = groups_->memoryBytes();
    is_full_ = !memory_.resize(bytes + output_.memoryBytes()).ok() ||
               bytes > OperatorMemory::workingBytes(context_) || policy_.isFull(groups_->size());
    return Flow::kMore;
  }

  bool hasMore() const override { return is_full_; }

  Flow resume() override {
    writeNextGroups();
    noteKeys(output_.view());
    if (written_count_ == groups_->size()) {
      policy_.noteEmptied(groups_->size(), groups_->memoryBytes());
      startAfresh();
    }
    return passOn(output_.view());
  }

  Flow drain() override {
    if (has_enough_ || written_count_ == groups_->size()) return next_.drain();
    writeNextGroups();
    const Flow flow = passOn(output_.view());
    return flow == Flow::kEnough ? Flow::kMore : flow;
  }

 private:
  void feed(const BatchView& input, const uint32_t* groups) {
    struct {
      const BatchView& input;
      const uint32_t* groups;
      Columns states;
    } rows{input, groups, Columns(input.columns).subspan(input_width_)};
    groups_->update([&](size_t call, Accumulator& accumulator) {
      if (rows.states.empty()) {
        inputs_[call]->feed(rows.input, rows.groups, accumulator);
        return;
      }
      const size_t width = shape_.forms[call].state_types.size();
      inputs_[call]->feedStates(rows.input, rows.states.first(width), rows.groups, accumulator);
      rows.states = rows.states.subspan(width);
    });
  }

  Flow passOnUnhashed(const BatchView& input) {
    feed(input, groups_->numberRows(input.rows.size));
    groups_->writeStatesWithoutKeys(output_);
    startAfresh();
    BatchView states = output_.view();
    std::ranges::copy(key_values_, states.columns.begin());
    noteKeys(states);
    policy_.noteSkipped(input.rows.size);
    return passOn(states);
  }

  void writeNextGroups() {
    groups_->writeStates(written_count_, output_);
    written_count_ += output_.row_count;
  }

  void noteKeys(const BatchView& states) {
    if (!policy_.wantsKeys()) return;
    hashRows(Columns(states.columns).first(keys_.size()), states.rows, 0,
             hashes_.resize(states.rows.size));
    policy_.noteKeys(hashes_);
  }

  void startAfresh() {
    groups_.emplace(shape_, *context_.memory);
    written_count_ = 0;
    is_full_ = false;
    failIfError(memory_.resize(output_.memoryBytes()));
  }

  Flow passOn(const BatchView& states) {
    const Flow flow = next_.push(states);
    has_enough_ = flow == Flow::kEnough;
    if (has_enough_) is_full_ = false;
    return flow;
  }

  const AggregateShape shape_;
  const size_t input_width_;
  const QueryContext& context_;
  std::vector<std::unique_ptr<Evaluator>> keys_;
  std::vector<std::unique_ptr<AggregateInput>> inputs_;

  ReductionPolicy policy_;
  std::optional<GroupStates> groups_;
  MemoryReservation memory_;
  bool is_full_ = false;
  size_t written_count_ = 0;

  std::vector<const Vector*> key_values_;
  Buffer<uint64_t> hashes_;
  Batch output_;
  Operator& next_;
  bool has_enough_ = false;
};

}  // namespace

std::unique_ptr<Operator> makePartialAggregation(const AggregateNode& node, size_t input_width,
                                                 ColumnBounds input_bounds,
                                                 const QueryContext& context, Operator& next) {
  return std::make_unique<PartialAggregation>(node, input_width, input_bounds, context, next);
}

}  // namespace gamay
