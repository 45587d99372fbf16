#include "common/bits.h"

#include <algorithm>
#include <array>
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
HWY_INLINE uint32_t* listInStrides(std::span<const uint64_t> words, uint32_t first, uint32_t* out) {
  for (uint64_t word : words) {
    uint32_t* next = out + __builtin_popcountll(word);
    do {
      for (size_t i = 0; i < kStride; ++i, word &= word - 1) {
        *out++ = first + __builtin_ctzg(word, 64);
      }
    } while (word != 0);
    out = next;
    first += 64;
  }
  return out;
}

// For mostly full words: a table gives the positions in each byte.
HWY_INLINE void listByBytes(std::span<const uint64_t> words, uint32_t first, uint32_t* out) {
  namespace hn = hwy::HWY_NAMESPACE;
  static constexpr auto kPlaces = [] {
    std::array<std::array<uint8_t, 8>, 256> places{};
    for (uint32_t byte = 0; byte < places.size(); ++byte) {
      for (uint32_t bits = byte, count = 0; bits != 0; bits &= bits - 1) {
        places[byte][count++] = __builtin_ctz(bits);
      }
    }
    return places;
  }();
  constexpr hn::CappedTag<uint32_t, 8> kTag;
  constexpr hn::Rebind<uint8_t, decltype(kTag)> kNarrow;
  auto firsts = hn::Set(kTag, first);
  for (const uint64_t word : words) {
    HWY_UNROLL(8)
    for (size_t shift = 0; shift < 64; shift += 8) {
      const uint8_t byte = word >> shift;
      for (size_t i = 0; i < 8; i += hn::MaxLanes(kTag)) {
        const auto places = hn::PromoteTo(kTag, hn::LoadU(kNarrow, &kPlaces[byte][i]));
        hn::StoreU(hn::Add(firsts, places), kTag, out + i);
      }
      out += __builtin_popcount(byte);
      firsts = hn::Add(firsts, hn::Set(kTag, 8));
    }
  }
}

// A bit for each of up to 64 words that is not zero.
HWY_INLINE uint64_t markUsed(std::span<const uint64_t> words) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr hn::ScalableTag<uint64_t> kTag;
  uint64_t used = 0;
  if (words.size() < 64) {
    for (size_t i = 0; i < words.size(); ++i) used |= uint64_t{words[i] != 0} << i;
    return used;
  }
#pragma clang loop unroll(full)
  for (size_t i = 0; i < 64; i += hn::MaxLanes(kTag)) {
    used |= hn::BitsFromMask(kTag, hn::Eq(hn::LoadU(kTag, &words[i]), hn::Zero(kTag))) << i;
  }
  return ~used;
}

// Each stretch of 64 words is listed in the way that suits its density.
void list(std::span<const uint64_t> words, uint32_t first, Buffer<uint32_t>& positions) {
  constexpr size_t kOverrunMax = 8;
  positions.clear();
  for (size_t done = 0; done < words.size(); done += 64, first += 64 * 64) {
    const auto some = words.subspan(done, std::min<size_t>(64, words.size() - done));
    uint64_t used = markUsed(some);
    if (used == 0) continue;
    const size_t used_count = __builtin_popcountll(used);
    uint32_t* out = positions.extend((used_count * 64) + kOverrunMax);
    if (used_count * 2 <= some.size()) {
      for (; used != 0; used &= used - 1) {
        const size_t place = __builtin_ctzll(used);
        out = listInStrides<2>(some.subspan(place, 1), first + (place * 64), out);
      }
    } else if (const size_t total = count(some); total * 2 <= some.size() * 3) {
      out = listInStrides<4>(some, first, out);
    } else if (total <= some.size() * 3) {
      out = listInStrides<6>(some, first, out);
    } else {
      listByBytes(some, first, out);
      out += total;
    }
    positions.resize(out - positions.data());
  }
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
