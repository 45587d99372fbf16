#include "planner/views/implication.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "expr/scalar_function.h"

namespace gamay {
namespace {

using Ranges = std::vector<ValueRange>;

// Beyond this, comparing two lists of values would take longer than it could save.
constexpr size_t kPairsMax = 100'000;
// Nested ANDs and ORs can be paired in very many ways.
constexpr size_t kStepsMax = 1000;

bool testsRanges(const Expr& condition) {
  const auto is_constant = [](const Expr& x) { return x.kind == ExprKind::kParameter; };
  return condition.kind == ExprKind::kCall && condition.function->accepted_ranges != nullptr &&
         std::ranges::all_of(std::span(condition.args).subspan(1), is_constant);
}

// So that x > 4 and x >= 5 are the same range.
void closeEnd(Value& end, bool& is_included, int64_t inwards) {
  int64_t next = 0;
  if (is_included || end.isNull() || end.type().physical() != Physical::kInteger ||
      __builtin_add_overflow(end.as<int64_t>(), inwards, &next)) {
    return;
  }
  end = Value::of(end.type(), next);
  is_included = true;
}

std::optional<Ranges> rangesOf(const Expr& condition, const auto& value_of) {
  std::vector<Value> constants;
  for (const Expr& argument : std::span(condition.args).subspan(1)) {
    const Value& value = constants.emplace_back(value_of(argument));
    if (value.type().physical() == Physical::kReal && std::isnan(value.as<double>()))
      return std::nullopt;
  }
  Ranges ranges = condition.function->accepted_ranges(constants);
  for (ValueRange& range : ranges) {
    closeEnd(range.low, range.includes_low, 1);
    closeEnd(range.high, range.includes_high, -1);
  }
  return ranges;
}

bool startsNoLater(const ValueRange& a, const ValueRange& b) {
  if (a.low.isNull() || b.low.isNull()) return a.low.isNull();
  return a.low < b.low || (!(b.low < a.low) && (a.includes_low || !b.includes_low));
}

bool endsNoEarlier(const ValueRange& a, const ValueRange& b) {
  if (a.high.isNull() || b.high.isNull()) return a.high.isNull();
  return b.high < a.high || (!(a.high < b.high) && (a.includes_high || !b.includes_high));
}

bool isEmpty(const ValueRange& range) {
  if (range.low.isNull() || range.high.isNull() || range.low < range.high) return false;
  return range.high < range.low || !range.includes_low || !range.includes_high;
}

Ranges intersectionOf(const Ranges& some, const Ranges& others) {
  Ranges both;
  for (const ValueRange& a : some) {
    for (const ValueRange& b : others) {
      const ValueRange& later = startsNoLater(a, b) ? b : a;
      const ValueRange& earlier = endsNoEarlier(a, b) ? b : a;
      ValueRange range{later.low, earlier.high, later.includes_low, earlier.includes_high};
      if (!isEmpty(range)) both.push_back(std::move(range));
    }
  }
  return both;
}

bool impliesRanges(std::span<const Expr> of_query, const Expr& of_view,
                   const ExprComparison& comparison) {
  std::optional<Ranges> left;
  for (const Expr& condition : of_query) {
    if (!testsRanges(condition) || !comparison.are_same(of_view.args[0], condition.args[0]))
      continue;
    std::optional<Ranges> own = rangesOf(condition, comparison.value_in_query);
    if (!own || (left && left->size() * own->size() > kPairsMax)) continue;
    left = left ? intersectionOf(*left, *own) : *std::move(own);
  }
  const std::optional<Ranges> allowed =
      left ? rangesOf(of_view, comparison.value_in_view) : std::nullopt;
  if (!left || !allowed || left->size() * allowed->size() > kPairsMax) return false;
  return std::ranges::all_of(*left, [&](const ValueRange& range) {
    return isEmpty(range) || std::ranges::any_of(*allowed, [&](const ValueRange& around) {
             return startsNoLater(around, range) && endsNoEarlier(around, range);
           });
  });
}

class Prover {
 public:
  explicit Prover(const ExprComparison& comparison) : comparison_(comparison) {}

  bool proves(std::span<const Expr> of_query, const Expr& of_view) {
    if (++step_count_ > kStepsMax) return false;
    const auto is_implied = [&](const Expr& operand) { return proves(of_query, operand); };
    const auto alone = [&](const Expr& operand) { return proves({&operand, 1}, of_view); };
    const auto suffices = [&](const Expr& condition) {
      if (comparison_.are_same(of_view, condition)) return true;
      if (condition.kind == ExprKind::kAnd) return proves(condition.args, of_view);
      return condition.kind == ExprKind::kOr && std::ranges::all_of(condition.args, alone);
    };
    if (of_view.kind == ExprKind::kAnd) return std::ranges::all_of(of_view.args, is_implied);
    if (testsRanges(of_view) && impliesRanges(of_query, of_view, comparison_)) return true;
    if (std::ranges::any_of(of_query, suffices)) return true;
    return of_view.kind == ExprKind::kOr && std::ranges::any_of(of_view.args, is_implied);
  }

 private:
  const ExprComparison& comparison_;
  size_t step_count_ = 0;
};

}  // namespace

bool implies(std::span<const Expr> of_query, const Expr& of_view,
             const ExprComparison& comparison) {
  return Prover(comparison).proves(of_query, of_view);
}

}  // namespace gamay
