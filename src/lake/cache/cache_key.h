// Names something that never changes: a part of one version of a file.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include "common/hash.h"
#include "expr/murmur.h"

namespace gamay {

// A wrong hit would be a wrong answer, so it has 128 bits.
struct CacheKey {
  enum class Part : uint8_t { kOutline, kColumn, kLiveRows, kDeletes, kMetadata, kPage };

  uint64_t high = 0;
  uint64_t low = 0;

  static CacheKey of(std::string_view description, uint64_t seed) {
    const Hash128 hash = murmur3Of128Bits(description, seed);
    return {hash.first, hash.second};
  }
  CacheKey with(uint64_t number) const {
    return {mixBits(high + number), mixBits(low ^ murmur3Finish(number + 1))};
  }
  CacheKey with(Part part) const { return with(static_cast<uint64_t>(part)); }

  friend auto operator<=>(const CacheKey&, const CacheKey&) = default;

  struct Hash {
    size_t operator()(const CacheKey& key) const { return key.low; }
  };
};

}  // namespace gamay
