#include "segment/packed_integers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>
#include <vector>

#include "common/bits.h"
#include "common/bytes.h"
#include "common/narrow_integers.h"
#include "index/code_ranges.h"
#include "segment/format.h"

namespace gamay {
namespace {

constexpr uint32_t kSparseLaneBytes = 0;
constexpr size_t kBlocksWorthCounting = 4;

// A pass for each range is cheaper than a lookup for each value, up to about here.
bool suitPasses(std::span<const IntegerRange> ranges, uint32_t lane_bytes) {
  constexpr size_t kPassesMaxOnByteLanes = 16;
  return ranges.size() * lane_bytes <= kPassesMaxOnByteLanes;
}

template <typename Visit>
void forEachBlock(std::span<const int64_t> values, Visit visit) {
  for (size_t first = 0; first < values.size(); first += kBlockRows) {
    visit(values.subspan(first, std::min(kBlockRows, values.size() - first)));
  }
}

// `positions` ascend, and are not empty. The search has no branch that depends on them.
size_t countBelow(std::span<const uint32_t> positions, size_t end) {
  if (positions.back() < end) return positions.size();
  size_t first = 0;
  for (size_t left = positions.size(); left > 1; left -= left / 2) {
    first += positions[first + (left / 2)] < end ? left / 2 : 0;
  }
  return first + (positions[first] < end ? 1 : 0);
}

void markSparseMatches(const SparseBlocks& blocks, size_t block, const CodeSet& codes,
                       std::span<uint64_t> matches) {
  const bool usual_matches = codes.containsAny({blocks.usualValue(), blocks.usualValue()});
  std::ranges::fill(matches, usual_matches ? UINT64_MAX : 0);
  std::array<uint8_t, kBlockRows> found;
  codes.test(blocks.values(block), found.data());
  const uint8_t* is_found = found.data();
  for (const uint16_t place : blocks.places(block)) {
    matches[place / 64] ^= uint64_t{(*is_found++ != 0) != usual_matches} << place % 64;
  }
}

}  // namespace

uint64_t packedBitCount(std::span<const int64_t> values) {
  uint64_t bits = 0;
  forEachBlock(values, [&](auto block) { bits += block.size() * widthFor(extremesOf(block)); });
  return bits;
}

std::string packIntegers(std::span<const int64_t> values) {
  std::vector<int64_t> minima;
  std::vector<int64_t> maxima;
  std::vector<uint32_t> first_lines = {0};
  uint32_t lane_bytes = 1;
  forEachBlock(values, [&](auto block) {
    const IntegerRange bounds = extremesOf(block);
    minima.push_back(bounds.min);
    maxima.push_back(bounds.max);
    first_lines.push_back(first_lines.back() + widthFor(bounds));
    while (lane_bytes * 8 < widthFor(bounds)) lane_bytes *= 2;
  });

  const std::optional<std::string> sparse =
      writeSparseBlocks(values, first_lines.back() * kLineBytes / 2);
  ByteWriter directory;
  directory.put(static_cast<uint32_t>(values.size()));
  directory.put(sparse ? kSparseLaneBytes : lane_bytes);
  directory.putArray<int64_t>(minima);
  directory.putArray<int64_t>(maxima);
  if (sparse) return directory.take() + *sparse;
  directory.putArray<uint32_t>(first_lines);
  std::string bytes = directory.take();
  const size_t lines_offset = roundUp(bytes.size(), kSectionAlignment);
  bytes.resize(lines_offset + (first_lines.back() + 1) * kLineBytes);

  auto* lines = reinterpret_cast<uint8_t*>(bytes.data() + lines_offset);
  size_t index = 0;
  forEachBlock(values, [&](auto block) {
    std::array<uint64_t, kBlockRows> distances;
    std::fill(distances.begin() + block.size(), distances.end(), 0);
    const auto base = static_cast<uint64_t>(minima[index]);
    for (size_t i = 0; i < block.size(); ++i) distances[i] = static_cast<uint64_t>(block[i]) - base;
    packBlock(distances.data(), first_lines[index + 1] - first_lines[index], lane_bytes,
              lines + first_lines[index] * kLineBytes);
    ++index;
  });
  return bytes;
}

PackedIntegers::PackedIntegers(std::string_view bytes, size_t size) : size_(size) {
  ByteReader in(bytes);
  ByteReader::require(in.get<uint32_t>() == size, "a wrong count of packed values");
  blocks_.lane_bytes = in.get<uint32_t>();
  blocks_.bases = in.getArray<int64_t>(blockCount()).data();
  blocks_.maxima = in.getArray<int64_t>(blockCount()).data();
  if (size > 0) bounds_ = blockBounds(0);
  for (size_t block = 0; block < blockCount(); ++block) {
    const IntegerRange range = blockBounds(block);
    ByteReader::require(range.min <= range.max, "a block with an empty range");
    bounds_ = spanning(bounds_, range);
  }
  if (blocks_.lane_bytes != kSparseLaneBytes) {
    openLines(in);
    return;
  }
  sparse_.emplace(in, blockCount());
  for (size_t block = 0; block < blockCount(); ++block) {
    const IntegerRange range = blockBounds(block);
    const auto is_within = [&](int64_t value) { return range.min <= value && value <= range.max; };
    const std::span<const uint16_t> places = sparse_->places(block);
    const size_t count = std::min(kBlockRows, size_ - (block * kBlockRows));
    ByteReader::require(std::ranges::all_of(sparse_->values(block), is_within) &&
                            (places.empty() || places.back() < count) &&
                            (places.size() == count || is_within(sparse_->usualValue())),
                        "a block with a value outside its range");
  }
}

void PackedIntegers::openLines(ByteReader& in) {
  ByteReader::require(std::has_single_bit(blocks_.lane_bytes) && blocks_.lane_bytes <= 8,
                      "an unknown lane size");
  blocks_.first_lines = in.getArray<uint32_t>(blockCount() + 1).data();
  in.skipToMultipleOf(kSectionAlignment);
  blocks_.lines =
      in.getArray<uint8_t>((blocks_.first_lines[blockCount()] + size_t{1}) * kLineBytes).data();
  ByteReader::require(blocks_.first_lines[0] == 0, "a misplaced block");
  for (size_t block = 0; block < blockCount(); ++block) {
    ByteReader::require(blockWidth(block) == widthFor(blockBounds(block)) &&
                            blockWidth(block) <= blocks_.lane_bytes * 8,
                        "a block whose width does not suit its range");
  }
}

template <typename Out>
void PackedIntegers::unpack(size_t block, Out* values) const {
  if (sparse_) return sparse_->unpack(block, values);
  unpackBlock(blocks_, block, values);
}

int64_t PackedIntegers::at(uint32_t position) const {
  int64_t value = 0;
  read({&position, 1}, &value);
  return value;
}

template <typename Out>
void PackedIntegers::read(std::span<const uint32_t> positions, Out* values) const {
  if (positions.empty() || bounds_.min == bounds_.max) {
    std::fill_n(values, positions.size(), static_cast<Out>(bounds_.min));
  } else if (sparse_) {
    readSparse(positions, values);
  } else {
    readPacked(blocks_, positions, values);
  }
}

template <typename Out>
void PackedIntegers::readSparse(std::span<const uint32_t> positions, Out* values) const {
  // Fetching one value costs about as much as unpacking this many.
  constexpr size_t kUnpackedPerGathered = 10;
  if (positions.size() * kUnpackedPerGathered < positions.back() - positions.front() + kBlockRows) {
    sparse_->gather(positions, values);
    return;
  }
  std::array<Out, kBlockRows> unpacked;
  bool is_filled = false;
  while (!positions.empty()) {
    const size_t block = positions.front() / kBlockRows;
    const size_t block_end = (block + 1) * kBlockRows;
    const size_t count =
        countBelow(positions.first(std::min(positions.size(), kBlockRows)), block_end);
    if (count == kBlockRows) {
      unpack(block, values);
    } else {
      // Most slots are the same from one block to the next.
      if (!std::exchange(is_filled, true)) unpacked.fill(static_cast<Out>(sparse_->usualValue()));
      const int64_t* value = sparse_->values(block).data();
      for (const uint16_t place : sparse_->places(block))
        unpacked[place] = static_cast<Out>(*value++);
#pragma clang loop unroll_count(8) vectorize(disable)
      for (size_t i = 0; i < count; ++i) values[i] = unpacked[positions[i] % kBlockRows];
      for (const uint16_t place : sparse_->places(block))
        unpacked[place] = static_cast<Out>(sparse_->usualValue());
    }
    positions = positions.subspan(count);
    values += count;
  }
}

template void PackedIntegers::read(std::span<const uint32_t>, int64_t*) const;
template void PackedIntegers::read(std::span<const uint32_t>, uint32_t*) const;

size_t PackedIntegers::readBlock(size_t block, uint32_t* values) const {
  unpack(block, values);
  return std::min(kBlockRows, size_ - (block * kBlockRows));
}

size_t PackedIntegers::keepMatching(const CodeSet& codes, size_t first_block,
                                    std::span<uint64_t> mask) const {
  if (areFewToTest(first_block, mask)) return keepOneByOne(codes, first_block, mask);
  if (const auto ranges = codes.rangesTouching(bounds_);
      !sparse_ && suitPasses(ranges, blocks_.lane_bytes)) {
    return keepPackedInRanges(blocks_, first_block, ranges, mask);
  }
  size_t blocks_read = 0;
  for (size_t word = 0; word < mask.size(); word += kBlockMaskWords) {
    uint64_t any = 0;
    for (size_t i = 0; i < kBlockMaskWords; ++i) any |= mask[word + i];
    if (any != 0 && keepMatchingInBlock(codes, first_block + word / kBlockMaskWords, &mask[word])) {
      ++blocks_read;
    }
  }
  return blocks_read;
}

// Whether fetching each value that is left costs less than going through their blocks.
bool PackedIntegers::areFewToTest(size_t first_block, std::span<const uint64_t> mask) const {
  const size_t block_count = mask.size() / kBlockMaskWords;
  if (sparse_ || block_count < kBlocksWorthCounting) return false;
  const size_t lines =
      blocks_.first_lines[first_block + block_count] - blocks_.first_lines[first_block];
  const size_t few = (lines + (4 * block_count)) / 4;
  // Most masks show at once that they are full.
  return countBits(mask.first(2 * kBlockMaskWords)) <= few && countBits(mask) <= few;
}

size_t PackedIntegers::keepOneByOne(const CodeSet& codes, size_t first_block,
                                    std::span<uint64_t> mask) const {
  const auto first = static_cast<uint32_t>(first_block * kBlockRows);
  Buffer<uint32_t> positions;
  Buffer<int64_t> values;
  Buffer<uint8_t> found;
  listBits(mask, first, positions);
  read(positions, values.resize(positions.size()));
  codes.test<int64_t>(values, found.resize(positions.size()));
  size_t blocks_read = 0;
  for (size_t i = 0; i < positions.size(); ++i) {
    mask[(positions[i] - first) / 64] ^= uint64_t{found[i] == 0} << positions[i] % 64;
    blocks_read += i == 0 || positions[i - 1] / kBlockRows != positions[i] / kBlockRows ? 1 : 0;
  }
  return blocks_read;
}

bool PackedIntegers::keepMatchingInBlock(const CodeSet& codes, size_t block, uint64_t* mask) const {
  const IntegerRange bounds = blockBounds(block);
  const auto ranges = codes.rangesTouching(bounds);
  if (ranges.size() == 1 && ranges[0].min <= bounds.min && bounds.max <= ranges[0].max)
    return false;

  if (!sparse_ && suitPasses(ranges, blocks_.lane_bytes))
    return keepPackedInRanges(blocks_, block, ranges, {mask, kBlockMaskWords}) > 0;

  std::array<uint64_t, kBlockMaskWords> matches{};
  if (sparse_) {
    if (!ranges.empty()) markSparseMatches(*sparse_, block, codes, matches);
  } else {
    std::array<int64_t, kBlockRows> values;
    std::array<uint8_t, kBlockRows> found;
    unpack(block, values.data());
    codes.test<int64_t>(values, found.data());
    packFlags(found, matches.data());
  }
  for (size_t i = 0; i < kBlockMaskWords; ++i) mask[i] &= matches[i];
  return !ranges.empty();
}

uint32_t PackedIntegers::upperBound(int64_t value) const {
  const size_t block =
      std::upper_bound(blocks_.maxima, blocks_.maxima + blockCount(), value) - blocks_.maxima;
  if (block == blockCount()) return static_cast<uint32_t>(size_);
  auto first = static_cast<uint32_t>(block * kBlockRows);
  if (value < blockBounds(block).min) return first;
  // Probing many places at once lets their cache misses overlap.
  constexpr uint32_t kProbes = 10;
  for (auto left = static_cast<uint32_t>(std::min(kBlockRows, size_ - first)); left > 1;) {
    const uint32_t stride = (left + kProbes) / (kProbes + 1);
    const uint32_t count = (left - 1) / stride;
    std::array<uint32_t, kProbes> positions;
    std::array<int64_t, kProbes> values;
    for (uint32_t i = 0; i < count; ++i) positions[i] = first + ((i + 1) * stride) - 1;
    read(std::span<const uint32_t>(positions).first(count), values.data());
    uint32_t passed = 0;
    for (uint32_t i = 0; i < count; ++i) passed += values[i] <= value ? stride : 0;
    first += passed;
    left = std::min(stride, left - passed);
  }
  return first;
}

template <typename Test>
bool PackedIntegers::allBlocksPass(Test test) const {
  std::array<int64_t, kBlockRows> values;
  for (size_t block = 0; block < blockCount(); ++block) {
    unpack(block, values.data());
    if (!test(std::span(values).first(std::min(kBlockRows, size_ - block * kBlockRows))))
      return false;
  }
  return true;
}

bool PackedIntegers::allWithin(IntegerRange range) const {
  return allBlocksPass([&](std::span<const int64_t> values) {
    // Free of branches and 64-bit comparisons, so that it vectorises on any processor.
    uint64_t signs = 0;
    for (const uint64_t value : values) signs |= (value - range.min) | (range.max - value);
    return signs >> 63 == 0;
  });
}

bool PackedIntegers::ascends() const {
  int64_t previous = INT64_MIN;
  return allBlocksPass([&](std::span<const int64_t> values) {
    return std::exchange(previous, values.back()) <= values.front() &&
           std::ranges::is_sorted(values);
  });
}

}  // namespace gamay
