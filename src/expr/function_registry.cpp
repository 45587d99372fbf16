#include "expr/function_registry.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "expr/array_kernel.h"
#include "expr/functions/family.h"
#include "expr/lookup/lookup_source.h"

namespace gamay {
namespace {

const FunctionRegistry& registry() {
  // Never destroyed, because plans point into it for as long as any thread runs.
  static const FunctionRegistry* const kRegistry = [] {
    auto* made = new FunctionRegistry();
    // In the order of the reference page.
    registerArithmeticFunctions(*made);
    registerComparisonFunctions(*made);
    registerLogicFunctions(*made);
    registerMathFunctions(*made);
    registerRandomFunctions(*made);
    registerBitFunctions(*made);
    registerDateTimeFunctions(*made);
    registerTimeBucketFunctions(*made);
    registerStringFunctions(*made);
    registerSubstringFunctions(*made);
    registerPatternFunctions(*made);
    registerRegexFunctions(*made);
    registerTextSearchFunctions(*made);
    registerJsonFunctions(*made);
    registerArrayFunctions(*made);
    registerSequenceFunctions(*made);
    registerVectorFunctions(*made);
    registerGeometryFunctions(*made);
    registerEncodingFunctions(*made);
    registerHashFunctions(*made);
    registerUrlFunctions(*made);
    registerIpAddressFunctions(*made);
    registerThetaSketchFunctions(*made);
    registerSketchMakers(*made);
    registerLookupFunctions(*made);
    return made;
  }();
  return *kRegistry;
}

}  // namespace

void FunctionRegistry::addName(std::string_view name) {
  names_.push_back(canonical_names_.emplace_back(canonicalFunctionName(name)));
  overloads_[names_.back()] = overloads_[names_.front()];
}

FunctionRegistry& FunctionRegistry::define(std::string_view usage, std::string_view summary,
                                           FunctionExample example) {
  definitions_.push_back({family_, usage, summary, example});
  names_.clear();
  addName(usage.substr(0, usage.find_first_of("([ ")));
  return *this;
}

FunctionRegistry& FunctionRegistry::alias(std::string_view name) {
  definitions_.back().aliases.push_back(name);
  addName(name);
  return *this;
}

FunctionRegistry& FunctionRegistry::variant(std::string_view suffix) {
  const std::string_view function = names_.front().substr(0, names_.front().find(':'));
  names_.clear();
  addName(fmt::format("{}:{}", function, suffix));
  return *this;
}

FunctionRegistry& FunctionRegistry::overload(std::vector<Type> argument_types, Type result_type,
                                             KernelFactory make_kernel) {
  functions_.push_back({.name = names_.front(),
                        .argument_types = std::move(argument_types),
                        .result_type = result_type,
                        .make_kernel = std::move(make_kernel)});
  for (const std::string_view name : names_) overloads_[name].push_back(&last());
  return *this;
}

FunctionRegistry& FunctionRegistry::elementwise(size_t position) {
  definitions_.back().has_elementwise_form = true;
  const std::vector<std::string_view> scalar_names = std::exchange(names_, {});
  for (const std::string_view name : scalar_names) addName(fmt::format("{}mv", name));
  for (const ScalarFunction* scalar : overloads_[scalar_names.front()]) {
    std::vector<Type> types = scalar->argument_types;
    types[position] = types[position].array();
    overloadsWithConstants(
        types, types.size(), scalar->result_type.array(),
        [scalar, position](const CallSite& site) {
          return makeElementwiseKernel(scalar->make_kernel, site, position);
        },
        static_cast<uint8_t>(1U << position));
  }
  names_ = scalar_names;
  return *this;
}

FunctionRegistry& FunctionRegistry::overloadsWithConstants(const std::vector<Type>& argument_types,
                                                           size_t required, Type result_type,
                                                           const KernelFactory& make_kernel,
                                                           uint8_t varying) {
  for (size_t count = required; count <= argument_types.size(); ++count) {
    overload(std::vector(argument_types.data(), argument_types.data() + count), result_type,
             make_kernel);
    last().needs_constants = true;
    last().varying_arguments = varying;
  }
  return *this;
}

std::string canonicalFunctionName(std::string_view name) {
  std::string canonical;
  for (const char c : name) {
    if (c != '_') canonical += absl::ascii_tolower(static_cast<unsigned char>(c));
  }
  return canonical;
}

std::span<const ScalarFunction* const> findScalarFunctions(std::string_view name) {
  const auto& overloads = registry().overloads();
  const auto found = overloads.find(name);
  if (found == overloads.end()) return {};
  return found->second;
}

const ScalarFunction* findScalarFunction(std::string_view name,
                                         std::span<const Type> argument_types) {
  for (const ScalarFunction* function : findScalarFunctions(name)) {
    if (std::ranges::equal(function->argument_types, argument_types)) return function;
  }
  return nullptr;
}

bool isScalarFunction(std::string_view name) { return registry().overloads().contains(name); }

std::span<const FunctionDefinition> scalarFunctionDefinitions() { return registry().definitions(); }

std::vector<std::string> scalarFunctionNames() {
  std::vector<std::string> names;
  for (const auto& [name, overloads] : registry().overloads()) {
    if (name.find(':') == std::string_view::npos) names.emplace_back(name);
  }
  return names;
}

}  // namespace gamay
