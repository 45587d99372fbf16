#include "planner/cost/selectivity.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "expr/expr_columns.h"
#include "planner/cost/table_statistics.h"
#include "planner/logical/conditions.h"

namespace gamay {
namespace {

// For when nothing is known.
constexpr double kEqualShare = 0.05;
constexpr double kOtherShare = 0.25;
constexpr double kShareMin = 1e-15;

// With so many rows of a sample passing, their share is right to about a fifth.
constexpr size_t kHitsTrusted = 32;
constexpr size_t kHitsTellingSpan = 8;

using Conditions = std::vector<const Expr*>;

// A comparison of a variable with constants.
struct RangeTest {
  uint32_t variable = 0;
  const ValueEstimate* values = nullptr;
  std::vector<ValueRange> ranges;
};

bool isPoint(const ValueRange& range) {
  return !range.low.isNull() && range.low == range.high && range.includes_low;
}

// Where a range begins and ends among all the values, from 0 to 1.
std::pair<double, double> placeOf(const ValueRange& range, const Histogram& histogram) {
  return {range.low.isNull() ? 0 : histogram.shareBelow(range.low, !range.includes_low),
          range.high.isNull() ? 1 : histogram.shareBelow(range.high, range.includes_high)};
}

double equalShare(const ValueEstimate& values) {
  return values.is_guess ? kEqualShare : 1 / values.domain;
}

double shareOfRange(const ValueRange& range, const ValueEstimate& values) {
  if (isPoint(range)) return equalShare(values);
  if (values.histogram == nullptr) return kOtherShare;
  const auto [from, to] = placeOf(range, *values.histogram);
  return std::max(to - from, equalShare(values));
}

// The rows among `rows` in which `truths` is true.
std::vector<uint32_t> passing(Selection rows, const Vector& truths) {
  std::vector<uint32_t> passed(rows.size);
  const auto* values = truths.values<int64_t>();
  size_t count = 0;
  for (size_t i = 0; i < rows.size; ++i) {
    const uint32_t row = rows[i];
    passed[count] = row;
    count += static_cast<size_t>(values[row] != 0) & static_cast<size_t>(!truths.isNull(row));
  }
  passed.resize(count);
  return passed;
}

// The nearest share to `expected` that could well give `hits` in `tries`.
double reconcile(double expected, size_t hits, size_t tries) {
  if (tries == 0) return expected;
  const auto seen = static_cast<double>(hits);
  const auto all = static_cast<double>(tries);
  if (hits >= kHitsTrusted) return seen / all;
  const double error = std::sqrt(seen);
  return std::clamp(expected, (seen - error) / all, std::min(1.0, (seen + error + 1) / all));
}

// The conditions that are tried together on one sample, which shows how they depend on each other.
struct Trial {
  uint64_t source = 0;
  size_t tries = 0;
  bool is_whole = false;  // The sample is all of its table.
  Conditions conditions;
  std::vector<uint32_t> passed;
};

class Judge {
 public:
  Judge(const Estimate& input, Sampler& sampler) : input_(input), sampler_(sampler) {}

  double shareOfAll(std::span<const Expr> conditions, std::vector<Trial>& trials) const {
    Conditions untried;
    for (const Expr& condition : conditions) {
      const Vector* truths = sampler_.evaluate(input_, condition);
      if (truths == nullptr) {
        untried.push_back(&condition);
        continue;
      }
      const ValueEstimate& source = *Sampler::sourceOf(input_, condition);
      auto trial = std::ranges::find(trials, source.source, &Trial::source);
      if (trial == trials.end()) {
        const Selection rows = rowsLeftOf(source);
        const bool is_whole = static_cast<double>(truths->size()) >= source.source_rows;
        trials.push_back(
            {source.source, rows.size, is_whole, {&condition}, passing(rows, *truths)});
      } else {
        trial->conditions.push_back(&condition);
        trial->passed = passing(Selection::of(trial->passed), *truths);
      }
    }
    double share = shareIfIndependent(untried);
    for (const Trial& trial : trials) share *= shareOf(trial);
    return std::clamp(share, kShareMin, 1.0);
  }

  std::optional<RangeTest> asRangeTest(const Expr& condition) const {
    if (condition.kind != ExprKind::kCall || condition.function->accepted_ranges == nullptr ||
        !logical::isVariable(condition.args[0])) {
      return std::nullopt;
    }
    std::vector<Value> constants;
    for (const Expr& argument : std::span(condition.args).subspan(1)) {
      if (!ExprBuilder::isConstant(argument) || sampler_.valueOf(argument).isNull()) return {};
      constants.push_back(sampler_.valueOf(argument));
    }
    const uint32_t variable = condition.args[0].index;
    const ValueEstimate* values = input_.find(variable);
    if (values == nullptr) return std::nullopt;
    return RangeTest{variable, values, condition.function->accepted_ranges(constants)};
  }

 private:
  double shareOf(const Trial& trial) const {
    const size_t hits = trial.passed.size();
    if (trial.tries > 0 && (trial.is_whole || hits >= kHitsTrusted)) {
      // Even where none passes, the table may have changed since.
      return std::max(0.5, static_cast<double>(hits)) / static_cast<double>(trial.tries);
    }
    return reconcile(shareIfIndependent(trial.conditions), hits, trial.tries);
  }

  // But for the two ends of a range, which are not.
  double shareIfIndependent(const Conditions& conditions) const {
    double share = 1;
    std::map<uint32_t, std::pair<double, double>> places;
    for (const Expr* condition : conditions) {
      const std::optional<RangeTest> test = asRangeTest(*condition);
      if (test && test->ranges.size() == 1 && !isPoint(test->ranges[0]) &&
          test->values->histogram != nullptr) {
        const auto [from, to] = placeOf(test->ranges[0], *test->values->histogram);
        auto& place = places.try_emplace(test->variable, 0, 1).first->second;
        place = {std::max(place.first, from), std::min(place.second, to)};
        continue;
      }
      double own = test ? shareOf(*test, *condition) : shareByForm(*condition);
      if (const Vector* truths = sampler_.evaluate(input_, *condition)) {
        const size_t hits = passing(Selection::first(truths->size()), *truths).size();
        own = reconcile(own, hits, truths->size());
      }
      share *= own;
    }
    for (const auto& [variable, place] : places) {
      const ValueEstimate& values = *input_.find(variable);
      share *= (1 - values.null_share) * std::max(place.second - place.first, equalShare(values));
    }
    return share;
  }

  static double shareOf(const RangeTest& test, const Expr& condition) {
    double share = 0;
    for (const ValueRange& range : test.ranges) share += shareOfRange(range, *test.values);
    if (logical::isCallOf(condition, "notequals")) share = 1 - equalShare(*test.values);
    return (1 - test.values->null_share) * std::min(share, 1.0);
  }

  double shareOfAll(std::span<const Expr> conditions) const {
    std::vector<Trial> trials;
    return shareOfAll(conditions, trials);
  }

  double shareOfEquality(const Expr& left, const Expr& right) const {
    const ValueEstimate a = estimateValues(input_, left, sampler_);
    const ValueEstimate b = estimateValues(input_, right, sampler_);
    return (1 - a.null_share) * (1 - b.null_share) * std::min(equalShare(a), equalShare(b));
  }

  double shareByForm(const Expr& condition) const {
    switch (condition.kind) {
      case ExprKind::kParameter: {
        const Value& truth = sampler_.valueOf(condition);
        return !truth.isNull() && truth.as<int64_t>() != 0 ? 1 : 0;
      }
      case ExprKind::kColumn:
        return estimateValues(input_, condition, sampler_).true_share;
      case ExprKind::kAnd:
        return shareOfAll(condition.args);
      case ExprKind::kOr: {
        double failing = 1;
        for (const Expr& term : condition.args) failing *= 1 - shareOfAll({&term, 1});
        return 1 - failing;
      }
      case ExprKind::kNot:
        return std::max(1 - shareOfAll(condition.args), 0.01);
      case ExprKind::kIsNull:
        return std::max(estimateValues(input_, condition.args[0], sampler_).null_share, 0.001);
      default:
        break;
    }
    if (const std::optional<logical::Equality> equality = logical::asEquality(condition)) {
      return shareOfEquality(*equality->left, *equality->right);
    }
    if (logical::isCallOf(condition, "notequals")) {
      return std::max(1 - shareOfEquality(condition.args[0], condition.args[1]), 0.5);
    }
    return kOtherShare;
  }

  const Estimate& input_;
  Sampler& sampler_;
};

// The share of all the values that lies between the least and the greatest integer in `passed`.
double spannedShare(const ValueEstimate& values, std::span<const uint32_t> passed) {
  const Vector& sample = *values.sample;
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  for (const uint32_t row : passed) {
    if (sample.isNull(row)) continue;
    least = std::min(least, sample.values<int64_t>()[row]);
    greatest = std::max(greatest, sample.values<int64_t>()[row]);
  }
  if (least > greatest) return 1;
  const Type type = sample.type();
  const auto [from, to] =
      placeOf({Value::of(type, least), Value::of(type, greatest)}, *values.histogram);
  // Rows picked at random are expected to span all but 2 in n + 1, and now and then far less.
  const auto count = static_cast<double>(passed.size());
  const double share = (to - from) * (count + 1) / (count - 1);
  return share > 0.6 ? 1 : share;
}

// A filter on a day's year leaves the keys of that year, which are far likelier to be found in a
// table of sales than those that a filter on its month leaves.
void narrowDomain(ValueEstimate& values, const Trial& trial) {
  if (trial.passed.size() < kHitsTellingSpan) {
    values.domain = values.distinct;  // People ask for what exists.
  } else if (values.histogram != nullptr && values.sample_left == nullptr &&
             values.sample->type().physical() == Physical::kInteger) {
    values.domain = std::max(1.0, values.domain * spannedShare(values, trial.passed));
    values.distinct = std::min(values.distinct, values.domain);
  }
}

// The more values a sample has only once, the more it has missed.
double distinctFromSample(const ValueEstimate& values) {
  const ValueCounts seen = countValues(*values.sample, rowsLeftOf(values));
  const bool is_whole = static_cast<double>(values.sample->size()) >= values.source_rows;
  if (is_whole) return std::max<double>(1, static_cast<double>(seen.distinct));
  if (seen.values < kHitsTrusted || seen.seen_once == seen.values) return values.distinct;
  const auto once = static_cast<double>(seen.seen_once);
  const auto repeated = static_cast<double>(seen.distinct - seen.seen_once);
  return static_cast<double>(seen.distinct) + (once * once / (2 * repeated));
}

}  // namespace

ValueEstimate estimateValues(const Estimate& input, const Expr& expr, Sampler& sampler) {
  std::vector<ValueEstimate> read;
  forEachColumn(expr, [&](const Expr& column) {
    // One of an outer query has a single value at a time.
    const ValueEstimate* values = input.find(column.index);
    read.push_back(values != nullptr ? *values : ValueEstimate());
  });
  if (read.empty()) {
    const bool is_null = ExprBuilder::isConstant(expr) && sampler.valueOf(expr).isNull();
    return {.null_share = is_null ? 1.0 : 0.0, .is_guess = false};
  }
  if (logical::isVariable(expr)) return read.front();

  ValueEstimate result = *std::ranges::max_element(read, {}, &ValueEstimate::source_rows);
  result.distinct = std::min(jointDistinct(read), input.rows);
  result.domain = std::max(jointDomain(read), result.distinct);
  result.is_guess = std::ranges::any_of(read, &ValueEstimate::is_guess);
  result.is_scanned = false;
  result.histogram = nullptr;
  result.true_share = 0.5;
  if (expr.kind == ExprKind::kCoalesce || expr.kind == ExprKind::kIsNull) result.null_share = 0;
  if (expr.type == TypeId::kBoolean) result.distinct = result.domain = 2;
  result.sample = sampler.evaluate(input, expr);
  if (result.sample != nullptr) {
    // A sample says little of values that are many, so it counts only where it shows far fewer.
    if (const double seen = distinctFromSample(result); seen < result.distinct / 2) {
      result.distinct = result.domain = seen;
    }
  }
  return result;
}

double estimateShare(const Estimate& input, std::span<const Expr> conditions, Sampler& sampler) {
  std::vector<Trial> trials;
  return Judge(input, sampler).shareOfAll(conditions, trials);
}

void applyConditions(Estimate& estimate, std::span<const Expr> conditions, Sampler& sampler) {
  const Judge judge(estimate, sampler);
  std::vector<Trial> trials;
  estimate.thin(judge.shareOfAll(conditions, trials));

  for (Trial& trial : trials) {
    const std::vector<uint32_t>* left = sampler.keep(trial.passed);
    for (auto& [id, values] : estimate.variables) {
      if (values.source != trial.source || values.sample == nullptr) continue;
      narrowDomain(values, trial);
      values.sample_left = left;
    }
  }
  for (const Expr& condition : conditions) {
    if (condition.kind == ExprKind::kNot && condition.args[0].kind == ExprKind::kIsNull &&
        logical::isVariable(condition.args[0].args[0])) {
      if (auto* values = estimate.find(condition.args[0].args[0].index)) values->null_share = 0;
    }
    const std::optional<RangeTest> test = judge.asRangeTest(condition);
    if (!test) continue;
    ValueEstimate& values = *estimate.find(test->variable);
    values.null_share = 0;
    if (!std::ranges::all_of(test->ranges, isPoint)) continue;
    const auto points = static_cast<double>(std::max<size_t>(test->ranges.size(), 1));
    values.distinct = std::min(values.distinct, points);
    values.domain = std::min(values.domain, points);
    values.is_guess = false;
  }
}

}  // namespace gamay
