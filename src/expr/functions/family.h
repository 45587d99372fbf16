// What the files of function families have in common.
#pragma once

#include <memory>
#include <string_view>

#include "common/status.h"
#include "common/value_text.h"
#include "expr/array_kernel.h"
#include "expr/function_registry.h"

namespace gamay::family {

using Kernel = std::unique_ptr<ScalarKernel>;
using Text = std::string_view;

inline constexpr Type kBoolean = TypeId::kBoolean;
inline constexpr Type kInt = TypeId::kInt;
inline constexpr Type kLong = TypeId::kLong;
inline constexpr Type kDouble = TypeId::kDouble;
inline constexpr Type kText = TypeId::kString;
inline constexpr Type kBytes = TypeId::kBytes;
// As an argument's type, it takes a number of milliseconds, a DATE or a text too.
inline constexpr Type kTime = TypeId::kTimestamp;

template <typename... Args>
[[noreturn]] void failValue(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorCode::kSqlRuntime, format, std::forward<Args>(args)...);
}

// What was made of a constant argument. Its error becomes the query's.
template <typename T>
T prepared(Result<T> result) {
  if (!result.ok()) failValue("{}", result.status().message());
  return *std::move(result);
}

// A factory for a body that needs no preparing, for an overload that lists its own types.
template <typename... Args, typename Body>
KernelFactory rowsBy(Body body) {
  return
      [body = std::move(body)](const CallSite& site) { return makeRowKernel<Args...>(site, body); };
}
template <typename... Args, typename Body>
KernelFactory arraysBy(Body body) {
  return [body = std::move(body)](const CallSite& site) {
    return makeArrayKernel<Args...>(site, body);
  };
}

}  // namespace gamay::family

namespace gamay {

// The families that expr/function_registry.h does not list.
void registerJsonFunctions(FunctionRegistry& registry);
void registerTextSearchFunctions(FunctionRegistry& registry);
void registerThetaSketchFunctions(FunctionRegistry& registry);

// Each of these adds to the family that was started last.
void registerJsonExtractionFunctions(FunctionRegistry& registry);
void registerNgramFunctions(FunctionRegistry& registry);
void registerRandomFunctions(FunctionRegistry& registry);
void registerSequenceFunctions(FunctionRegistry& registry);
void registerSketchMakers(FunctionRegistry& registry);

}  // namespace gamay
