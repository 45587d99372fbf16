// The way from a batch's columns to one aggregate's accumulator: the call's FILTER, its arguments,
// the elements of a multi-value argument, and the types that the aggregate wants.
#pragma once

#include <memory>
#include <vector>

#include "exec/aggregation/integer_form.h"
#include "exec/query_context.h"
#include "expr/aggregate.h"
#include "expr/evaluator.h"

namespace gamay {

class AggregateInput {
 public:
  // `context` must outlive it.
  AggregateInput(const AggregateCall& call, const AggregateForm& form, ColumnBounds bounds,
                 const QueryContext& context);

  // `groups` has the group of each selected row of `input`, or is null if all are in group 0.
  void feed(const BatchView& input, const uint32_t* groups, Accumulator& accumulator);

  // The same for rows that are aggregated already, with `states` in place of the arguments.
  void feedStates(const BatchView& input, Columns states, const uint32_t* groups,
                  Accumulator& accumulator);

  // Each selected row of `input` as the state of a group of its own, until the next call. Empty if
  // that takes more than a view of the arguments. `accumulator` is left as it was.
  Columns viewAsStates(const BatchView& input, Accumulator& accumulator);

 private:
  // Fills `passed_` and, given `groups`, `passed_groups_`. False if no row passes.
  bool applyFilter(const BatchView& input, const uint32_t* groups);
  void feedAll(const BatchView& input, const uint32_t* groups, Accumulator& accumulator);
  void feedElements(const Vector& arrays, const uint32_t* groups, size_t rows,
                    Accumulator& accumulator);

  std::unique_ptr<Evaluator> filter_;
  BatchView passed_;
  Buffer<uint32_t> passed_rows_;
  Buffer<uint32_t> passed_groups_;
  std::vector<const Vector*> states_;
  std::vector<Vector> scratch_states_;

  std::vector<Value> integer_parameters_;
  std::vector<std::unique_ptr<Evaluator>> arguments_;
  std::vector<const Vector*> values_;

  std::unique_ptr<Evaluator> element_;  // If the one argument stands for its elements.
  BatchView elements_;
  Buffer<uint32_t> element_rows_;
  Buffer<uint32_t> element_groups_;
};

}  // namespace gamay
