// SUM and AVG. Both keep a total and a count for each group, and differ only in the last step.
#include <array>
#include <cmath>
#include <numeric>

#include "common/batch.h"
#include "common/big_decimal.h"
#include "common/status.h"
#include "expr/aggregates/call_reading.h"
#include "expr/aggregates/families.h"
#include "expr/aggregates/fold.h"
#include "expr/aggregates/integer_sums.h"
#include "expr/aggregates/rounding.h"
#include "expr/aggregates/totals.h"

namespace gamay {
namespace {

enum class Finish : uint8_t { kSum, kAverage };

struct Signature {
  Finish finish;
  Type argument;
  Type result;
};

// Makes null the last results, for those of the `groups` that have no values.
template <typename CountOf>
void markEmptyGroups(Selection groups, Vector& results, CountOf count_of) {
  int64_t signs = 0;
#pragma unroll 4
  for (size_t i = 0; i < groups.size; ++i) signs |= count_of(groups[i]) - 1;
  if (signs >= 0) return;
  const size_t first = results.size() - groups.size;
  for (size_t i = 0; i < groups.size; ++i) {
    if (count_of(groups[i]) == 0) results.mutableNulls()[first + i] = 1;
  }
}

// The state is the sum's upper and lower halves, and the count. Only the result can overflow.
class IntegerTotals final : public Accumulator {
 public:
  static std::vector<Type> stateTypes() { return {TypeId::kLong, TypeId::kLong, TypeId::kLong}; }

  explicit IntegerTotals(Signature signature) : signature_(signature) {}

  void grow(size_t group_count) override { sums_.grow(group_count); }

  bool clear() override {
    sums_.clear();
    return true;
  }

  void add(Columns arguments, const uint32_t* groups, size_t rows) override {
    sums_.add(arguments[0]->flat(scratch_[0]), groups, rows);
  }

  void merge(Columns states, const uint32_t* groups, size_t rows) override {
    const auto column = [&](size_t i) { return states[i]->flat(scratch_[i]).values<int64_t>(); };
    sums_.merge(column(0), column(1), column(2), groups, rows);
  }

  Columns viewAsStates(Columns arguments, size_t rows) override {
    const Vector* values = &arguments[0]->flat(scratch_[0]);
    const uint8_t* nulls = values->nulls();
    const auto* slots = values->values<int64_t>();
    if (nulls != nullptr) {
      auto* known = scratch_[1].resetFlat<int64_t>(rows);
      for (size_t row = 0; row < rows; ++row) known[row] = nulls[row] == 0 ? slots[row] : 0;
      values = &scratch_[1];
      slots = known;
    }
    std::transform(slots, slots + rows, scratch_[2].resetFlat<int64_t>(rows),
                   [](int64_t value) { return value >> 63; });
    view_ = {&scratch_[2], values, &row_counts_.of(nulls, rows)};
    return view_;
  }

  void writeStates(Selection groups, std::span<Vector> states) override {
    appendForGroups(groups, states[0],
                    [&](uint32_t group) { return static_cast<int64_t>(sums_.sumOf(group) >> 64); });
    appendForGroups(groups, states[1], [&](uint32_t group) { return sums_.wrappedSumOf(group); });
    appendForGroups(groups, states[2], [&](uint32_t group) { return sums_.countOf(group); });
  }

  void writeResults(Selection groups, Vector& results) override {
    if (signature_.result.id == TypeId::kBigDecimal) {
      for (size_t i = 0; i < groups.size; ++i) pushDecimal(groups[i], results);
    } else if (signature_.result.id == TypeId::kDouble) {
      appendDoubles(groups, results);
    } else {
      appendLongs(groups, results);
    }
    markEmptyGroups(groups, results, [&](uint32_t group) { return sums_.countOf(group); });
  }

  size_t memoryBytes() const override {
    return sums_.memoryBytes() + scratch_[2].memoryBytes() + row_counts_.memoryBytes();
  }

 private:
  int64_t divisorOf(uint32_t group) const {
    return signature_.finish == Finish::kAverage ? std::max<int64_t>(sums_.countOf(group), 1) : 1;
  }

  void pushDecimal(uint32_t group, Vector& results) const {
    const uint8_t scale = signature_.argument.scale;
    if (signature_.finish == Finish::kSum) {
      BigDecimal::ScaledBuffer buffer;
      results.push(BigDecimal::encodeScaled(sums_.sumOf(group), scale, buffer));
    } else {
      const BigDecimal total = BigDecimal::fromScaled(sums_.sumOf(group), scale);
      results.push(total.divide(BigDecimal(divisorOf(group))).encode());
    }
  }

  void appendDoubles(Selection groups, Vector& results) const {
    const double unit =
        signature_.argument.scale == 0 ? 1 : std::pow(10.0, signature_.argument.scale);
    appendForGroups(groups, results, [&](uint32_t group) {
      const double sum = sums_.allFit() ? static_cast<double>(sums_.wrappedSumOf(group))
                                        : static_cast<double>(sums_.sumOf(group));
      return sum / (static_cast<double>(divisorOf(group)) * unit);
    });
  }

  void appendLongs(Selection groups, Vector& results) const {
    for (size_t i = 0; i < groups.size && !sums_.allFit(); ++i) {
      if (sums_.sumOf(groups[i]) == sums_.wrappedSumOf(groups[i])) continue;
      fail(ErrorCode::kSqlRuntime,
           "SUM overflows LONG: cast its argument to BIG_DECIMAL or DOUBLE");
    }
    appendForGroups(groups, results, [&](uint32_t group) { return sums_.wrappedSumOf(group); });
  }

  const Signature signature_;
  IntegerSums sums_;
  std::array<Vector, 3> scratch_{Vector(TypeId::kLong), Vector(TypeId::kLong),
                                 Vector(TypeId::kLong)};
  RowCounts row_counts_;
  std::array<const Vector*, 3> view_{};
};

// Several running sums, so that no addition waits for the last.
double sumOfReals(std::span<const double> values) {
  std::array<double, 8> sums{};
  for (; values.size() >= sums.size() * 2; values = values.subspan(sums.size())) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += values[i];
  }
  return std::accumulate(values.begin(), values.end(),
                         std::accumulate(sums.begin(), sums.end(), 0.0));
}

// The state is the sum and the count. Integers that stand for doubles are summed apart, exactly,
// and converted last.
class RealTotals final : public Accumulator {
 public:
  static std::vector<Type> stateTypes() { return {TypeId::kDouble, TypeId::kLong}; }

  explicit RealTotals(Signature signature) : finish_(signature.finish) {}

  void grow(size_t group_count) override { reals_.resize(group_count, {}); }

  bool clear() override {
    reals_.clear();
    integers_.clear();
    return true;
  }

  void add(Columns arguments, const uint32_t* groups, size_t rows) override {
    const Vector& values = arguments[0]->flat(scratch_[0]);
    if (values.type().physical() == Physical::kInteger) {
      integers_.grow(reals_.size());
      integers_.add(values, groups, rows);
      return;
    }
    const auto add_run = [&](uint32_t group, size_t first, size_t count) {
      reals_[group].sum += sumOfReals({values.values<double>() + first, count});
      reals_[group].count += static_cast<int64_t>(count);
    };
    if (values.nulls() == nullptr && addByRuns(groups, rows, add_run)) return;
    foldValues<double>(reals_.data(), groups, values, rows, [](Total& total, double value) {
      total.sum += value;
      ++total.count;
    });
  }

  void merge(Columns states, const uint32_t* groups, size_t rows) override {
    const auto* sums = states[0]->flat(scratch_[0]).values<double>();
    const auto* counts = states[1]->flat(scratch_[1]).values<int64_t>();
    foldRows(reals_.data(), groups, nullptr, rows, [&](Total& total, size_t row) {
      total.sum += sums[row];
      total.count += counts[row];
    });
  }

  Columns viewAsStates(Columns arguments, size_t rows) override {
    const Vector& values = arguments[0]->flat(scratch_[0]);
    auto* sums = row_sums_.resetFlat<double>(rows);
    if (values.type().physical() == Physical::kInteger) {
      std::transform(values.values<int64_t>(), values.values<int64_t>() + rows, sums,
                     [](int64_t value) { return static_cast<double>(value); });
    } else {
      std::copy_n(values.values<double>(), rows, sums);
    }
    const uint8_t* nulls = values.nulls();
    for (size_t row = 0; nulls != nullptr && row < rows; ++row) {
      if (nulls[row] != 0) sums[row] = 0;
    }
    view_ = {&row_sums_, &row_counts_.of(nulls, rows)};
    return view_;
  }

  void writeStates(Selection groups, std::span<Vector> states) override {
    appendForGroups(groups, states[0], [&](uint32_t group) { return sumOf(group); });
    appendForGroups(groups, states[1], [&](uint32_t group) { return countOf(group); });
  }

  void writeResults(Selection groups, Vector& results) override {
    appendForGroups(groups, results, [&](uint32_t group) {
      if (finish_ == Finish::kSum) return sumOf(group);
      return sumOf(group) / static_cast<double>(std::max<int64_t>(countOf(group), 1));
    });
    markEmptyGroups(groups, results, [&](uint32_t group) { return countOf(group); });
  }

  size_t memoryBytes() const override {
    return reals_.memoryBytes() + integers_.memoryBytes() + row_sums_.memoryBytes() +
           row_counts_.memoryBytes();
  }

 private:
  struct Total {
    double sum = 0;
    int64_t count = 0;
  };

  double sumOf(uint32_t group) const {
    if (group >= integers_.size()) return reals_[group].sum;
    return reals_[group].sum + static_cast<double>(integers_.sumOf(group));
  }
  int64_t countOf(uint32_t group) const {
    return reals_[group].count + (group < integers_.size() ? integers_.countOf(group) : 0);
  }

  const Finish finish_;
  Buffer<Total> reals_;
  IntegerSums integers_;
  std::array<Vector, 2> scratch_;
  Vector row_sums_{TypeId::kDouble};
  RowCounts row_counts_;
  std::array<const Vector*, 2> view_{};
};

class BigDecimalTotals final : public Accumulator {
 public:
  static std::vector<Type> stateTypes() { return {TypeId::kBigDecimal, TypeId::kLong}; }

  explicit BigDecimalTotals(Signature signature) : signature_(signature) {}

  void grow(size_t group_count) override { totals_.resize(group_count); }

  void add(Columns arguments, const uint32_t* groups, size_t rows) override {
    foldValues<std::string_view>(totals_.data(), groups, arguments[0]->flat(scratch_), rows,
                                 [](Total& total, std::string_view value) {
                                   total.sum = total.sum + BigDecimal::decode(value);
                                   ++total.count;
                                 });
  }

  void merge(Columns states, const uint32_t* groups, size_t rows) override {
    foldRows(totals_.data(), groups, nullptr, rows, [&](Total& total, size_t row) {
      total.sum = total.sum + BigDecimal::decode(states[0]->at<std::string_view>(row));
      total.count += states[1]->at<int64_t>(row);
    });
  }

  void writeStates(Selection groups, std::span<Vector> states) override {
    for (size_t i = 0; i < groups.size; ++i) states[0].push(totals_[groups[i]].sum.encode());
    appendForGroups(groups, states[1], [&](uint32_t group) { return totals_[group].count; });
  }

  void writeResults(Selection groups, Vector& results) override {
    for (size_t i = 0; i < groups.size; ++i) {
      const auto& [sum, count] = totals_[groups[i]];
      if (count == 0) {
        results.pushNull();
        continue;
      }
      const BigDecimal result =
          signature_.finish == Finish::kAverage ? sum.divide(BigDecimal(count)) : sum;
      if (signature_.result.id == TypeId::kDouble) {
        results.push(result.toDouble());
      } else {
        results.push(result.encode());
      }
    }
  }

  size_t memoryBytes() const override { return totals_.capacity() * sizeof(Total); }

 private:
  struct Total {
    BigDecimal sum;
    int64_t count = 0;
  };

  const Signature signature_;
  std::vector<Total> totals_;
  Vector scratch_;
};

template <typename Body>
auto withTotalsFor(Type argument, Body body) {
  if (argument.physical() == Physical::kInteger) return body.template operator()<IntegerTotals>();
  if (argument.physical() == Physical::kReal) return body.template operator()<RealTotals>();
  return body.template operator()<BigDecimalTotals>();
}

template <Finish kFinish>
std::vector<Type> resultTypes(Type argument) {
  switch (argument.id) {
    case TypeId::kUnknown:
    case TypeId::kBoolean:
    case TypeId::kInt:
    case TypeId::kLong:
    case TypeId::kTimestamp:
      if (kFinish == Finish::kAverage) return {TypeId::kDouble, TypeId::kBigDecimal};
      return {TypeId::kLong, TypeId::kDouble, TypeId::kBigDecimal};
    case TypeId::kFloat:
    case TypeId::kDouble:
      return {TypeId::kDouble};
    case TypeId::kDecimal:
    case TypeId::kBigDecimal:
      return {TypeId::kBigDecimal, TypeId::kDouble};
    default:
      return {};
  }
}

template <Finish kFinish>
AggregateForm totalOf(Type argument) {
  return withTotalsFor(argument, [&]<typename Totals>() -> AggregateForm {
    return {.argument_types = {argument},
            .state_types = Totals::stateTypes(),
            .result_types = resultTypes<kFinish>(argument),
            .make_accumulator =
                [=](Type result) {
                  return std::make_unique<Totals>(Signature{kFinish, argument, result});
                },
            .state_key = "total " + argument.name()};
  });
}

template <Finish kFinish>
AggregateForm resolveTotal(const AggregateCall& call) {
  AggregateForm form = totalOf<kFinish>(numberArgument(call, 0));
  form.single_stage_type = TypeId::kDouble;
  form.in_place_of_null = doubleValue(kFinish == Finish::kSum ? 0.0 : -kInfinity);
  return form;
}

AggregateForm resolveSumPrecision(const AggregateCall& call) {
  const Type given = call.arguments[0].type.element();
  if (!isText(given)) numberArgument(call, 0);
  AggregateForm form =
      totalOf<Finish::kSum>(given.physical() == Physical::kInteger ? given : TypeId::kBigDecimal);
  form.result_types = {TypeId::kBigDecimal};
  form.single_stage_type = TypeId::kString;
  form.in_place_of_null = Value::of(TypeId::kString, std::string_view("0"));
  const auto digits = integerSetting(call, 0, "precision", {1, BigDecimal::kDigitsMax});
  if (digits) {
    const auto scale = integerSetting(call, 1, "scale", {0, BigDecimal::kExponentMax});
    form.make_accumulator = [=, make = form.make_accumulator](Type result) {
      return makeRounding(make(result), static_cast<int>(*digits), scale);
    };
  }
  return form;
}

AggregateForm resolveSumLong(const AggregateCall& call) {
  const Type given = numberArgument(call, 0);
  AggregateForm form = totalOf<Finish::kSum>(isInteger(given) ? given : Type(TypeId::kLong));
  form.in_place_of_null = Value::of(TypeId::kLong, int64_t{0});
  return form;
}

}  // namespace

void registerSumAndAvg(std::vector<AggregateFunction>& functions) {
  functions.push_back({.name = "sum",
                       .usage = "sum(x)",
                       .summary = "Adds values. Integers and decimals add exactly.",
                       .example = {"sum(x)", "16"},
                       .with_distinct = "distinctsum",
                       .takes_integers_for_doubles = true,
                       .resolve = resolveTotal<Finish::kSum>});
  functions.push_back({.name = "avg",
                       .usage = "avg(x)",
                       .summary = "The arithmetic mean.",
                       .example = {"avg(x)", "4.0"},
                       .with_distinct = "distinctavg",
                       .takes_integers_for_doubles = true,
                       .resolve = resolveTotal<Finish::kAverage>});
  functions.push_back({.name = "sumprecision",
                       .usage = "sumPrecision(x[, digits[, scale]])",
                       .summary = "Adds numbers or their texts as BIG_DECIMALs, and rounds the sum "
                                  "to so many digits and then places, halves to even.",
                       .example = {"sumPrecision('0.1')", "0.4"},
                       .settings_max = 2,
                       .resolve = resolveSumPrecision});
  functions.push_back({.name = "sumlong",
                       .aliases = {"sumint"},
                       .usage = "sumLong(x)",
                       .summary = "Adds values as LONGs, and gives a LONG in every dialect.",
                       .example = {"sumLong(x)", "16"},
                       .resolve = resolveSumLong});
}

}  // namespace gamay
