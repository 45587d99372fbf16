// Arrays of numbers in order.
#include <cmath>
#include <utility>

#include "expr/functions/family.h"

namespace gamay {
namespace {

using namespace family;

// Given how many steps lead from the start to the end.
size_t elementCount(double steps) {
  constexpr size_t kElementsMax = 1'000'000;
  if (!std::isfinite(steps))
    failValue("a generated array needs finite ends, and a step that is not 0");
  if (steps >= kElementsMax) {
    failValue("a generated array can have at most {} elements, not {}", kElementsMax,
              std::floor(steps) + 1);
  }
  return steps < 0 ? 0 : static_cast<size_t>(steps) + 1;
}

template <typename Integer>
void generateIntegers(Vector& out, int64_t start, int64_t end, int64_t step) {
  if (!std::in_range<Integer>(start) || !std::in_range<Integer>(end)) {
    failValue("an INT array cannot run from {} to {}; use generateLongArray", start, end);
  }
  if (step == 0) failValue("a generated array needs a step that is not 0");
  if (step > 0 ? end < start : end > start) return;
  const __int128 steps = (__int128{end} - start) / step;
  const size_t count = elementCount(static_cast<double>(steps));
  for (size_t i = 0; i < count; ++i) out.push(static_cast<int64_t>(start + (__int128{step} * i)));
}

// It adds the step again and again, and so rounds as Pinot does.
template <typename Real>
void generateReals(Vector& out, double start, double end, double step) {
  auto value = static_cast<Real>(start);
  const auto increase = static_cast<Real>(step);
  for (size_t left = elementCount((static_cast<Real>(end) - value) / increase); left > 0; --left) {
    out.push(canonicalReal(value));
    value += increase;
  }
}

template <typename T>
void addGenerator(FunctionRegistry& registry, Type element, void (*generate)(Vector&, T, T, T)) {
  constexpr Type kNumber = SqlValue<T>::kType;
  registry.overload({kNumber, kNumber, kNumber}, element.array(), arraysBy<T, T, T>(generate));
}

void intersect(Vector& out, Elements<int64_t> a, Elements<int64_t> b) {
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    const auto order = a[i] <=> b[j];
    if (order == 0) out.push(a[i]);
    i += order <= 0 ? 1 : 0;
    j += order >= 0 ? 1 : 0;
  }
}

}  // namespace

void registerSequenceFunctions(FunctionRegistry& registry) {
  addGenerator(registry.define("generateIntArray(start, end, step)",
                               "From `start` by `step`, as far as `end`: at most 1,000,000 INTs.",
                               {"generateIntArray(1, 7, 3)", "[1, 4, 7]"}),
               kInt, generateIntegers<int32_t>);
  addGenerator(registry.define("generateLongArray(start, end, step)", "The same, of LONGs.",
                               {"generateLongArray(3, 0, -2)", "[3, 1]"}),
               kLong, generateIntegers<int64_t>);
  addGenerator(registry.define("generateFloatArray(start, end, step)", "The same, of FLOATs.",
                               {"generateFloatArray(0, 1, 0.5)", "[0.0, 0.5, 1.0]"}),
               TypeId::kFloat, generateReals<float>);
  addGenerator(registry.define("generateDoubleArray(start, end, step)", "The same, of DOUBLEs.",
                               {"generateDoubleArray(1, 2, 0.75)", "[1.0, 1.75]"}),
               kDouble, generateReals<double>);
  registry
      .define("intersectIndices(a, b)", "The integers that two ascending arrays have in common.",
              {"intersectIndices(ARRAY[1, 3, 5], ARRAY[2, 3, 5])", "[3, 5]"})
      .overload({kLong.array(), kLong.array()}, kLong.array(),
                arraysBy<Elements<int64_t>, Elements<int64_t>>(&intersect))
      .last()
      .result_rule = ResultRule::kLikeFirstArgument;
  registry.define("mapValue(keys, key, values)",
                  "The element of `values` at the place where `keys` first has `key`; or null.",
                  {"mapValue(ARRAY['a', 'b'], 'b', ARRAY[7, 8])", "8"});
}

}  // namespace gamay
