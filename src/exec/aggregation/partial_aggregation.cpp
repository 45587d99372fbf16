#include "exec/operators/aggregation.h"

#include <numeric>

#include "common/group_table.h"
#include "exec/operators/aggregate_input.h"
#include "exec/reserving_evaluator.h"
#include "expr/aggregate.h"

namespace gamay {
namespace {

// One batch can give each of thousands of aggregates a large state for each of its rows.
constexpr size_t kUnreservedBytesMax = size_t{16} << 20;

// One aggregate of the query: its states, and the way from the input's columns to them.
class Aggregator {
 public:
  Aggregator(const AggregateCall& call, AggregateStep step, ColumnBounds bounds,
             const QueryContext& context) {
    const AggregateForm form = resolveAggregate(call);
    accumulator_ = form.make_accumulator(call.result_type);
    state_count_ = form.state_types.size();
    if (step == AggregateStep::kPartial) input_.emplace(call, form, bounds, context);
  }

  Accumulator& accumulator() { return *accumulator_; }
  size_t stateCount() const { return state_count_; }

  void addRows(const BatchView& input, const uint32_t* groups) {
    input_->feed(input, groups, *accumulator_);
  }

  void addStates(const BatchView& input, Columns states, const uint32_t* groups) {
    if (input_) {
      input_->feedStates(input, states, groups, *accumulator_);
    } else {
      accumulator_->merge(states, groups, input.rows.size);
    }
  }

 private:
  std::unique_ptr<Accumulator> accumulator_;
  size_t state_count_ = 0;
  std::optional<AggregateInput> input_;
};

class Aggregation final : public Operator {
 public:
  Aggregation(const AggregateNode& node, size_t input_width, std::span<const Type> output_types,
              ColumnBounds input_bounds, const QueryContext& context, Operator& next)
      : step_(node.step),
        first_state_(step_ == AggregateStep::kFinal ? node.keys.size() : input_width),
        table_(output_types.first(node.keys.size())),
        memory_(*context.memory, MemoryUse::kQuery),
        output_(output_types),
        next_(next) {
    for (const Expr& key : node.keys) keys_.push_back(makeReservingEvaluator(key, context));
    aggregators_.reserve(node.calls.size());
    for (const AggregateCall& call : node.calls) {
      aggregators_.emplace_back(call, step_, input_bounds, context)
          .accumulator()
          .grow(groupCount());
    }
  }

  Flow push(const BatchView& input) override {
    const uint32_t* groups = findGroups(input);
    const bool has_states = input.columns.size() > first_state_;
    Columns states = has_states ? statesOf(input) : Columns();
    size_t unreserved_bytes = 0;
    for (Aggregator& aggregator : aggregators_) {
      Accumulator& accumulator = aggregator.accumulator();
      const size_t bytes_before = accumulator.memoryBytes();
      accumulator.grow(groupCount());
      if (has_states) {
        aggregator.addStates(input, states.first(aggregator.stateCount()), groups);
        states = states.subspan(aggregator.stateCount());
      } else {
        aggregator.addRows(input, groups);
      }
      unreserved_bytes += std::max(accumulator.memoryBytes(), bytes_before) - bytes_before;
      if (unreserved_bytes > kUnreservedBytesMax) {
        reserveMemory();
        unreserved_bytes = 0;
      }
    }
    reserveMemory();
    return Flow::kMore;
  }

  Flow drain() override {
    if (groups_written_ == groupCount()) return next_.drain();
    groups_.resize(std::min(kBatchRows, groupCount() - groups_written_));
    std::iota(groups_.begin(), groups_.end(), groups_written_);
    groups_written_ += groups_.size();
    writeGroups(Selection::of(groups_));
    reserveMemory();
    const Flow flow = next_.push(output_.view());
    if (flow != Flow::kEnough) return flow;
    groups_written_ = groupCount();
    return Flow::kMore;
  }

 private:
  size_t groupCount() const { return keys_.empty() ? 1 : table_.size(); }

  const uint32_t* findGroups(const BatchView& input) {
    if (keys_.empty()) return nullptr;
    columns_.clear();
    for (const auto& key : keys_) columns_.push_back(&key->evaluate(input));
    table_.findOrAdd(columns_, input.rows.size, groups_.resize(input.rows.size));
    return groups_.data();
  }

  Columns statesOf(const BatchView& input) {
    columns_.assign(input.columns.begin() + static_cast<ptrdiff_t>(first_state_),
                    input.columns.end());
    if (!input.rows.isPrefix()) {
      selected_states_.resize(columns_.size());
      for (size_t i = 0; i < columns_.size(); ++i) {
        selected_states_[i].gather(*columns_[i], input.rows);
        columns_[i] = &selected_states_[i];
      }
    }
    return columns_;
  }

  void writeGroups(Selection groups) {
    output_.clear();
    output_.row_count = groups.size;
    for (size_t key = 0; key < keys_.size(); ++key)
      table_.appendKeys(key, groups, output_.columns[key]);
    std::span<Vector> rest = std::span(output_.columns).subspan(keys_.size());
    for (Aggregator& aggregator : aggregators_) {
      if (step_ == AggregateStep::kPartial) {
        aggregator.accumulator().writeStates(groups, rest.first(aggregator.stateCount()));
        rest = rest.subspan(aggregator.stateCount());
      } else {
        aggregator.accumulator().writeResults(groups, rest.front());
        rest = rest.subspan(1);
      }
    }
  }

  void reserveMemory() {
    size_t bytes = table_.memoryBytes() + output_.memoryBytes();
    for (Aggregator& aggregator : aggregators_) bytes += aggregator.accumulator().memoryBytes();
    failIfError(memory_.resize(bytes));
  }

  const AggregateStep step_;
  const size_t first_state_;  // Among the input's columns, if it has states.
  std::vector<std::unique_ptr<Evaluator>> keys_;
  GroupTable table_;
  std::vector<Aggregator> aggregators_;
  MemoryReservation memory_;

  std::vector<const Vector*> columns_;
  std::vector<Vector> selected_states_;
  Buffer<uint32_t> groups_;
  size_t groups_written_ = 0;
  Batch output_;
  Operator& next_;
};

}  // namespace

std::unique_ptr<Operator> makeAggregation(const AggregateNode& node, size_t input_width,
                                          std::span<const Type> output_types,
                                          ColumnBounds input_bounds, const QueryContext& context,
                                          Operator& next) {
  return std::make_unique<Aggregation>(node, input_width, output_types, input_bounds, context,
                                       next);
}

}  // namespace gamay
