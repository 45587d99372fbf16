// Scalar functions, operators among them. Each is defined in a family file under expr/functions/
// as a row body, a summary and an example; the evaluator supplies batching, nulls and dictionaries.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"
#include "common/vector.h"

namespace gamay {

struct TextPattern;

// What is known of a call before any row is seen. Valid only while its kernel is being made.
struct CallSite {
  std::span<const Type> argument_types;
  // For each argument, its value if that is the same in every row, and else nullptr. The values
  // are not null, and outlive the kernel.
  std::span<const Value* const> constants;
  Type result_type;

  // An argument that must be a constant, and that the call may have left out.
  template <typename T>
  T constantOr(size_t position, T fallback) const {
    return position < constants.size() ? constants[position]->as<T>() : fallback;
  }
};

struct KernelInput {
  // Without dictionaries, though an array's elements may have one. That of a constant argument is
  // nullptr.
  std::span<const Vector* const> arguments;
  size_t rows = 0;
  // If given, 1 for each row whose result will be null. Such a row must raise no error.
  const uint8_t* skipped = nullptr;
};

// Computes one call, for one thread.
class ScalarKernel {
 public:
  virtual ~ScalarKernel() = default;
  // Refills `result`, which may borrow the arguments' texts and have nulls of its own. Throws a
  // kSqlRuntime Failure for a value that cannot be computed.
  virtual void compute(const KernelInput& input, Vector& result) = 0;
};

// Throws a Failure if a constant argument is unusable.
using KernelFactory = std::function<std::unique_ptr<ScalarKernel>(const CallSite&)>;

struct FunctionExample {
  std::string_view call;    // An expression in the standard dialect.
  std::string_view result;  // Its value as text.
};

// What the reference page says of a function.
struct FunctionDefinition {
  std::string_view family;
  std::string_view usage;  // "strpos(text, part[, n])"
  std::string_view summary;
  FunctionExample example;
  std::vector<std::string_view> aliases;
  bool has_elementwise_form = false;  // Its name followed by MV maps an array to an array.
};

// Where a call's type comes from, among those with the physical form of the listed result type.
enum class ResultRule : uint8_t { kAsListed, kLikeFirstArgument, kLikeItsElements };

// One overload. A call's arguments and result may have any types of the same physical forms as
// those listed, which is how one comparison serves INT, LONG, TIMESTAMP and DATE. An array of
// kUnknown stands for any array. The result is null where any argument is.
struct ScalarFunction {
  // Lower case, without underscores. A variant that only the binder picks has a suffix:
  // "round:sql".
  std::string_view name;
  std::vector<Type> argument_types;
  Type result_type;
  bool repeats_last_argument = false;  // It may be given once or more.
  bool needs_constants = false;        // All arguments must be parameters, except...
  uint8_t varying_arguments = 0b1;     // ...those whose bits are set here.
  ResultRule result_rule = ResultRule::kAsListed;
  KernelFactory make_kernel;

  // What a scan can use, if it is there.

  // For a predicate: given the non-null values of all arguments but the first, the values of the
  // first that make it true. All other non-null values make it false. The ranges come in any
  // order, and may be empty or overlap.
  std::vector<ValueRange> (*accepted_ranges)(std::span<const Value> constants) = nullptr;
  // For a predicate on a text: given the same, a pattern that each text which passes must fit.
  std::optional<TextPattern> (*text_pattern)(std::span<const Value> constants) = nullptr;
  // The first argument is a JSON text, of which only the value at the path in the second matters.
  bool reads_json_path = false;
  // For arithmetic on DOUBLEs: the overload on LONGs that gives the same number, as long as no
  // argument or result exceeds 2^53 in magnitude.
  const ScalarFunction* integer_form = nullptr;
  // For such an overload: bounds on its result, or nullopt if it might overflow.
  std::optional<IntegerRange> (*result_range)(std::span<const IntegerRange> arguments) = nullptr;

  bool takesArgumentCount(size_t count) const {
    return repeats_last_argument ? count >= argument_types.size() : count == argument_types.size();
  }
  bool needsConstant(size_t position) const {
    return needs_constants && (position >= 8 || ((varying_arguments >> position) & 1) == 0);
  }
  Type argumentType(size_t position) const {
    return argument_types[std::min(position, argument_types.size() - 1)];
  }
};

// The registry. It is built on first use, and safe to read from any thread.

// "DATE_TRUNC" and "dateTrunc" are both "datetrunc".
std::string canonicalFunctionName(std::string_view name);

// The overloads under a canonical name or alias, narrowest types first. Empty if there are none.
std::span<const ScalarFunction* const> findScalarFunctions(std::string_view name);

// The overload with exactly these argument_types, or nullptr.
const ScalarFunction* findScalarFunction(std::string_view name,
                                         std::span<const Type> argument_types);

// Whether a canonical name or alias is defined. The binder writes a few functions in terms of
// others, and those have no overloads.
bool isScalarFunction(std::string_view name);

// In the order of definition.
std::span<const FunctionDefinition> scalarFunctionDefinitions();

// Every canonical name and alias, sorted. Variants are left out.
std::vector<std::string> scalarFunctionNames();

}  // namespace gamay
