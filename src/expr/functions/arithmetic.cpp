// + - * / % and negation. Exact types fail on overflow and on division by zero; FLOAT and DOUBLE
// follow IEEE 754.
#include <array>
#include <bit>
#include <cmath>
#include <functional>

#include "common/status.h"
#include "common/word_kernels.h"
#include "expr/function_registry.h"

namespace gamay {
namespace {

[[noreturn]] void failOverflow(Type type, int64_t a, char symbol, int64_t b) {
  if (type.id == TypeId::kDecimal) {
    fail(ErrorCode::kSqlRuntime,
         "the result of {} needs more than a DECIMAL's {} digits; cast an operand to BIG_DECIMAL "
         "or DOUBLE",
         symbol, Unscaled::kDigitsMax);
  }
  fail(ErrorCode::kSqlRuntime, "{} {} {} overflows {}; cast an operand to {} or DOUBLE", a, symbol,
       b, type.name(), type.id == TypeId::kInt ? "LONG" : "BIG_DECIMAL");
}

void checkDivisor(int64_t divisor) {
  if (divisor == 0) {
    fail(ErrorCode::kSqlRuntime, "division by zero; divide by NULLIF(divisor, 0) to get a null");
  }
}

struct Plus : std::plus<> {
  static constexpr char kSymbol = '+';
  static constexpr auto kOnWords = WordOperation::kPlus;
  static bool overflows(auto a, auto b, auto* out) { return __builtin_add_overflow(a, b, out); }
};

struct Minus : std::minus<> {
  static constexpr char kSymbol = '-';
  static constexpr auto kOnWords = WordOperation::kMinus;
  static bool overflows(auto a, auto b, auto* out) { return __builtin_sub_overflow(a, b, out); }
};

struct Times : std::multiplies<> {
  static constexpr char kSymbol = '*';
  static constexpr auto kOnWords = WordOperation::kTimes;
  static bool overflows(auto a, auto b, auto* out) { return __builtin_mul_overflow(a, b, out); }
};

template <typename Operation, typename Integer>
Integer exactly(Integer a, Integer b) {
  Integer result = 0;
  if (Operation::overflows(a, b, &result)) [[unlikely]] {
    failOverflow(SqlValue<Integer>::kType, a, Operation::kSymbol, b);
  }
  return result;
}

template <typename Operation>
Unscaled exactly(Unscaled a, Unscaled b) {
  int64_t result = 0;
  if (Operation::overflows(a.value, b.value, &result) || result > Unscaled::kMax ||
      result < -Unscaled::kMax) [[unlikely]] {
    failOverflow(TypeId::kDecimal, a.value, Operation::kSymbol, b.value);
  }
  return {result};
}

// Each of + - * takes its extremes where both operands do.
template <typename Operation>
std::optional<IntegerRange> resultRange(std::span<const IntegerRange> arguments) {
  IntegerRange range{.min = INT64_MAX, .max = INT64_MIN};
  for (const int64_t a : {arguments[0].min, arguments[0].max}) {
    for (const int64_t b : {arguments[1].min, arguments[1].max}) {
      int64_t corner = 0;
      if (Operation::overflows(a, b, &corner)) return std::nullopt;
      range = {.min = std::min(range.min, corner), .max = std::max(range.max, corner)};
    }
  }
  return range;
}

// Computes a batch with SIMD, unchecked. Only if its operands were such that a result may be wrong
// or past 2^safe_bits is it computed again, row by row.
class UncheckedFirstKernel final : public ScalarKernel {
 public:
  UncheckedFirstKernel(const CallSite& site, WordOperation operation, int safe_bits,
                       std::unique_ptr<ScalarKernel> checked)
      : operation_(operation), safe_bits_(safe_bits), checked_(std::move(checked)) {
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (site.constants[i] != nullptr) operands_[i].constant = site.constants[i]->as<int64_t>();
    }
  }

  void compute(const KernelInput& input, Vector& result) override {
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (input.arguments[i] != nullptr)
        operands_[i].values = input.arguments[i]->values<int64_t>();
    }
    const int bits = combineWords(operation_, operands_[0], operands_[1], input.rows,
                                  result.resetFlat<int64_t>(input.rows));
    if (bits > safe_bits_) checked_->compute(input, result);
  }

 private:
  const WordOperation operation_;
  const int safe_bits_;
  const std::unique_ptr<ScalarKernel> checked_;
  std::array<WordOperand, 2> operands_;
};

// `checked` is the row body that defines it.
template <typename Number, typename Checked>
void addExactOverload(FunctionRegistry& registry, WordOperation operation, Checked checked) {
  const Type type = SqlValue<Number>::kType;
  uint64_t value_max = Unscaled::kMax;
  if constexpr (std::is_integral_v<Number>) value_max = std::numeric_limits<Number>::max();
  registry.overload({type, type}, type, [=](const CallSite& site) {
    return std::make_unique<UncheckedFirstKernel>(site, operation, std::bit_width(value_max) - 1,
                                                  makeRowKernel<Number, Number>(site, checked));
  });
}

template <typename Operation>
void addOverloads(FunctionRegistry& registry) {
  const auto exact = [](auto a, auto b) { return exactly<Operation>(a, b); };
  addExactOverload<int32_t>(registry, Operation::kOnWords, exact);
  addExactOverload<int64_t>(registry, Operation::kOnWords, exact);
  ScalarFunction& on_longs = registry.last();
  on_longs.result_range = resultRange<Operation>;
  addExactOverload<Unscaled>(registry, Operation::kOnWords, exact);
  registry.overload<BigDecimal, BigDecimal>(Operation())
      .template overload<float, float>(Operation())
      .template overload<double, double>(Operation());
  registry.last().integer_form = &on_longs;
}

void addNegation(FunctionRegistry& registry) {
  const auto exact = []<typename T>(T value) { return exactly<Minus>(T{0}, value); };
  registry.define("negate(x)", "Changes a number's sign, as -x does.", {"negate(3)", "-3"})
      .overload<int32_t>(exact);
  ScalarFunction& on_longs = registry.overload<int64_t>(exact).last();
  on_longs.result_range = [](std::span<const IntegerRange> arguments) {
    return resultRange<Minus>(std::array{IntegerRange(), arguments[0]});
  };
  registry.overload<Unscaled>(exact)
      .overload<BigDecimal>(std::negate<>())
      .overload<float>(std::negate<>())
      .overload<double>(std::negate<>());
  registry.last().integer_form = &on_longs;
}

void addDivision(FunctionRegistry& registry) {
  const auto quotient = []<typename Integer>(Integer a, Integer b) -> Integer {
    checkDivisor(b);
    if (b == -1 && a == std::numeric_limits<Integer>::min()) {
      failOverflow(SqlValue<Integer>::kType, a, '/', b);
    }
    return a / b;
  };
  registry
      .define("divide(a, b)", "Divides, as a / b does. Integers divide towards zero.",
              {"divide(7, 2)", "3"})
      .alias("div");
  addExactOverload<int32_t>(registry, WordOperation::kQuotient, quotient);
  addExactOverload<int64_t>(registry, WordOperation::kQuotient, quotient);
  registry
      .overload<BigDecimal, BigDecimal>(
          [](const BigDecimal& a, const BigDecimal& b) { return a.divide(b); })
      .overload<float, float>(std::divides<>())
      .overload<double, double>(std::divides<>());

  const auto remainder = []<typename Integer>(Integer a, Integer b) -> Integer {
    checkDivisor(b);
    return b == -1 ? 0 : a % b;  // The processor traps on the lowest integer % -1.
  };
  const auto real_remainder = [](auto a, auto b) { return std::fmod(a, b); };
  registry.define("mod(a, b)", "The remainder a % b, which has the sign of a.",
                  {"mod(-7, 3)", "-1"});
  addExactOverload<int32_t>(registry, WordOperation::kRemainder, remainder);
  addExactOverload<int64_t>(registry, WordOperation::kRemainder, remainder);
  registry
      .overload<Unscaled, Unscaled>(
          [=](Unscaled a, Unscaled b) { return Unscaled{remainder(a.value, b.value)}; })
      .overload<BigDecimal, BigDecimal>(std::modulus<>())
      .overload<float, float>(real_remainder)
      .overload<double, double>(real_remainder);
}

}  // namespace

void registerArithmeticFunctions(FunctionRegistry& registry) {
  registry.startFamily("Operators");
  addOverloads<Plus>(
      registry.define("plus(a, b)", "Adds, as a + b does.", {"plus(2, 3)", "5"}).alias("add"));
  addOverloads<Minus>(
      registry.define("minus(a, b)", "Subtracts, as a - b does.", {"minus(2, 3)", "-1"})
          .alias("sub"));
  addOverloads<Times>(
      registry.define("times(a, b)", "Multiplies, as a * b does.", {"times(2, 1.5)", "3.0"})
          .alias("mult"));
  addNegation(registry);
  addDivision(registry);
}

}  // namespace gamay
