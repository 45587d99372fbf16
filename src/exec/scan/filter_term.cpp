#include "exec/scan/filter_term.h"

#include <algorithm>

#include "expr/expr_columns.h"
#include "expr/scalar_function.h"

namespace gamay {
namespace {

class FilterSplitter {
 public:
  FilterSplitter(const ScanNode& scan, std::span<const Value> parameters)
      : scan_(scan), parameters_(parameters) {}

  void addTo(FilterTerm& parent, const Expr& expr, bool negated) {
    if (expr.kind == ExprKind::kNot) {
      addTo(parent, expr.args[0], !negated);
    } else if (expr.kind == ExprKind::kAnd || expr.kind == ExprKind::kOr) {
      const auto kind = (expr.kind == ExprKind::kAnd) != negated ? FilterTerm::Kind::kAllOf
                                                                 : FilterTerm::Kind::kAnyOf;
      FilterTerm& term = kind == parent.kind ? parent : parent.terms.emplace_back();
      term.kind = kind;
      if (term.terms.empty()) term.terms.reserve(expr.args.size());
      for (const Expr& argument : expr.args) addTo(term, argument, negated);
    } else {
      parent.terms.push_back({.kind = FilterTerm::Kind::kTest, .test = testOf(expr, negated)});
    }
  }

 private:
  FilterTest testOf(const Expr& condition, bool negated) {
    FilterTest test{.condition = &condition, .negated = negated, .number = test_count_++};
    forEachColumn(condition, [&](const Expr& column) {
      if (std::ranges::count(test.columns, column.index) == 0) test.columns.push_back(column.index);
    });
    if (test.columns.size() != 1) return test;

    const uint32_t column = test.columns[0];
    const bool on_column = !condition.args.empty() && condition.args[0].kind == ExprKind::kColumn;
    if (on_column && condition.kind == ExprKind::kIsNull) {
      test.is_null_check = true;
    } else if (on_column && condition.kind == ExprKind::kAnyElement) {
      test.value_test = valueTestOf(column, condition.args[1], 0);
    } else if (on_column && condition.kind == ExprKind::kCall &&
               condition.function->name == VectorSearch::kFunction) {
      const auto constants = constantsAfterFirst(condition);
      if (constants) test.vector_search = VectorSearch::fromConstants(*constants);
    } else if (!scan_.columns[column].type.is_array) {
      test.value_test = valueTestOf(column, condition, column);
    }
    return test;
  }

  ValueTest valueTestOf(uint32_t column, const Expr& condition, uint32_t input_position) const {
    ValueTest test{column, &condition, input_position, constantCall(condition)};
    if (test.call && condition.function->accepted_ranges != nullptr) {
      test.accepted_ranges = condition.function->accepted_ranges(test.call->constants);
    } else {
      test.measure = measureOf(condition);
    }
    return test;
  }

  bool isValue(const Expr& expr) const {
    return expr.kind == ExprKind::kParameter && !parameters_[expr.index].isNull();
  }

  std::optional<std::vector<Value>> constantsAfterFirst(const Expr& call) const {
    std::vector<Value> constants;
    for (const Expr& argument : std::span(call.args).subspan(1)) {
      if (!isValue(argument)) return std::nullopt;
      constants.push_back(parameters_[argument.index]);
    }
    return constants;
  }

  std::optional<ConstantCall> constantCall(const Expr& condition) const {
    if (condition.kind != ExprKind::kCall || condition.args.empty() ||
        condition.args[0].kind != ExprKind::kColumn) {
      return std::nullopt;
    }
    auto constants = constantsAfterFirst(condition);
    if (!constants) return std::nullopt;
    return ConstantCall{condition.function->name, *std::move(constants)};
  }

  std::optional<IndexedMeasure> measureOf(const Expr& condition) const {
    if (condition.kind != ExprKind::kCall) return std::nullopt;
    const auto accepted_ranges = condition.function->accepted_ranges;
    const Expr& call = accepted_ranges != nullptr ? condition.args[0] : condition;
    if (call.kind != ExprKind::kCall || call.args.size() != 2) return std::nullopt;
    const size_t constant = isValue(call.args[0]) ? 0 : 1;
    if (!isValue(call.args[constant]) || call.args[1 - constant].kind != ExprKind::kColumn) {
      return std::nullopt;
    }
    IndexedMeasure measure{.function = call.function->name,
                           .constant = parameters_[call.args[constant].index],
                           .constant_is_first = constant == 0};
    if (accepted_ranges == nullptr) {
      measure.accepted = {{.low = Value::of(TypeId::kBoolean, int64_t{1})}};
    } else if (const auto ends = constantsAfterFirst(condition)) {
      measure.accepted = accepted_ranges(*ends);
    } else {
      return std::nullopt;
    }
    return measure;
  }

  const ScanNode& scan_;
  std::span<const Value> parameters_;
  uint32_t test_count_ = 0;
};

}  // namespace

FilterTerm takeFilterApart(const ScanNode& scan, std::span<const Value> parameters) {
  FilterTerm all;
  if (scan.filter) FilterSplitter(scan, parameters).addTo(all, *scan.filter, false);
  return all;
}

}  // namespace gamay
