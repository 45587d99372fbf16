// SUM and AVG. Both keep a total and a count for each group, and differ only in the last step.
#include <array>
#include <bit>
#include <cmath>

#include "common/batch.h"
#include "common/big_decimal.h"
#include "common/status.h"
#include "expr/aggregates/call_reading.h"
#include "expr/aggregates/families.h"
#include "expr/aggregates/fold.h"
#include "expr/aggregates/rounding.h"

namespace gamay {
namespace {

enum class Finish : uint8_t { kSum, kAverage };

struct Signature {
  Finish finish;
  Type argument;
  Type result;
};

// With few groups, neighbouring rows update the same total, and each must wait for the last. So
// they take turns among several narrow totals, each a word that holds a sum above a count.
class NarrowTotals {
 public:
  static constexpr size_t kGroupsMax = 64;

  // False if the values are too large for that, or too many, or some are null.
  bool tryAdd(const uint32_t* groups, const Vector& values, size_t rows) {
    if (rows > kBatchRows || values.nulls() != nullptr) return false;
    const auto* slots = values.values<uint64_t>();
    uint64_t bits_used = 0;
    const auto add = [&](size_t row, size_t turn) {
      bits_used |= slots[row] + kValueBound;
      words_[groups[row]][turn] += (slots[row] << kCountBits) + 1;
    };
    size_t row = 0;
    for (; row + kTurns <= rows; row += kTurns) {
#pragma unroll
      for (size_t turn = 0; turn < kTurns; ++turn) add(row + turn, turn);
    }
    for (; row < rows; ++row) add(row, row % kTurns);
    return bits_used < kValueBound * 2;
  }

  void addTo(size_t group, __int128& sum, int64_t& count) const {
    for (const uint64_t word : words_[group]) {
      sum += static_cast<int64_t>(word) >> kCountBits;
      count += static_cast<int64_t>(word % (1U << kCountBits));
    }
  }

 private:
  static constexpr size_t kTurns = 4;
  static constexpr int kCountBits = std::bit_width(kBatchRows / kTurns);
  static constexpr uint64_t kValueBound =
      (uint64_t{1} << (63 - kCountBits)) / (kBatchRows / kTurns);

  std::array<std::array<uint64_t, kTurns>, kGroupsMax> words_{};
};

// `kSum` is the member that takes the integers.
template <auto kSum, typename Total>
void addIntegers(std::span<Total> totals, const uint32_t* groups, const Vector& values,
                 size_t rows) {
  if (groups != nullptr && totals.size() <= NarrowTotals::kGroupsMax &&
      rows >= totals.size() * 16) {
    if (NarrowTotals narrow; narrow.tryAdd(groups, values, rows)) {
      for (size_t group = 0; group < totals.size(); ++group) {
        narrow.addTo(group, totals[group].*kSum, totals[group].count);
      }
      return;
    }
  }
  foldValues<int64_t>(totals.data(), groups, values, rows, [](Total& total, int64_t value) {
    total.*kSum += value;
    ++total.count;
  });
}

// Appends part(total) for each of the `groups`.
template <typename Total, typename Part>
void appendParts(std::span<const Total> totals, Selection groups, Vector& column, Part part) {
  if (column.size() == 0) {
    auto* slots = column.resetFlat<std::invoke_result_t<Part, Total>>(groups.size);
    for (size_t i = 0; i < groups.size; ++i) slots[i] = part(totals[groups[i]]);
  } else {
    for (size_t i = 0; i < groups.size; ++i) column.push(part(totals[groups[i]]));
  }
}

// Each kind of total has the same members. Its state is its own columns and then the count.

// 128 bits hold any sum of LONGs, so only the result can overflow.
struct IntegerTotal {
  __int128 sum = 0;
  int64_t count = 0;

  static std::vector<Type> stateTypes() { return {TypeId::kLong, TypeId::kLong, TypeId::kLong}; }

  static void add(std::span<IntegerTotal> totals, const uint32_t* groups, const Vector& values,
                  size_t rows) {
    addIntegers<&IntegerTotal::sum>(totals, groups, values, rows);
  }
  void merge(Columns states, size_t row) {
    sum += (__int128{states[0]->at<int64_t>(row)} << 64) +
           static_cast<uint64_t>(states[1]->at<int64_t>(row));
  }
  static void writeStates(std::span<const IntegerTotal> totals, Selection groups,
                          std::span<Vector> states) {
    for (const int half : {0, 1}) {
      appendParts(totals, groups, states[half], [=](const IntegerTotal& total) {
        return static_cast<int64_t>(half == 0 ? total.sum >> 64 : total.sum);
      });
    }
  }
  void writeResult(const Signature& signature, Vector& results) const {
    const bool averages = signature.finish == Finish::kAverage;
    if (signature.result.id == TypeId::kBigDecimal && !averages) {
      BigDecimal::ScaledBuffer buffer;
      results.push(BigDecimal::encodeScaled(sum, signature.argument.scale, buffer));
    } else if (signature.result.id == TypeId::kBigDecimal) {
      const BigDecimal total = BigDecimal::fromScaled(sum, signature.argument.scale);
      results.push(total.divide(BigDecimal(count)).encode());
    } else if (signature.result.id == TypeId::kDouble) {
      const double unit =
          signature.argument.scale == 0 ? 1 : std::pow(10.0, signature.argument.scale);
      results.push(static_cast<double>(sum) /
                   (averages ? static_cast<double>(count) * unit : unit));
    } else if (sum == static_cast<int64_t>(sum)) {
      results.push(static_cast<int64_t>(sum));
    } else {
      fail(ErrorCode::kSqlRuntime,
           "SUM overflows LONG: cast its argument to BIG_DECIMAL or DOUBLE");
    }
  }
};

// Integers that stand for doubles are summed apart, exactly, and converted last.
struct RealTotal {
  __int128 integers = 0;
  double reals = 0;
  int64_t count = 0;

  static std::vector<Type> stateTypes() { return {TypeId::kDouble, TypeId::kLong}; }

  static void add(std::span<RealTotal> totals, const uint32_t* groups, const Vector& values,
                  size_t rows) {
    if (values.type().physical() == Physical::kInteger) {
      addIntegers<&RealTotal::integers>(totals, groups, values, rows);
    } else {
      foldValues<double>(totals.data(), groups, values, rows, [](RealTotal& total, double value) {
        total.reals += value;
        ++total.count;
      });
    }
  }
  double sum() const { return reals + static_cast<double>(integers); }
  void merge(Columns states, size_t row) { reals += states[0]->at<double>(row); }
  static void writeStates(std::span<const RealTotal> totals, Selection groups,
                          std::span<Vector> states) {
    appendParts(totals, groups, states[0], [](const RealTotal& total) { return total.sum(); });
  }
  void writeResult(const Signature& signature, Vector& results) const {
    results.push(signature.finish == Finish::kAverage ? sum() / static_cast<double>(count) : sum());
  }
};

struct BigDecimalTotal {
  BigDecimal sum;
  int64_t count = 0;

  static std::vector<Type> stateTypes() { return {TypeId::kBigDecimal, TypeId::kLong}; }

  static void add(std::span<BigDecimalTotal> totals, const uint32_t* groups, const Vector& values,
                  size_t rows) {
    foldValues<std::string_view>(totals.data(), groups, values, rows,
                                 [](BigDecimalTotal& total, std::string_view value) {
                                   total.sum = total.sum + BigDecimal::decode(value);
                                   ++total.count;
                                 });
  }
  void merge(Columns states, size_t row) {
    sum = sum + BigDecimal::decode(states[0]->at<std::string_view>(row));
  }
  static void writeStates(std::span<const BigDecimalTotal> totals, Selection groups,
                          std::span<Vector> states) {
    for (size_t i = 0; i < groups.size; ++i) states[0].push(totals[groups[i]].sum.encode());
  }
  void writeResult(const Signature& signature, Vector& results) const {
    const BigDecimal result =
        signature.finish == Finish::kAverage ? sum.divide(BigDecimal(count)) : sum;
    if (signature.result.id == TypeId::kDouble) {
      results.push(result.toDouble());
    } else {
      results.push(result.encode());
    }
  }
};

template <typename Total>
class Totals final : public Accumulator {
 public:
  explicit Totals(Signature signature) : signature_(signature) {}

  void grow(size_t group_count) override { totals_.resize(group_count); }

  void add(Columns arguments, const uint32_t* groups, size_t rows) override {
    Total::add(totals_, groups, arguments[0]->flat(scratch_), rows);
  }

  void merge(Columns states, const uint32_t* groups, size_t rows) override {
    foldRows(totals_.data(), groups, nullptr, rows, [&](Total& total, size_t row) {
      total.merge(states, row);
      total.count += states.back()->at<int64_t>(row);
    });
  }

  void writeStates(Selection groups, std::span<Vector> states) override {
    Total::writeStates(totals_, groups, states);
    appendParts<Total>(totals_, groups, states.back(),
                       [](const Total& total) { return total.count; });
  }

  void writeResults(Selection groups, Vector& results) override {
    for (size_t i = 0; i < groups.size; ++i) {
      const Total& total = totals_[groups[i]];
      if (total.count == 0) {
        results.pushNull();
      } else {
        total.writeResult(signature_, results);
      }
    }
  }

  size_t memoryBytes() const override { return totals_.capacity() * sizeof(Total); }

 private:
  Signature signature_;
  std::vector<Total> totals_;
  Vector scratch_;
};

template <typename Body>
auto withTotalFor(Type argument, Body body) {
  if (argument.physical() == Physical::kInteger) return body.template operator()<IntegerTotal>();
  if (argument.physical() == Physical::kReal) return body.template operator()<RealTotal>();
  return body.template operator()<BigDecimalTotal>();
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
  return withTotalFor(argument, [&]<typename Total>() -> AggregateForm {
    return {.argument_types = {argument},
            .state_types = Total::stateTypes(),
            .result_types = resultTypes<kFinish>(argument),
            .make_accumulator =
                [=](Type result) {
                  return std::make_unique<Totals<Total>>(Signature{kFinish, argument, result});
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
