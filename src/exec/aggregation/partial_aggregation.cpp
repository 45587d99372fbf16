#include "exec/aggregation/partial_aggregation.h"

#include <optional>

#include "exec/aggregation/aggregate_input.h"
#include "exec/aggregation/group_states.h"
#include "exec/aggregation/reduction_policy.h"
#include "exec/aggregation/table_taker.h"
#include "exec/reserving_evaluator.h"
#include "exec/row_hash.h"
#include "expr/expr_columns.h"

namespace gamay {
namespace {

// What is passed on crosses the network, so few repeats justify a large table.
constexpr ReductionPolicy::Worth kWorthBeforeExchange{
    .kept_share_max = 0.7, .repeats_min = 1.3, .repeats_min_past_cache = 1.3};
// The final step sees to keys that come back.
constexpr ReductionPolicy::Worth kWorthBeforeFinal{.kept_share_max = 0.4};
constexpr size_t kManyGroups = size_t{1} << 16;

// For fewer rows of a compressed dictionary, a table of their own costs more than their texts.
constexpr size_t kRowsOnIdsMin = 256;
constexpr size_t kGroupsOnIdsMax = size_t{1} << 21;

class PartialAggregation final : public Operator {
 public:
  PartialAggregation(const AggregateNode& node, size_t input_width, ColumnBounds input_bounds,
                     const QueryContext& context, Operator& next)
      : input_width_(input_width),
        context_(context),
        next_(next),
        final_(dynamic_cast<TableTaker*>(&next)),
        shape_(final_ != nullptr ? final_->shape() : std::make_shared<AggregateShape>(node)),
        policy_(OperatorMemory::workingBytes(context),
                final_ != nullptr ? kWorthBeforeFinal : kWorthBeforeExchange),
        groups_(std::make_unique<GroupStates>(shape_, *context.memory)),
        memory_(*context.memory, MemoryUse::kQuery) {
    for (const Expr& key : node.keys) keys_.push_back(makeReservingEvaluator(key, context));
    inputs_.reserve(node.calls.size());
    for (size_t call = 0; call < node.calls.size(); ++call) {
      const AggregateForm& form = shape_->forms[call];
      if (call >= node.merging_call_count) {
        inputs_.push_back(
            std::make_unique<AggregateInput>(node.calls[call], form, input_bounds, context));
        continue;
      }
      const AggregateCall without_arguments{.filter = node.calls[call].filter};
      inputs_.push_back(
          std::make_unique<AggregateInput>(without_arguments, form, input_bounds, context));
      input_width_ -= form.state_types.size();
    }
  }

  Flow push(const BatchView& input) override {
    if (step_ == Step::kWritten) startAfresh();
    const bool has_ids = evaluateKeys(input);
    if (!groups_->table().accepts(key_values_)) {
      waiting_input_ = input;
      step_ = Step::kWriting;
      return Flow::kMore;
    }
    if (!has_ids && !policy_.hashesRows() && groups_->size() == 0) return passOnUnhashed(input);

    feed(input, groups_->findGroups(key_values_, input.rows.size));
    if (!has_ids) policy_.noteHashed(input.rows.size);
    const size_t bytes = groups_->memoryBytes();
    is_short_of_memory_ = !memory_.resize(bytes + output_.memoryBytes()).ok() ||
                          bytes > OperatorMemory::workingBytes(context_);
    const GroupTable& table = groups_->table();
    if (is_short_of_memory_ ||
        (has_ids ? table.size() >= kGroupsOnIdsMax : policy_.isFull(table))) {
      step_ = Step::kWriting;
    }
    return Flow::kMore;
  }

  bool hasMore() const override {
    return !has_enough_ && (step_ == Step::kWriting || waiting_input_);
  }

  Flow resume() override {
    if (step_ != Step::kWriting) return push(*std::exchange(waiting_input_, std::nullopt));
    if (final_ != nullptr && groups_->size() >= kManyGroups) {
      final_->expectManyKeys(groups_->memoryBytes() / groups_->size());
    }
    writeNextGroups();
    if (!groups_->table().keepsIds()) {
      noteKeys(output_.view());
      if (step_ == Step::kWritten) policy_.noteEmptied(groups_->size(), groups_->memoryBytes());
    }
    return passOn(output_.view());
  }

  Flow drain() override {
    if (has_enough_ || step_ == Step::kWritten || groups_->size() == 0) return next_.drain();
    if (final_ != nullptr && final_->takesTable() && !groups_->table().keepsIds()) {
      failIfError(memory_.resize(0));
      final_->takeTable(std::move(groups_));
      step_ = Step::kWritten;
      return next_.drain();
    }
    final_ = nullptr;  // The table is no longer whole.
    writeNextGroups();
    const Flow flow = passOn(output_.view());
    return flow == Flow::kEnough ? Flow::kMore : flow;
  }

 private:
  // What was written borrows from the table, so that is cleared only at the next call.
  enum class Step : uint8_t { kFilling, kWriting, kWritten };

  // Whether any is left as ids of a compressed dictionary.
  bool evaluateKeys(const BatchView& input) {
    bool has_ids = false;
    key_values_.clear();
    for (const auto& key : keys_) {
      const Vector* values = key_values_.emplace_back(&key->evaluate(input));
      has_ids |= values->dictionary() != nullptr && values->dictionary()->compressed != nullptr;
    }
    if (!has_ids || input.rows.size >= kRowsOnIdsMin) return has_ids;
    if (groups_->table().keepsIds() && groups_->table().accepts(key_values_)) return true;
    decoded_keys_.resize(keys_.size());
    for (size_t key = 0; key < keys_.size(); ++key) {
      key_values_[key] = &key_values_[key]->flat(decoded_keys_[key]);
    }
    return false;
  }

  void feed(const BatchView& input, const uint32_t* groups) {
    Columns states = Columns(input.columns).subspan(input_width_);
    groups_->update([&](size_t call, Accumulator& accumulator) {
      if (states.empty()) return inputs_[call]->feed(input, groups, accumulator);
      const size_t width = shape_->forms[call].state_types.size();
      inputs_[call]->feedStates(input, states.first(width), groups, accumulator);
      states = states.subspan(width);
    });
  }

  Flow passOnUnhashed(const BatchView& input) {
    BatchView states{.columns = key_values_, .rows = Selection::first(input.rows.size)};
    if (!viewAsStates(input, states.columns)) {
      feed(input, groups_->numberRows(input.rows.size));
      groups_->writeStatesWithoutKeys(output());
      groups_->clear();
      states = output_.view();
      std::ranges::copy(key_values_, states.columns.begin());
    }
    failIfError(memory_.resize(groups_->memoryBytes() + output_.memoryBytes()));
    noteKeys(states);
    policy_.noteSkipped(input.rows.size);
    return passOn(states);
  }

  bool viewAsStates(const BatchView& input, std::vector<const Vector*>& columns) {
    if (input.columns.size() > input_width_) return false;
    groups_->update([&](size_t call, Accumulator& accumulator) {
      if (!can_view_as_states_) return;
      const Columns states = inputs_[call]->viewAsStates(input, accumulator);
      columns.insert(columns.end(), states.begin(), states.end());
      can_view_as_states_ = !states.empty();
    });
    return can_view_as_states_;
  }

  Batch& output() {
    if (output_.columns.empty()) output_ = Batch(shape_->state_types);
    return output_;
  }

  void writeNextGroups() {
    if (!groups_->writeStates(output())) step_ = Step::kWritten;
  }

  void noteKeys(const BatchView& states) {
    if (final_ != nullptr || !policy_.wantsKeys()) return;
    hashRows(Columns(states.columns).first(keys_.size()), states.rows, 0,
             hashes_.resize(states.rows.size));
    Buffer<uint32_t> halves;
    std::ranges::transform(hashes_, halves.resize(hashes_.size()),
                           [](uint64_t hash) { return static_cast<uint32_t>(hash); });
    policy_.noteKeys(halves);
  }

  void startAfresh() {
    if (groups_->table().keepsIds() && !is_short_of_memory_) {
      groups_->clear();  // The next segment's ids will need the same room.
    } else {
      groups_ = std::make_unique<GroupStates>(shape_, *context_.memory);
      failIfError(memory_.resize(output_.memoryBytes()));
    }
    step_ = Step::kFilling;
  }

  Flow passOn(const BatchView& states) {
    const Flow flow = next_.push(states);
    has_enough_ = flow == Flow::kEnough;
    return flow;
  }

  size_t input_width_;  // Any columns after these are states, of the first calls or of all.
  const QueryContext& context_;
  Operator& next_;
  TableTaker* final_;  // The same, if it is one.
  const std::shared_ptr<const AggregateShape> shape_;
  std::vector<std::unique_ptr<Evaluator>> keys_;
  std::vector<std::unique_ptr<AggregateInput>> inputs_;

  ReductionPolicy policy_;
  std::unique_ptr<GroupStates> groups_;
  MemoryReservation memory_;
  bool is_short_of_memory_ = false;
  Step step_ = Step::kFilling;
  std::optional<BatchView> waiting_input_;  // For the table to be empty.
  bool can_view_as_states_ = true;
  bool has_enough_ = false;

  std::vector<const Vector*> key_values_;
  std::vector<Vector> decoded_keys_;
  Buffer<uint64_t> hashes_;
  Batch output_;
};

}  // namespace

std::unique_ptr<Operator> makePartialAggregation(const AggregateNode& node, size_t input_width,
                                                 ColumnBounds input_bounds,
                                                 const QueryContext& context, Operator& next) {
  return std::make_unique<PartialAggregation>(node, input_width, input_bounds, context, next);
}

bool takesCompressedIds(const AggregateNode& node, size_t column) {
  bool is_computed_on = false;
  const auto look_at = [&](const Expr& expr) {
    forEachColumn(expr, [&](const Expr& read) { is_computed_on |= read.index == column; });
  };
  for (const Expr& key : node.keys) {
    if (key.kind != ExprKind::kColumn) look_at(key);
  }
  for (const AggregateCall& call : node.calls) {
    std::ranges::for_each(call.arguments, look_at);
    if (call.filter) look_at(*call.filter);
  }
  return !is_computed_on;
}

}  // namespace gamay
