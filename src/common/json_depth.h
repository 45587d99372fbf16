// The JSON library parses any depth, but copies, compares and writes by recursion. So outside text
// is checked first. Its own callback cannot do that: an array of objects then takes quadratic time.
#pragma once

#include <string_view>

namespace gamay {

inline constexpr int kJsonDepthMax = 1023;

// Whether more than `depth` arrays and objects are open at some point. It need not be valid JSON.
bool nestsDeeperThan(std::string_view json, int depth);

// Returns `json`, or throws a kInvalidArgument Failure.
std::string_view boundedJson(std::string_view json, int depth_max = kJsonDepthMax);

}  // namespace gamay
