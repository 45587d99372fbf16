#include "exec/scan/filter_condition.h"

#include <algorithm>
#include <cmath>

#include "expr/evaluator.h"
#include "planner/logical/conditions.h"

namespace gamay {
namespace {

using Parameters = std::shared_ptr<const std::vector<Value>>;

bool isNan(const Value& value) {
  return !value.isNull() && value.type().physical() == Physical::kReal &&
         std::isnan(value.as<double>());
}

// A value that cannot be judged passes, and so fails the scan if that reaches it.
auto judgeOf(const FilterTest& test, const Parameters& parameters) {
  return [condition = std::make_shared<const Expr>(*test.value_test->condition),
          position = test.value_test->input_position, wanted = !test.negated,
          parameters](const Vector& values) {
    std::vector<uint8_t> passes(values.size());
    const Status outcome = catchFailure([&] {
      BatchView rows{.rows = Selection::first(values.size())};
      rows.columns.resize(position + 1);
      rows.columns.back() = &values;
      const std::unique_ptr<Evaluator> evaluator = makeEvaluator(*condition, *parameters);
      const Vector& truths = evaluator->evaluate(rows);
      for (size_t i = 0; i < passes.size(); ++i)
        passes[i] = !truths.isNull(i) && (truths.at<int64_t>(i) != 0) == wanted ? 1 : 0;
    });
    if (!outcome.ok()) std::ranges::fill(passes, 1);
    return passes;
  };
}

RowCondition conditionOf(const FilterTest& test, const ScanNode& scan,
                         const Parameters& parameters) {
  if (test.columns.size() != 1) return {};
  const ScanColumn& column = scan.columns[test.columns[0]];
  if (column.type.is_array) return {};
  if (test.key_test && test.key_test->ranges)
    return rangeCondition(column.id, *test.key_test->ranges, !column.reads_nulls);
  if (test.is_null_check && column.reads_nulls) {
    RowCondition condition = rangeCondition(column.id, {}, !test.negated);
    condition.test.negated = test.negated;
    return condition;
  }
  if (!test.value_test || logical::isVolatile(*test.value_test->condition)) return {};

  RowCondition condition{RowCondition::Kind::kTest, {}, {column.id}};
  if (test.value_test->accepted_ranges)
    condition = rangeCondition(column.id, *test.value_test->accepted_ranges, true);
  condition.test.negated = test.negated;
  condition.test.judge = judgeOf(test, parameters);
  Vector null(column.type);
  column.reads_nulls ? null.pushNull() : null.pushValue(column.default_value);
  condition.test.nulls_pass = condition.test.judge(null).front() != 0;
  if (test.value_test->call && !test.negated) {
    condition.test.function = test.value_test->call->function;
    condition.test.constants = test.value_test->call->constants;
  }
  return condition;
}

RowCondition conditionOf(const FilterTerm& filter, const ScanNode& scan,
                         const Parameters& parameters) {
  if (filter.kind == FilterTerm::Kind::kTest) return conditionOf(filter.test, scan, parameters);
  RowCondition condition{filter.kind == FilterTerm::Kind::kAllOf ? RowCondition::Kind::kAllOf
                                                                 : RowCondition::Kind::kAnyOf};
  for (const FilterTerm& term : filter.terms)
    condition.terms.push_back(conditionOf(term, scan, parameters));
  return condition;
}

}  // namespace

RowCondition conditionOf(const FilterTerm& filter, const ScanNode& scan,
                         std::span<const Value> parameters) {
  return conditionOf(
      filter, scan,
      std::make_shared<const std::vector<Value>>(parameters.begin(), parameters.end()));
}

RowCondition rangeCondition(ColumnId column, std::vector<ValueRange> ranges, bool nulls_pass) {
  // NaN sorts above all that is stored.
  std::erase_if(ranges, [](const ValueRange& range) { return isNan(range.low); });
  for (ValueRange& range : ranges) {
    if (isNan(range.high)) range.high = {};
  }
  std::ranges::sort(ranges, [](const ValueRange& a, const ValueRange& b) { return a.low < b.low; });
  return {RowCondition::Kind::kTest, {}, {column, nulls_pass, std::move(ranges)}};
}

}  // namespace gamay
