// The plain loops here are vectorised by the compiler, once for each instruction set.
#include "common/word_kernels.h"

#include <bit>

#include "common/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/word_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gamay::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

uint64_t findDiffering(const uint64_t* __restrict words, size_t count, uint64_t model,
                       uint64_t* __restrict copy) {
  uint64_t differing = 0;
  if (copy == nullptr) {
    for (size_t i = 0; i < count; ++i) differing |= words[i] ^ model;
  } else {
    for (size_t i = 0; i < count; ++i) differing |= (copy[i] = words[i]) ^ model;
  }
  return differing;
}

// Counts are small and vary, so the last vector overlaps the one before in place of a scalar tail.
template <typename Number>
HWY_INLINE void widenFrom(const void* bytes, size_t count, uint64_t high_bits, uint64_t* words) {
  const auto* numbers = static_cast<const Number*>(bytes);
  constexpr hn::ScalableTag<uint64_t> kWide;
  constexpr hn::Rebind<Number, decltype(kWide)> kNarrow;
  constexpr size_t kLanes = hn::MaxLanes(kWide);
  if (count < kLanes) {
    for (size_t i = 0; i < count; ++i) words[i] = high_bits | numbers[i];
    return;
  }
  const auto high = hn::Set(kWide, high_bits);
  const auto widen_at = [&](size_t at) HWY_ATTR {
    const auto narrow = hn::LoadU(kNarrow, numbers + at);
    if constexpr (sizeof(Number) == sizeof(uint64_t)) {
      hn::StoreU(hn::Or(high, narrow), kWide, words + at);
    } else {
      hn::StoreU(hn::Or(high, hn::PromoteTo(kWide, narrow)), kWide, words + at);
    }
  };
  for (size_t at = 0; at < count - kLanes; at += kLanes) widen_at(at);
  widen_at(count - kLanes);
}

void widen(const void* numbers, size_t bytes, size_t count, uint64_t high_bits, uint64_t* words) {
  if (bytes == 1) return widenFrom<uint8_t>(numbers, count, high_bits, words);
  if (bytes == 2) return widenFrom<uint16_t>(numbers, count, high_bits, words);
  if (bytes == 4) return widenFrom<uint32_t>(numbers, count, high_bits, words);
  widenFrom<uint64_t>(numbers, count, high_bits, words);
}

// In 32 bits, since only those have a quick multiplication on most instruction sets.
void mixIn(const uint64_t* __restrict words, size_t count, uint32_t* __restrict hashes) {
  for (size_t i = 0; i < count; ++i) {
    uint32_t hash = (hashes[i] ^ static_cast<uint32_t>(words[i])) * 0x9e3779b1;
    hash = ((hash ^ hash >> 15) + static_cast<uint32_t>(words[i] >> 32)) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    hashes[i] = hash ^ hash >> 16;
  }
}

template <typename Code>
HWY_INLINE uint64_t pack(const Code* __restrict codes, size_t count, WordField field,
                         uint64_t* __restrict words) {
  uint64_t bits_used = 0;
  if (field.shift == 0) {
    for (size_t i = 0; i < count; ++i) {
      bits_used |= words[i] = static_cast<uint64_t>(codes[i]) - field.base;
    }
    return bits_used;
  }
  for (size_t i = 0; i < count; ++i) {
    const uint64_t distance = static_cast<uint64_t>(codes[i]) - field.base;
    bits_used |= distance;
    words[i] |= distance << field.shift;
  }
  return bits_used;
}

uint64_t packWide(const int64_t* codes, size_t count, WordField field, uint64_t* words) {
  return pack(codes, count, field, words);
}

uint64_t packNarrow(const uint32_t* codes, size_t count, WordField field, uint64_t* words) {
  return pack(codes, count, field, words);
}

uint64_t uniteMagnitudes(const int64_t* values, size_t count) {
  int64_t bits = 0;
  for (size_t i = 0; i < count; ++i) bits |= values[i] ^ (values[i] >> 63);
  return bits;
}

struct Repeated {
  int64_t value;
  int64_t operator[](size_t /*row*/) const { return value; }
};

// No instruction set divides vectors of integers. For numbers below 2^52 a rounded quotient of
// doubles has the right whole part, and they turn into doubles and back by adding 2^52.
template <WordOperation kOperation>
HWY_INLINE int divideAll(auto a, auto b, size_t count, int64_t* __restrict results) {
  constexpr double kRaise = 0x1p52;
  constexpr auto kRaiseBits = std::bit_cast<int64_t>(kRaise);
  uint64_t bits = 0;
  for (size_t i = 0; i < count; ++i) {
    bits |= a[i] | b[i] | (static_cast<uint64_t>(b[i]) - 1);
    const double dividend = __builtin_bit_cast(double, a[i] | kRaiseBits) - kRaise;
    const double divisor = __builtin_bit_cast(double, b[i] | kRaiseBits) - kRaise;
    double result = __builtin_floor(dividend / divisor);
    if constexpr (kOperation == WordOperation::kRemainder) result = dividend - result * divisor;
    results[i] = __builtin_bit_cast(int64_t, result + kRaise) ^ kRaiseBits;
  }
  return bits >> 52 == 0 ? std::bit_width(bits) : INT32_MAX;
}

template <WordOperation kOperation>
HWY_INLINE int combineAll(auto a, auto b, size_t count, int64_t* __restrict results) {
  if constexpr (kOperation >= WordOperation::kQuotient)
    return divideAll<kOperation>(a, b, count, results);
  uint64_t a_bits = 0;
  uint64_t b_bits = 0;
  for (size_t i = 0; i < count; ++i) {
    a_bits |= a[i] ^ (a[i] >> 63);
    b_bits |= b[i] ^ (b[i] >> 63);
    auto result = static_cast<uint64_t>(a[i]);
    if constexpr (kOperation == WordOperation::kPlus) result += b[i];
    if constexpr (kOperation == WordOperation::kMinus) result -= b[i];
    if constexpr (kOperation == WordOperation::kTimes) result *= b[i];
    results[i] = static_cast<int64_t>(result);
  }
  if (kOperation == WordOperation::kTimes) return std::bit_width(a_bits) + std::bit_width(b_bits);
  return std::bit_width(a_bits | b_bits) + 1;
}

template <WordOperation kOperation>
HWY_INLINE int combineAs(WordOperand a, WordOperand b, size_t count, int64_t* results) {
  if (a.values != nullptr && b.values != nullptr) {
    return combineAll<kOperation>(a.values, b.values, count, results);
  }
  if (a.values != nullptr)
    return combineAll<kOperation>(a.values, Repeated{b.constant}, count, results);
  if (b.values != nullptr)
    return combineAll<kOperation>(Repeated{a.constant}, b.values, count, results);
  return combineAll<kOperation>(Repeated{a.constant}, Repeated{b.constant}, count, results);
}

int combine(WordOperation operation, WordOperand a, WordOperand b, size_t count, int64_t* results) {
  using enum WordOperation;
  if (operation == kPlus) return combineAs<kPlus>(a, b, count, results);
  if (operation == kMinus) return combineAs<kMinus>(a, b, count, results);
  if (operation == kTimes) return combineAs<kTimes>(a, b, count, results);
  if (operation == kQuotient) return combineAs<kQuotient>(a, b, count, results);
  return combineAs<kRemainder>(a, b, count, results);
}

size_t findRunEnds(const uint32_t* numbers, size_t count, size_t length_min, uint32_t* ends) {
  constexpr size_t kShortRunsForgiven = 8;
  constexpr hn::ScalableTag<uint32_t> kTag;
  constexpr size_t kLanes = hn::MaxLanes(kTag);
  size_t found = 0;
  size_t at = 1;
  for (; at + kLanes <= count; at += kLanes) {
    const auto changes = hn::Ne(hn::LoadU(kTag, numbers + at - 1), hn::LoadU(kTag, numbers + at));
    if (hn::AllFalse(kTag, changes)) continue;
    found += hn::CompressStore(hn::Iota(kTag, at), changes, kTag, ends + found);
    if (found * length_min > at + kShortRunsForgiven * length_min) return 0;
  }
  for (; at <= count; ++at) {
    if (at == count || numbers[at] != numbers[at - 1]) ends[found++] = static_cast<uint32_t>(at);
  }
  return found;
}

// Each value is raised by 2^63 to be unsigned. The upper halves are summed without loss, and the
// sum of the lower ones is what they leave of the sum modulo 2^64.
__int128 sumExactly(const int64_t* values, size_t count) {
  constexpr uint64_t kRaise = uint64_t{1} << 63;
  uint64_t wrapped = 0;
  uint64_t uppers = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t raised = static_cast<uint64_t>(values[i]) ^ kRaise;
    wrapped += raised;
    uppers += raised >> 32;
  }
  const uint64_t lowers = wrapped - (uppers << 32);
  return (__int128{uppers} << 32) + lowers - __int128{kRaise} * count;
}

}  // namespace
}  // namespace gamay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gamay {

HWY_EXPORT(findDiffering);
HWY_EXPORT(widen);
HWY_EXPORT(mixIn);
HWY_EXPORT(packWide);
HWY_EXPORT(packNarrow);
HWY_EXPORT(uniteMagnitudes);
HWY_EXPORT(combine);
HWY_EXPORT(findRunEnds);
HWY_EXPORT(sumExactly);

uint64_t differingBits(std::span<const uint64_t> words, uint64_t model, uint64_t* copy) {
  return HWY_DYNAMIC_DISPATCH(findDiffering)(words.data(), words.size(), model, copy);
}

void widenWords(const void* numbers, size_t number_bytes, size_t count, uint64_t high_bits,
                uint64_t* words) {
  HWY_DYNAMIC_DISPATCH(widen)(numbers, number_bytes, count, high_bits, words);
}

void addToHashes(std::span<const uint64_t> words, uint32_t* hashes) {
  HWY_DYNAMIC_DISPATCH(mixIn)(words.data(), words.size(), hashes);
}

uint64_t packField(std::span<const int64_t> codes, WordField field, uint64_t* words) {
  return HWY_DYNAMIC_DISPATCH(packWide)(codes.data(), codes.size(), field, words);
}

uint64_t packField(std::span<const uint32_t> codes, WordField field, uint64_t* words) {
  return HWY_DYNAMIC_DISPATCH(packNarrow)(codes.data(), codes.size(), field, words);
}

uint64_t magnitudeBits(std::span<const int64_t> values) {
  return HWY_DYNAMIC_DISPATCH(uniteMagnitudes)(values.data(), values.size());
}

int combineWords(WordOperation operation, WordOperand a, WordOperand b, size_t count,
                 int64_t* results) {
  return HWY_DYNAMIC_DISPATCH(combine)(operation, a, b, count, results);
}

size_t findLongRuns(std::span<const uint32_t> numbers, size_t length_min, uint32_t* ends) {
  return HWY_DYNAMIC_DISPATCH(findRunEnds)(numbers.data(), numbers.size(), length_min, ends);
}

__int128 sumOfIntegers(std::span<const int64_t> values) {
  return HWY_DYNAMIC_DISPATCH(sumExactly)(values.data(), values.size());
}

}  // namespace gamay
#endif
