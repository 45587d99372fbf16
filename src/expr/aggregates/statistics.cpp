// Measures of spread and shape. They keep sums of powers of the distances from the running mean
// (Welford; Chan, Golub and LeVeque; Pébay), so a large offset common to all values does not cancel
// the digits that matter.
#include <array>
#include <bit>
#include <cmath>

#include "common/ordered_code.h"
#include "expr/aggregates/call_reading.h"
#include "expr/aggregates/families.h"
#include "expr/aggregates/fold.h"

namespace gamay {
namespace {

// Each summary is a struct of doubles, which are also its state's columns. One row is a summary
// too, so absorb() is the only formula.

struct Range {
  static constexpr size_t kArguments = 1;
  double count = 0;
  double least = 0;
  double greatest = 0;

  static Range ofRow(double x, double /*y*/) { return {1, x, x}; }
  void absorb(const Range& other) {
    count += other.count;
    if (sortsBefore(other.least, least)) least = other.least;
    if (sortsBefore(greatest, other.greatest)) greatest = other.greatest;
  }
};

// With one argument, y is x and the covariance is the variance.
template <size_t kCount>
struct Comoment {
  static constexpr size_t kArguments = kCount;
  double count = 0;
  double mean_x = 0;
  double mean_y = 0;
  double products = 0;

  static Comoment ofRow(double x, double y) { return {1, x, y}; }
  void absorb(const Comoment& other) {
    const double share = other.count / (count + other.count);
    const double dx = other.mean_x - mean_x;
    const double dy = other.mean_y - mean_y;
    products += other.products + dx * dy * count * share;
    mean_x += dx * share;
    mean_y += dy * share;
    count += other.count;
  }
};

struct Moments {
  static constexpr size_t kArguments = 1;
  double count = 0;
  double mean = 0;
  double squares = 0;
  double cubes = 0;
  double fourths = 0;

  static Moments ofRow(double x, double /*y*/) { return {1, x}; }
  void absorb(const Moments& other) {
    const double total = count + other.count;
    const double a = count / total;
    const double b = other.count / total;
    const double d = other.mean - mean;
    const double spread = d * d * a * b * total;
    fourths += other.fourths + spread * d * d * (a * a - a * b + b * b) +
               6 * d * d * (a * a * other.squares + b * b * squares) +
               4 * d * (a * other.cubes - b * cubes);
    cubes += other.cubes + spread * d * (a - b) + 3 * d * (a * other.squares - b * squares);
    squares += other.squares + spread;
    mean += d * b;
    count = total;
  }
};

// Is given a summary of one row or more.
template <typename Summary>
using Measure = std::optional<double> (*)(const Summary&);

template <typename Summary>
class Summaries final : public Accumulator {
 public:
  using Fields = std::array<double, sizeof(Summary) / sizeof(double)>;

  explicit Summaries(Measure<Summary> measure) : measure_(measure) {}

  void grow(size_t group_count) override { summaries_.resize(group_count); }

  void add(Columns arguments, const uint32_t* groups, size_t rows) override {
    const Vector& xs = arguments[0]->flat(scratch_x_);
    const Vector& ys = Summary::kArguments == 1 ? xs : arguments.back()->flat(scratch_y_);
    foldRows(summaries_.data(), groups, xs.nulls(), rows, [&](Summary& summary, size_t row) {
      if (Summary::kArguments > 1 && ys.isNull(row)) return;
      absorb(summary, Summary::ofRow(xs.values<double>()[row], ys.values<double>()[row]));
    });
  }

  void merge(Columns states, const uint32_t* groups, size_t rows) override {
    foldRows(summaries_.data(), groups, nullptr, rows, [&](Summary& summary, size_t row) {
      Fields fields;
      for (size_t i = 0; i < fields.size(); ++i) fields[i] = states[i]->at<double>(row);
      if (const auto other = std::bit_cast<Summary>(fields); other.count > 0)
        absorb(summary, other);
    });
  }

  void writeStates(Selection groups, std::span<Vector> states) override {
    for (size_t i = 0; i < groups.size; ++i) {
      const auto fields = std::bit_cast<Fields>(summaries_[groups[i]]);
      for (size_t field = 0; field < fields.size(); ++field) states[field].push(fields[field]);
    }
  }

  void writeResults(Selection groups, Vector& results) override {
    for (size_t i = 0; i < groups.size; ++i) {
      const Summary& summary = summaries_[groups[i]];
      pushOrNull(results, summary.count > 0 ? measure_(summary) : std::nullopt);
    }
  }

  size_t memoryBytes() const override { return summaries_.capacity() * sizeof(Summary); }

 private:
  static void absorb(Summary& summary, const Summary& other) {
    if (summary.count == 0) {
      summary = other;
    } else {
      summary.absorb(other);
    }
  }

  Measure<Summary> measure_;
  std::vector<Summary> summaries_;
  Vector scratch_x_;
  Vector scratch_y_;
};

template <typename Summary, Measure<Summary> kMeasure>
AggregateForm resolve(const AggregateCall& call) {
  for (size_t i = 0; i < Summary::kArguments; ++i) numberArgument(call, i);
  return {
      .argument_types = std::vector<Type>(Summary::kArguments, TypeId::kDouble),
      .state_types = std::vector<Type>(sizeof(Summary) / sizeof(double), TypeId::kDouble),
      .result_types = {TypeId::kDouble},
      .make_accumulator = [](Type) { return std::make_unique<Summaries<Summary>>(kMeasure); },
      .in_place_of_null = doubleValue(std::is_same_v<Summary, Moments> ? kNotANumber : -kInfinity),
      .may_be_null_over_values = true,
      .state_key = std::is_same_v<Summary, Range> ? "range" : ""};
}

std::optional<double> width(const Range& range) { return range.greatest - range.least; }

// `kLost` is the degrees of freedom that the mean takes: 0 for a population, 1 for a sample.
template <size_t kCount, int kLost>
std::optional<double> covariance(const Comoment<kCount>& summary) {
  if (summary.count <= kLost) return std::nullopt;
  return summary.products / (summary.count - kLost);
}

template <int kLost>
std::optional<double> deviation(const Comoment<1>& summary) {
  const std::optional<double> variance = covariance<1, kLost>(summary);
  return variance ? std::optional(std::sqrt(*variance)) : std::nullopt;
}

std::optional<double> skewness(const Moments& moments) {
  const double n = moments.count;
  if (n < 3) return kNotANumber;
  if (moments.squares == 0) return 0.0;
  return n / ((n - 1) * (n - 2)) * moments.cubes / std::pow(moments.squares / (n - 1), 1.5);
}

std::optional<double> fourthMoment(const Moments& moments) { return moments.fourths; }

std::optional<double> kurtosis(const Moments& moments) {
  const double n = moments.count;
  if (n < 4) return kNotANumber;
  if (moments.squares == 0) return 0.0;
  const double excess = n * moments.fourths / (moments.squares * moments.squares) - 3;
  return (n - 1) / ((n - 2) * (n - 3)) * ((n + 1) * excess + 6);
}

template <typename Summary, Measure<Summary> kMeasure>
AggregateFunction statistic(std::string_view name, std::string_view usage, std::string_view summary,
                            FunctionExample example) {
  return {.name = name,
          .usage = usage,
          .summary = summary,
          .example = example,
          .argument_count = Summary::kArguments,
          .resolve = resolve<Summary, kMeasure>};
}

}  // namespace

void registerStatistics(std::vector<AggregateFunction>& functions) {
  functions.insert(
      functions.end(),
      {statistic<Range, width>("minmaxrange", "minMaxRange(x)",
                               "The greatest value less the least, as a DOUBLE.",
                               {"minMaxRange(x)", "6.0"}),
       statistic<Comoment<1>, covariance<1, 0>>("varpop", "varPop(x)", "The population variance.",
                                                {"varPop(x)", "6.0"}),
       statistic<Comoment<1>, covariance<1, 1>>("varsamp", "varSamp(x)",
                                                "The sample variance. Null for one value.",
                                                {"varSamp(x)", "8.0"}),
       statistic<Comoment<1>, deviation<0>>("stddevpop", "stdDevPop(x)",
                                            "The population standard deviation.",
                                            {"stdDevPop(x) FILTER (WHERE t > 2)", "2.0"}),
       statistic<Comoment<1>, deviation<1>>("stddevsamp", "stdDevSamp(x)",
                                            "The sample standard deviation. Null for one value.",
                                            {"stdDevSamp(t) FILTER (WHERE t > 1)", "1.0"}),
       statistic<Comoment<2>, covariance<2, 0>>("covarpop", "covarPop(x, y)",
                                                "The population covariance of rows that have both.",
                                                {"covarPop(x, y)", "1.5"}),
       statistic<Comoment<2>, covariance<2, 1>>("covarsamp", "covarSamp(x, y)",
                                                "The sample covariance of rows that have both.",
                                                {"covarSamp(x, y)", "2.0"}),
       statistic<Moments, skewness>("skewness", "skewness(x)",
                                    "The sample skewness. NaN for fewer than 3 values.",
                                    {"skewness(t)", "0.0"}),
       statistic<Moments, kurtosis>("kurtosis", "kurtosis(x)",
                                    "The sample excess kurtosis. NaN for fewer than 4 values.",
                                    {"kurtosis(x)", "1.5"}),
       statistic<Moments, fourthMoment>(
           "fourthmoment", "fourthMoment(x)",
           "The sum of the fourth powers of the distances from the mean.",
           {"fourthMoment(x)", "288.0"})});
}

}  // namespace gamay
