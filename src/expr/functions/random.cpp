// Without a seed, the binder makes one for each row with the variant "mix".
#include "common/checksum.h"
#include "common/hash.h"
#include "expr/functions/family.h"
#include "expr/murmur.h"

namespace gamay {
namespace {

// Pinot's, so that a seed gives the same number there.
double randomOf(int64_t seed) {
  constexpr uint64_t kScramble = 0x5DEECE66D;
  return static_cast<double>(murmur3Finish(seed ^ kScramble) >> 11) * 0x1p-53;
}

int64_t mix(int64_t seed, int64_t part) {
  return static_cast<int64_t>(mixBits(mixBits(seed) + part));
}

}  // namespace

void registerRandomFunctions(FunctionRegistry& registry) {
  registry
      .define("rand([seed])",
              "A number from 0 up to 1: a new one for each row or group, or the one of that seed.",
              {"rand(7) = rand(7) AND rand() < 1", "true"})
      .overload<int64_t>(&randomOf)
      .variant("mix")
      .overload<int64_t, int64_t>(&mix)
      .overload<int64_t, std::string_view>([](int64_t seed, std::string_view part) {
        return mix(seed, static_cast<int64_t>(checksumOf(part)));
      });
}

}  // namespace gamay
