#include "segment/growing_integers.h"

#include <array>
#include <bit>
#include <cstring>

#include "common/bit_packing.h"
#include "common/bits.h"
#include "common/bytes.h"
#include "index/code_ranges.h"

namespace gamay {
namespace {

uint64_t laneMax(uint32_t lane_bytes) { return UINT64_MAX >> (64 - 8 * lane_bytes); }

bool fits(IntegerRange range, int64_t base, uint32_t lane_bytes) {
  const uint64_t low = distanceBetween(base, range.min);
  const uint64_t high = distanceBetween(base, range.max);
  return lane_bytes == 8 || (low <= high && high <= laneMax(lane_bytes));
}

// The narrowest in which `range` starts from zero, or has as much room again around it.
uint32_t laneBytesFor(IntegerRange range) {
  uint32_t bytes = 1;
  while (!fits(range, 0, bytes) && distanceBetween(range.min, range.max) > laneMax(bytes) / 2)
    bytes *= 2;
  return bytes;
}

int64_t baseFor(IntegerRange range, uint32_t lane_bytes) {
  if (fits(range, 0, lane_bytes)) return 0;
  const uint64_t room = laneMax(lane_bytes) - distanceBetween(range.min, range.max);
  return static_cast<int64_t>(static_cast<uint64_t>(range.min) - room / 2);
}

// With no branch on the lane's size, so that the cache misses of many values overlap.
int64_t valueAt(const NarrowIntegers& integers, size_t position) {
  uint64_t word = 0;
  std::memcpy(&word, integers.from(position).lanes, sizeof(word));
  return static_cast<int64_t>(integers.base + (word & laneMax(integers.lane_bytes)));
}

// `source` starts at the first of `positions`.
template <typename Lane, typename Out>
void gatherLanes(NarrowIntegers source, std::span<const uint32_t> positions, Out* values) {
  const auto* lanes = reinterpret_cast<const Lane*>(source.lanes);
  const auto base = static_cast<uint64_t>(source.base);
  const uint32_t first = positions.front();
  // Rows this close leave few cache lines untouched, and a chunk is too short to be seen as a
  // stream.
  constexpr size_t kLineLanes = 64 / sizeof(Lane);
  for (size_t at = 0; at <= positions.back() - first && positions.size() * kLineLanes > at;
       at += kLineLanes) {
    __builtin_prefetch(lanes + at);
  }
#pragma clang loop unroll_count(4) vectorize(disable)
  for (const uint32_t position : positions)
    *values++ = static_cast<Out>(base + lanes[position - first]);
}

using BlockMask = std::span<uint64_t, kBlockMaskWords>;

void keepOneByOne(const NarrowIntegers& block, const CodeSet& codes, BlockMask mask) {
  for (size_t word = 0; word < mask.size(); ++word) {
    for (uint64_t left = mask[word]; left != 0; left &= left - 1) {
      const int64_t value = valueAt(block, word * 64 + std::countr_zero(left));
      if (!codes.containsAny({value, value})) mask[word] ^= left & -left;
    }
  }
}

void keepAtOnce(const NarrowIntegers& block, IntegerRange extremes, const CodeSet& codes,
                BlockMask mask) {
  const auto ranges = codes.rangesTouching(extremes);
  std::array<uint64_t, kBlockMaskWords> matches{};
  // A pass for each range is cheaper than a lookup for each value, up to about here.
  constexpr size_t kPassesMaxOnByteLanes = 16;
  if (ranges.size() * block.lane_bytes <= kPassesMaxOnByteLanes) {
    for (const auto [min, max] : ranges) {
      markNarrowInRange(block, {std::max(min, extremes.min), std::min(max, extremes.max)}, matches);
    }
  } else {
    std::array<int64_t, kBlockRows> values;
    std::array<uint8_t, kBlockRows> found;
    loadNarrow(block, values);
    codes.test<int64_t>(values, found.data());
    packFlags(found, matches.data());
  }
  for (size_t word = 0; word < mask.size(); ++word) mask[word] &= matches[word];
}

}  // namespace

IntegerRange GrowingIntegers::Extremes::get() const {
  return {min_.load(std::memory_order_relaxed), max_.load(std::memory_order_relaxed)};
}

void GrowingIntegers::Extremes::include(IntegerRange range) {
  const IntegerRange known = get();
  if (range.min < known.min) min_.store(range.min, std::memory_order_relaxed);
  if (range.max > known.max) max_.store(range.max, std::memory_order_relaxed);
}

void GrowingIntegers::append(std::span<const int64_t> values) {
  while (!values.empty()) {
    const size_t count = std::min(values.size(), kChunkValues - size_ % kChunkValues);
    appendToLastChunk(values.first(count));
    values = values.subspan(count);
  }
}

void GrowingIntegers::appendToLastChunk(std::span<const int64_t> values) {
  const IntegerRange added = extremesOf(values);
  const size_t used = size_ % kChunkValues;
  if (used == 0) {
    // A chunk's values are likely to spread as far as those of the one before.
    directory_.push(
        &makeChunk(added, size_ == 0 ? 1 : laneBytesFor(chunks_.back().extremes.get())));
  } else {
    const Chunk& last = chunks_.back();
    const IntegerRange all = spanning(last.extremes.get(), added);
    if (!fits(all, last.integers.base, last.integers.lane_bytes)) widenLastChunk(all);
  }
  storeNarrow(values, chunks_.back().integers.from(used));
  chunks_.back().extremes.include(added);
  extremes_.include(added);
  size_ += values.size();
}

GrowingIntegers::Chunk& GrowingIntegers::makeChunk(IntegerRange expected, uint32_t lane_bytes_min) {
  const uint32_t lane_bytes = std::max(laneBytesFor(expected), lane_bytes_min);
  const size_t bytes = kChunkValues * lane_bytes + sizeof(uint64_t);  // valueAt() reads a word.
  Chunk& chunk = chunks_.emplace_back();
  chunk.memory = std::make_unique_for_overwrite<std::byte[]>(bytes);
  chunk.integers = {chunk.memory.get(), baseFor(expected, lane_bytes), lane_bytes};
  chunk.extremes.include(expected);
  lane_bytes_.store(lane_bytes, std::memory_order_relaxed);
  memory_bytes_ += sizeof(Chunk) + bytes;
  return chunk;
}

// Always to wider lanes, so that a chunk is copied three times at most.
void GrowingIntegers::widenLastChunk(IntegerRange expected) {
  const NarrowIntegers old = chunks_.back().integers;
  Buffer<int64_t> held;
  held.resize(size_ % kChunkValues);
  loadNarrow(old, held);
  const Chunk& wider = makeChunk(expected, old.lane_bytes * 2);
  storeNarrow(held, wider.integers);
  directory_.replaceLast(&wider);
}

const GrowingIntegers::Chunk& GrowingIntegers::chunkOf(size_t position) const {
  return *directory_.load(position / kChunkValues);
}

std::optional<IntegerRange> GrowingIntegers::bounds() const {
  const IntegerRange range = extremes_.get();
  return range.min <= range.max ? std::optional(range) : std::nullopt;
}

template <typename Out>
void GrowingIntegers::gather(std::span<const uint32_t> positions, Out* values) const {
  for (const uint32_t position : positions) {
    *values++ = static_cast<Out>(valueAt(chunkOf(position).integers, position % kChunkValues));
  }
}

template <typename Out>
void GrowingIntegers::read(std::span<const uint32_t> positions, Out* values) const {
  if (positions.empty()) return;
  // With fewer in a chunk, finding where they end costs more than it saves.
  constexpr size_t kPerChunkMin = 32;
  if (positions.size() * (kChunkValues / kPerChunkMin) < positions.back() - positions.front()) {
    return gather(positions, values);
  }
  while (!positions.empty()) {
    const uint32_t first = positions.front();
    const size_t chunk_end = roundUp(size_t{first} + 1, kChunkValues);
    const std::span within(positions.begin(), std::ranges::lower_bound(positions, chunk_end));
    const NarrowIntegers source = chunkOf(first).integers.from(first % kChunkValues);
    if (within.back() - first == within.size() - 1) {
      loadNarrow(source, std::span(values, within.size()));
    } else if (source.lane_bytes == 1) {
      gatherLanes<uint8_t>(source, within, values);
    } else if (source.lane_bytes == 2) {
      gatherLanes<uint16_t>(source, within, values);
    } else if (source.lane_bytes == 4) {
      gatherLanes<uint32_t>(source, within, values);
    } else {
      gatherLanes<uint64_t>(source, within, values);
    }
    positions = positions.subspan(within.size());
    values += within.size();
  }
}

// From one narrow copy, so that a value takes one read, which may well find it in the cache.
template <typename Lane, typename Out>
void GrowingIntegers::reorderAs(std::span<const uint32_t> order, int64_t base, Out* values) const {
  Buffer<Lane> copy;
  const NarrowIntegers narrow{reinterpret_cast<std::byte*>(copy.resize(order.size())), base,
                              sizeof(Lane)};
  std::array<int64_t, kBlockRows> block;
  for (size_t first = 0; first < order.size(); first += kBlockRows) {
    const auto some = std::span(block).first(std::min(kBlockRows, order.size() - first));
    loadNarrow(chunkOf(first).integers.from(first % kChunkValues), some);
    storeNarrow(some, narrow.from(first));
  }
  const Lane* lanes = copy.data();
#pragma clang loop unroll_count(8) vectorize(disable)
  for (size_t i = 0; i < order.size(); ++i) {
    values[i] = static_cast<Out>(static_cast<uint64_t>(base) + lanes[order[i]]);
  }
}

template <typename Out>
void GrowingIntegers::reorder(std::span<const uint32_t> order, Out* values) const {
  const IntegerRange range = extremes_.get();
  if (fits(range, range.min, 1)) return reorderAs<uint8_t>(order, range.min, values);
  if (fits(range, range.min, 2)) return reorderAs<uint16_t>(order, range.min, values);
  if (fits(range, range.min, 4)) return reorderAs<uint32_t>(order, range.min, values);
  reorderAs<uint64_t>(order, 0, values);
}

template void GrowingIntegers::reorder(std::span<const uint32_t>, int64_t*) const;
template void GrowingIntegers::reorder(std::span<const uint32_t>, uint32_t*) const;
template void GrowingIntegers::read(std::span<const uint32_t>, int64_t*) const;
template void GrowingIntegers::read(std::span<const uint32_t>, uint32_t*) const;

size_t GrowingIntegers::keepMatching(const CodeSet& codes, size_t first_block,
                                     std::span<uint64_t> mask) const {
  size_t values_read = 0;
  for (size_t first = first_block * kBlockRows; !mask.empty();
       first += kBlockRows, mask = mask.subspan(kBlockMaskWords)) {
    const BlockMask rows = mask.first<kBlockMaskWords>();
    const size_t count = countBits(rows);
    if (count == 0) continue;
    const Chunk& chunk = chunkOf(first);
    const IntegerRange extremes = chunk.extremes.get();
    if (!codes.containsAny(extremes)) {
      std::ranges::fill(rows, 0);
    } else if (!codes.containsAll(extremes)) {
      const NarrowIntegers block = chunk.integers.from(first % kChunkValues);
      // Fewer cache lines are then touched.
      if (count <= 4 * block.lane_bytes) {
        keepOneByOne(block, codes, rows);
      } else {
        keepAtOnce(block, extremes, codes, rows);
      }
      values_read += count;
    }
  }
  return values_read;
}

}  // namespace gamay
