#include "common/bits.h"

#include <algorithm>
#include <bit>

#include "common/simd_targets.h"

// These are built for each instruction set because baseline x86-64 cannot count bits.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/bits.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gamay::HWY_NAMESPACE {
namespace {

void pack(std::span<const uint8_t> flags, uint64_t* words) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<uint8_t> tag;
  for (size_t first = 0; first < flags.size(); first += 64) {
    uint64_t word = 0;
    if (first + 64 <= flags.size()) {
      for (size_t bit = 0; bit < 64; bit += hn::Lanes(tag)) {
        word |= hn::BitsFromMask(tag, hn::Ne(hn::LoadU(tag, &flags[first + bit]), hn::Zero(tag)))
                << bit;
      }
    } else {
      for (size_t bit = 0; first + bit < flags.size(); ++bit)
        word |= uint64_t{flags[first + bit]} << bit;
    }
    words[first / 64] = word;
  }
}

void lookUp(const uint64_t* table, std::span<const uint32_t> positions, uint64_t* words) {
  for (size_t first = 0; first < positions.size(); first += 64) {
    uint64_t word = 0;
    HWY_UNROLL(16)
    for (size_t i = first + 64; i-- > first;)
      word = (word * 2) + (testBit(table, positions[i]) ? 1 : 0);
    words[first / 64] = word;
  }
}

size_t count(std::span<const uint64_t> words) {
  size_t total = 0;
  for (const uint64_t word : words) total += __builtin_popcountll(word);
  return total;
}

// Writes positions `kStride` at a time, whether or not that many bits are set, and then steps back.
// With a stride above the usual count, the loop's end is predictable.
template <size_t kStride>
HWY_INLINE void listInStrides(std::span<const uint64_t> words, uint32_t first, uint32_t* out) {
  for (uint64_t word : words) {
    uint32_t* next = out + __builtin_popcountll(word);
    if (kStride > 4 && word == ~uint64_t{0}) {
      for (uint32_t bit = 0; bit < 64; ++bit) out[bit] = first + bit;
    } else {
      do {
        for (size_t i = 0; i < kStride; ++i, word &= word - 1) {
          *out++ = first + __builtin_ctzg(word, 64);
        }
      } while (word != 0);
    }
    out = next;
    first += 64;
  }
}

void list(std::span<const uint64_t> words, uint32_t first, Buffer<uint32_t>& positions) {
  constexpr size_t kLongestStride = 8;
  const size_t total = count(words);
  uint32_t* out = positions.resize(total + kLongestStride);
  if (total * 6 <= words.size()) {
    if (total > 0) listInStrides<1>(words, first, out);
  } else if (total <= words.size() * 3 / 2) {
    listInStrides<3>(words, first, out);
  } else {
    listInStrides<kLongestStride>(words, first, out);
  }
  positions.resize(total);
}

}  // namespace
}  // namespace gamay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gamay {

HWY_EXPORT(count);
HWY_EXPORT(list);
HWY_EXPORT(lookUp);
HWY_EXPORT(pack);

void packFlags(std::span<const uint8_t> flags, uint64_t* words) {
  HWY_DYNAMIC_DISPATCH(pack)(flags, words);
}

void lookUpBits(const uint64_t* table, std::span<const uint32_t> positions, uint64_t* words) {
  HWY_DYNAMIC_DISPATCH(lookUp)(table, positions, words);
}

size_t countBits(std::span<const uint64_t> words) { return HWY_DYNAMIC_DISPATCH(count)(words); }

void listBits(std::span<const uint64_t> words, uint32_t first, Buffer<uint32_t>& positions) {
  HWY_DYNAMIC_DISPATCH(list)(words, first, positions);
}

void keepBitRange(std::span<uint64_t> words, size_t begin, size_t end) {
  end = std::min(end, words.size() * 64);
  if (begin >= end) {
    std::ranges::fill(words, 0);
    return;
  }
  std::ranges::fill(words.first(begin / 64), 0);
  words[begin / 64] &= ~uint64_t{0} << begin % 64;
  words[(end - 1) / 64] &= ~uint64_t{0} >> (63 - (end - 1) % 64);
  std::ranges::fill(words.subspan(wordsForBits(end)), 0);
}

}  // namespace gamay
#endif
