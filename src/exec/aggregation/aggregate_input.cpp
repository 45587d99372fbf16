#include "exec/aggregation/aggregate_input.h"

#include "exec/reserving_evaluator.h"

namespace gamay {
namespace {

Expr converted(Expr expr, Type type) {
  if (expr.type == type) return expr;
  Expr cast{.kind = ExprKind::kCast, .type = type};
  cast.args.push_back(std::move(expr));
  return cast;
}

}  // namespace

AggregateInput::AggregateInput(const AggregateCall& call, const AggregateForm& form,
                               ColumnBounds bounds, const QueryContext& context) {
  const auto evaluator_of = [&](const Expr& expr) { return makeReservingEvaluator(expr, context); };
  if (call.filter) filter_ = evaluator_of(*call.filter);
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Expr& argument = call.arguments[i];
    const Type wanted = form.argument_types[i];
    if (argument.type.is_array && !wanted.is_array) {
      arguments_.push_back(evaluator_of(argument));
      element_ = evaluator_of(converted({.type = argument.type.element()}, wanted));
      continue;
    }
    if (call.function->takes_integers_for_doubles && i == 0 && argument.type == TypeId::kDouble) {
      integer_parameters_ = context.parameters;
      if (const auto integers = integerForm(argument, bounds, integer_parameters_)) {
        arguments_.push_back(makeReservingEvaluator(*integers, context, integer_parameters_));
        continue;
      }
    }
    arguments_.push_back(evaluator_of(converted(argument, wanted)));
  }
  values_.resize(arguments_.size());
}

void AggregateInput::feed(const BatchView& input, const uint32_t* groups,
                          Accumulator& accumulator) {
  if (!filter_) {
    feedAll(input, groups, accumulator);
  } else if (applyFilter(input, groups)) {
    feedAll(passed_, groups != nullptr ? passed_groups_.data() : nullptr, accumulator);
  }
}

void AggregateInput::feedStates(const BatchView& input, Columns states, const uint32_t* groups,
                                Accumulator& accumulator) {
  if (filter_ && !applyFilter(input, groups)) return;
  const Selection rows = filter_ ? passed_.rows : input.rows;
  if (filter_ && groups != nullptr) groups = passed_groups_.data();
  scratch_states_.resize(2 * states.size());
  states_.assign(states.begin(), states.end());
  for (size_t i = 0; i < states.size(); ++i) {
    if (!rows.isPrefix()) {
      scratch_states_[2 * i].gather(*states[i], rows);
      states_[i] = &scratch_states_[2 * i];
    }
    // Accumulators take the numbers of a state to be flat, and a join may give them as ids.
    if (states[i]->type().physical() != Physical::kText) {
      states_[i] = &states_[i]->flat(scratch_states_[(2 * i) + 1]);
    }
  }
  accumulator.merge(states_, groups, rows.size);
}

Columns AggregateInput::viewAsStates(const BatchView& input, Accumulator& accumulator) {
  if (filter_ || element_) return {};
  for (size_t i = 0; i < arguments_.size(); ++i) values_[i] = &arguments_[i]->evaluate(input);
  return accumulator.viewAsStates(values_, input.rows.size);
}

bool AggregateInput::applyFilter(const BatchView& input, const uint32_t* groups) {
  const Vector& truths = filter_->evaluate(input);
  uint32_t* rows = passed_rows_.resize(input.rows.size);
  uint32_t* passed_groups = passed_groups_.resize(input.rows.size);
  size_t count = 0;
  for (size_t i = 0; i < input.rows.size; ++i) {
    rows[count] = input.rows[i];
    if (groups != nullptr) passed_groups[count] = groups[i];
    count += truths.at<int64_t>(i) != 0 && !truths.isNull(i) ? 1 : 0;
  }
  passed_.columns = input.columns;
  passed_.rows = {rows, count};
  return count > 0;
}

void AggregateInput::feedAll(const BatchView& input, const uint32_t* groups,
                             Accumulator& accumulator) {
  for (size_t i = 0; i < arguments_.size(); ++i) values_[i] = &arguments_[i]->evaluate(input);
  if (element_) {
    feedElements(*values_[0], groups, input.rows.size, accumulator);
  } else {
    accumulator.add(values_, groups, input.rows.size);
  }
}

void AggregateInput::feedElements(const Vector& arrays, const uint32_t* groups, size_t rows,
                                  Accumulator& accumulator) {
  element_rows_.clear();
  element_groups_.clear();
  for (size_t row = 0; row < rows; ++row) {
    if (arrays.isNull(row)) continue;
    for (uint32_t element = arrays.offsets()[row]; element < arrays.offsets()[row + 1]; ++element) {
      element_rows_.push(element);
      if (groups != nullptr) element_groups_.push(groups[row]);
    }
  }
  if (element_rows_.empty()) return;
  elements_.columns = {&arrays.elements()};
  elements_.rows = Selection::of(element_rows_);
  values_[0] = &element_->evaluate(elements_);
  accumulator.add(values_, groups != nullptr ? element_groups_.data() : nullptr,
                  element_rows_.size());
}

}  // namespace gamay
