#include "common/bit_packing.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "common/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/bit_packing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gamay::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Lane>
struct Layout {
  static constexpr uint32_t kBits = sizeof(Lane) * 8;  // Also the values that a lane holds.
  static constexpr uint32_t kLanes = kLineBytes / sizeof(Lane);

  static Lane lowBits(uint32_t width) {
    if constexpr (kBits < 64) return static_cast<Lane>((uint64_t{1} << width) - 1);
    return width == kBits ? ~Lane{0} : static_cast<Lane>((uint64_t{1} << width) - 1);
  }
  static const Lane* start(const PackedBlocks& blocks, size_t block) {
    return reinterpret_cast<const Lane*>(blocks.lines + blocks.first_lines[block] * kLineBytes);
  }
};

template <typename Body>
HWY_INLINE void withLaneType(uint32_t lane_bytes, Body body) {
  if (lane_bytes == 1) return body(uint8_t{});
  if (lane_bytes == 2) return body(uint16_t{});
  if (lane_bytes == 4) return body(uint32_t{});
  return body(uint64_t{});
}

// Far enough to hide a read of memory, at the speed of these kernels.
constexpr size_t kPrefetchedBytes = 2048;

// A part of a block to decode.
struct Stretch {
  size_t block = 0;
  uint32_t begin = 0;
  uint32_t end = kBlockRows;
  bool reads_on = false;  // The lines after it will be wanted too.
};

// Calls visit(position, distances) for each vector of the stretch, and some around it, in order.
template <typename Tag, typename Visit>
HWY_INLINE void forEachVector(Tag tag, const PackedBlocks& blocks, Stretch stretch, Visit visit) {
  using L = Layout<hn::TFromD<Tag>>;
  const uint32_t width = blocks.width(stretch.block);
  const auto* start = L::start(blocks, stretch.block);
  const auto mask = hn::Set(tag, L::lowBits(width));
  const size_t ahead = stretch.reads_on ? kPrefetchedBytes : 0;
  for (uint32_t round = stretch.begin / L::kLanes; round * L::kLanes < stretch.end; ++round) {
    const auto* line = start + round * width / L::kBits * L::kLanes;
    __builtin_prefetch(reinterpret_cast<const char*>(line) + ahead);
    __builtin_prefetch(reinterpret_cast<const char*>(line) + ahead + (kLineBytes / 2));
    const uint32_t shift = round * width % L::kBits;
    const bool straddles = shift + width > L::kBits;
    HWY_UNROLL(4)
    for (uint32_t lane = 0; lane < L::kLanes; lane += hn::MaxLanes(tag)) {
      auto bits = hn::ShiftRightSame(hn::LoadU(tag, line + lane), static_cast<int>(shift));
      if (straddles) {
        const auto rest = hn::LoadU(tag, line + L::kLanes + lane);
        bits = hn::Or(bits, hn::ShiftLeftSame(rest, static_cast<int>(L::kBits - shift)));
      }
      visit(round * L::kLanes + lane, hn::And(bits, mask));
    }
  }
}

// A stretch, decoded no wider than its lanes.
template <typename Lane, typename Out>
class Decoded {
 public:
  HWY_INLINE Decoded(const PackedBlocks& blocks, Stretch stretch)
      : base_(static_cast<Unsigned>(blocks.bases[stretch.block])) {
    const hn::ScalableTag<Lane> tag;
    forEachVector(tag, blocks, stretch, [&](uint32_t position, auto vector) HWY_ATTR {
      hn::Store(vector, tag, &distances_[position]);
    });
  }

  HWY_INLINE Out operator[](size_t place) const {
    return static_cast<Out>(base_ + static_cast<Unsigned>(distances_[place]));
  }
  HWY_INLINE void copy(size_t first, size_t count, Out* HWY_RESTRICT values) const {
    for (size_t i = 0; i < count; ++i) values[i] = (*this)[first + i];
  }

 private:
  using Unsigned = std::make_unsigned_t<Out>;

  HWY_ALIGN std::array<Lane, kBlockRows> distances_;
  const Unsigned base_;
};

template <typename Out>
HWY_INLINE void unpackAs(const PackedBlocks& blocks, size_t block, Out* HWY_RESTRICT values) {
  withLaneType(blocks.lane_bytes, [&]<typename Lane>(Lane) HWY_ATTR {
    Decoded<Lane, Out>(blocks, {.block = block, .reads_on = true}).copy(0, kBlockRows, values);
  });
}

// Finds and fetches many values before it reads any, so that their cache misses overlap.
template <typename Lane, typename Out>
HWY_INLINE void gather(const PackedBlocks blocks, std::span<const uint32_t> positions,
                       Out* HWY_RESTRICT values) {
  using L = Layout<Lane>;
  struct Place {
    const Lane* first;
    uint16_t to_last;
    uint8_t shift;
    uint8_t width;
  };
  std::array<Place, 128> places;
  for (size_t done = 0; done < positions.size(); done += places.size()) {
    const size_t count = std::min(places.size(), positions.size() - done);
    for (size_t i = 0; i < count; ++i) {
      const size_t block = positions[done + i] / kBlockRows;
      const uint32_t position = positions[done + i] % kBlockRows;
      const uint32_t width = blocks.width(block);
      const uint32_t bit = position / L::kLanes * width;
      const uint32_t shift = bit % L::kBits;
      const Lane* first =
          L::start(blocks, block) + bit / L::kBits * L::kLanes + position % L::kLanes;
      const uint16_t to_last = shift + width > L::kBits ? L::kLanes : 0;
      __builtin_prefetch(first);
      __builtin_prefetch(first + to_last);
      places[i] = {first, to_last, static_cast<uint8_t>(shift), static_cast<uint8_t>(width)};
    }
    for (size_t i = 0; i < count; ++i) {
      const auto [first, to_last, shift, width] = places[i];
      const uint64_t rest = uint64_t{first[to_last]} << 1 << (L::kBits - 1 - shift);
      const auto base = static_cast<uint64_t>(blocks.bases[positions[done + i] / kBlockRows]);
      values[done + i] =
          static_cast<Out>(base + ((uint64_t{*first} >> shift | rest) & L::lowBits(width)));
    }
  }
}

// Decodes each block that has a position, and picks from that.
template <typename Lane, typename Out>
HWY_INLINE void pick(const PackedBlocks blocks, std::span<const uint32_t> positions,
                     Out* HWY_RESTRICT values) {
  const bool is_long = positions.back() - positions.front() >= kBlockRows - 1;
  while (!positions.empty()) {
    const uint32_t first = positions.front();
    const uint32_t last = std::min<uint32_t>(positions.back(), first | (kBlockRows - 1));
    const Decoded<Lane, Out> decoded(blocks, {first / kBlockRows, uint32_t(first % kBlockRows),
                                              uint32_t(last % kBlockRows + 1), is_long});
    size_t count = last - first + 1;
    if (count <= positions.size() && positions[count - 1] == last) {
      decoded.copy(first % kBlockRows, count, values);
    } else if (last == positions.back()) {
      count = positions.size();
#pragma clang loop unroll_count(4) vectorize(disable)
      for (size_t i = 0; i < count; ++i) values[i] = decoded[positions[i] % kBlockRows];
    } else {
#pragma clang loop unroll_count(4)
      for (count = 0; positions[count] <= last; ++count) {
        values[count] = decoded[positions[count] % kBlockRows];
      }
    }
    positions = positions.subspan(count);
    values += count;
  }
}

template <typename Out>
HWY_INLINE void readAs(const PackedBlocks& blocks, std::span<const uint32_t> positions,
                       Out* HWY_RESTRICT values) {
  withLaneType(blocks.lane_bytes, [&]<typename Lane>(Lane) HWY_ATTR {
    // Fetching one value costs about as much as decoding this many.
    constexpr size_t kDecodedPerGathered = kBlockRows / (2 + (5 * sizeof(Lane) / 2));
    const size_t decoded = positions.back() - positions.front() + (kBlockRows / 4);
    if (positions.size() * kDecodedPerGathered < decoded) {
      gather<Lane>(blocks, positions, values);
    } else {
      pick<Lane>(blocks, positions, values);
    }
  });
}

void unpackWide(const PackedBlocks& blocks, size_t block, int64_t* values) {
  unpackAs(blocks, block, values);
}

void unpackNarrow(const PackedBlocks& blocks, size_t block, uint32_t* values) {
  unpackAs(blocks, block, values);
}

void readWide(const PackedBlocks& blocks, std::span<const uint32_t> positions, int64_t* values) {
  readAs(blocks, positions, values);
}

void readNarrow(const PackedBlocks& blocks, std::span<const uint32_t> positions, uint32_t* values) {
  readAs(blocks, positions, values);
}

// Sets a bit for each distance from `low` to `length` above it, in the stretch and some way around.
template <typename Lane>
HWY_INLINE void markStretch(const PackedBlocks& blocks, Stretch stretch, Lane low, Lane length,
                            uint64_t* HWY_RESTRICT bits) {
  const hn::ScalableTag<Lane> tag;
  constexpr size_t kVectorLanes = hn::MaxLanes(hn::ScalableTag<Lane>());
  const auto starts = hn::Set(tag, low);
  const auto lengths = hn::Set(tag, length);
  forEachVector(tag, blocks, stretch, [&](uint32_t position, auto vector) HWY_ATTR {
    // A value below the range wraps around to above it, so one comparison tests both ends.
    const auto offsets = hn::Sub(vector, starts);
    const uint64_t hits = hn::BitsFromMask(tag, hn::Eq(hn::Min(offsets, lengths), offsets));
    if constexpr (kVectorLanes < 8) {
      bits[position / 64] |= hits << position % 64;
    } else {
      std::memcpy(reinterpret_cast<uint8_t*>(bits) + position / 8, &hits, kVectorLanes / 8);
    }
  });
}

// The same for a whole block of narrow lanes, as most filters read. With the width known, every
// shift and mask is a constant, and half of the instructions go.
template <typename Lane, uint32_t kWidth>
void markWholeBlock(const Lane* start, Lane low, Lane length, uint64_t* HWY_RESTRICT bits) {
  using L = Layout<Lane>;
  constexpr hn::ScalableTag<Lane> kTag;
  constexpr hn::RebindToSigned<decltype(kTag)> kSigned;
  constexpr hn::Repartition<uint16_t, decltype(kTag)> kPairs;  // Bytes have no shifts of their own.
  constexpr hn::Repartition<int8_t, decltype(kTag)> kBytes;
  constexpr Lane kSign = Lane{1} << (L::kBits - 1);
  const auto to_signed_offset = hn::Set(kTag, static_cast<Lane>(kSign - low));
  const auto last = hn::BitCast(kSigned, hn::Set(kTag, static_cast<Lane>(length ^ kSign)));
  const auto misses_at = [&](uint32_t position) HWY_ATTR __attribute__((always_inline)) {
    const uint32_t bit = position / L::kLanes * kWidth;
    const int shift = bit % L::kBits;
    const Lane* lanes = start + (bit / L::kBits * L::kLanes) + (position % L::kLanes);
    const auto load = [&](const Lane* from)
                          HWY_ATTR { return hn::BitCast(kPairs, hn::LoadU(kTag, from)); };
    const Lane own_bits = L::lowBits(std::min(kWidth, L::kBits - shift));
    auto values =
        hn::And(hn::BitCast(kTag, hn::ShiftRightSame(load(lanes), shift)), hn::Set(kTag, own_bits));
    if (shift + kWidth > L::kBits) {
      const auto rest = hn::ShiftLeftSame(load(lanes + L::kLanes), L::kBits - shift);
      values =
          hn::OrAnd(values, hn::BitCast(kTag, rest), hn::Set(kTag, L::lowBits(kWidth) ^ own_bits));
    }
    return hn::Gt(hn::BitCast(kSigned, hn::Add(values, to_signed_offset)), last);
  };
#pragma clang loop unroll(full)
  for (uint32_t word = 0; word < kBlockMaskWords; ++word) {
    for (size_t line = word * 2 * kWidth / kBlockMaskWords;
         line < (word + 1) * 2 * kWidth / kBlockMaskWords; ++line) {
      __builtin_prefetch(reinterpret_cast<const char*>(start) + kPrefetchedBytes + (line * 64));
    }
    uint64_t misses = 0;
#pragma clang loop unroll(full)
    for (uint32_t bit = 0; bit < 64; bit += hn::MaxLanes(kBytes)) {
      const auto first = misses_at((word * 64) + bit);
      if constexpr (sizeof(Lane) == 1) {
        misses |= hn::BitsFromMask(kSigned, first) << bit;
      } else {
        const auto second = misses_at((word * 64) + bit + hn::MaxLanes(kTag));
        misses |=
            hn::BitsFromMask(kBytes, hn::OrderedDemote2MasksTo(kBytes, kSigned, first, second))
            << bit;
      }
    }
    bits[word] |= ~misses;
  }
}

template <typename Lane, uint32_t... kWidths>
constexpr auto wholeBlockMarkers(std::integer_sequence<uint32_t, kWidths...> /*from_zero*/) {
  return std::array{&markWholeBlock<Lane, kWidths + 1>...};
}

// Sets the bits of the values that are in `range`, which is a part of their block's.
template <typename Lane>
HWY_INLINE void addMatches(const PackedBlocks& blocks, Stretch stretch, IntegerRange range,
                           uint64_t* HWY_RESTRICT matches) {
  const auto low = static_cast<Lane>(static_cast<uint64_t>(range.min) -
                                     static_cast<uint64_t>(blocks.bases[stretch.block]));
  const auto length =
      static_cast<Lane>(static_cast<uint64_t>(range.max) - static_cast<uint64_t>(range.min));
  if constexpr (sizeof(Lane) <= 2 && HWY_TARGET != HWY_SCALAR) {
    static constexpr auto kMarkers =
        wholeBlockMarkers<Lane>(std::make_integer_sequence<uint32_t, Layout<Lane>::kBits>());
    if (stretch.reads_on) {
      const Lane* start = Layout<Lane>::start(blocks, stretch.block);
      return kMarkers[blocks.width(stretch.block) - 1](start, low, length, matches);
    }
  }
  std::array<uint64_t, kBlockMaskWords> hits{};
  markStretch(blocks, stretch, low, length, hits.data());
  for (size_t i = 0; i < kBlockMaskWords; ++i) matches[i] |= hits[i];
}

template <typename Lane>
HWY_INLINE bool keepInBlock(const PackedBlocks& blocks, Stretch stretch,
                            std::span<const IntegerRange> ranges, uint64_t* HWY_RESTRICT mask) {
  const IntegerRange bounds{blocks.bases[stretch.block], blocks.maxima[stretch.block]};
  std::array<uint64_t, kBlockMaskWords> matches{};
  bool is_read = false;
  for (const IntegerRange range : ranges) {
    const IntegerRange shared{std::max(range.min, bounds.min), std::min(range.max, bounds.max)};
    if (shared.min > shared.max) continue;
    if (shared.min == bounds.min && shared.max == bounds.max) return false;
    addMatches<Lane>(blocks, stretch, shared, matches.data());
    is_read = true;
  }
  for (size_t i = 0; i < kBlockMaskWords; ++i) mask[i] &= matches[i];
  return is_read;
}

size_t keepInRanges(const PackedBlocks& blocks, size_t first_block,
                    std::span<const IntegerRange> ranges, std::span<uint64_t> mask) {
  constexpr size_t kLongMaskWords = 4 * kBlockMaskWords;
  size_t blocks_read = 0;
  withLaneType(blocks.lane_bytes, [&]<typename Lane>(Lane) HWY_ATTR {
    for (size_t word = 0; word < mask.size(); word += kBlockMaskWords) {
      uint64_t* rows = &mask[word];
      uint64_t any = 0;
      for (size_t i = 0; i < kBlockMaskWords; ++i) any |= rows[i];
      if (any == 0) continue;
      Stretch stretch{.block = first_block + (word / kBlockMaskWords), .reads_on = true};
      if (mask.size() < kLongMaskWords) {
        stretch.reads_on = false;
        while (rows[stretch.begin / 64] == 0) stretch.begin += 64;
        while (rows[(stretch.end / 64) - 1] == 0) stretch.end -= 64;
      }
      blocks_read += keepInBlock<Lane>(blocks, stretch, ranges, rows) ? 1 : 0;
    }
  });
  return blocks_read;
}

void pack(const uint64_t* distances, uint32_t width, uint32_t lane_bytes, uint8_t* lines) {
  withLaneType(lane_bytes, [&]<typename Lane>(Lane) HWY_ATTR {
    using L = Layout<Lane>;
    std::array<Lane, kBlockRows + L::kLanes> packed{};
    for (uint32_t round = 0; round < L::kBits; ++round) {
      Lane* line = &packed[round * width / L::kBits * L::kLanes];
      const uint32_t shift = round * width % L::kBits;
      for (uint32_t lane = 0; lane < L::kLanes; ++lane) {
        const uint64_t distance = distances[round * L::kLanes + lane];
        line[lane] |= static_cast<Lane>(distance << shift);
        line[L::kLanes + lane] |= static_cast<Lane>(distance >> 1 >> (L::kBits - 1 - shift));
      }
    }
    std::memcpy(lines, packed.data(), width * kLineBytes);
  });
}

}  // namespace
}  // namespace gamay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gamay {

HWY_EXPORT(pack);
HWY_EXPORT(unpackWide);
HWY_EXPORT(unpackNarrow);
HWY_EXPORT(readWide);
HWY_EXPORT(readNarrow);
HWY_EXPORT(keepInRanges);

void packBlock(const uint64_t* distances, uint32_t width, uint32_t lane_bytes, uint8_t* lines) {
  HWY_DYNAMIC_DISPATCH(pack)(distances, width, lane_bytes, lines);
}

void unpackBlock(const PackedBlocks& blocks, size_t block, int64_t* values) {
  HWY_DYNAMIC_DISPATCH(unpackWide)(blocks, block, values);
}

void unpackBlock(const PackedBlocks& blocks, size_t block, uint32_t* values) {
  HWY_DYNAMIC_DISPATCH(unpackNarrow)(blocks, block, values);
}

void readPacked(const PackedBlocks& blocks, std::span<const uint32_t> positions, int64_t* values) {
  HWY_DYNAMIC_DISPATCH(readWide)(blocks, positions, values);
}

void readPacked(const PackedBlocks& blocks, std::span<const uint32_t> positions, uint32_t* values) {
  HWY_DYNAMIC_DISPATCH(readNarrow)(blocks, positions, values);
}

size_t keepPackedInRanges(const PackedBlocks& blocks, size_t first_block,
                          std::span<const IntegerRange> ranges, std::span<uint64_t> mask) {
  return HWY_DYNAMIC_DISPATCH(keepInRanges)(blocks, first_block, ranges, mask);
}

}  // namespace gamay
#endif
