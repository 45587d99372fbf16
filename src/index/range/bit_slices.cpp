#include "index/range/bit_slices.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "index/code_ranges.h"

namespace gamay {
namespace {

constexpr size_t kCacheLineBytes = 64;

// Makes bit j of word i into bit i of word j, by swapping ever smaller squares.
void transpose(std::array<uint64_t, 64>& words) {
  uint64_t low_halves = UINT32_MAX;
  for (size_t side = 32; side > 0; side /= 2, low_halves ^= low_halves << side) {
    for (size_t i = 0; i < 64; i = (i + side + 1) & ~side) {
      const uint64_t differing = (words[i] >> side ^ words[i + side]) & low_halves;
      words[i] ^= differing << side;
      words[i + side] ^= differing;
    }
  }
}

void appendSlices(std::span<const int64_t> block, IntegerRange bounds,
                  std::vector<uint64_t>& lines) {
  const size_t width = widthFor(bounds);
  const size_t start = lines.size();
  lines.resize(start + width * kBlockMaskWords);
  for (size_t word = 0; word * 64 < block.size(); ++word) {
    std::array<uint64_t, 64> bits{};
    for (size_t i = 0; i < 64 && word * 64 + i < block.size(); ++i) {
      bits[i] = distanceBetween(bounds.min, block[word * 64 + i]);
    }
    transpose(bits);
    for (size_t line = 0; line < width; ++line) {
      lines[start + line * kBlockMaskWords + word] = bits[width - 1 - line];
    }
  }
}

}  // namespace

void writeBitSlices(std::span<const int64_t> values, ByteWriter& out) {
  std::vector<int64_t> minima;
  std::vector<int64_t> maxima;
  std::vector<uint64_t> first_lines = {0};
  std::vector<uint64_t> lines;
  for (size_t first = 0; first < values.size(); first += kBlockRows) {
    const auto block = values.subspan(first, std::min(kBlockRows, values.size() - first));
    const auto [min, max] = std::ranges::minmax(block);
    minima.push_back(min);
    maxima.push_back(max);
    appendSlices(block, {min, max}, lines);
    first_lines.push_back(lines.size() / kBlockMaskWords);
  }
  out.putArray<int64_t>(minima);
  out.putArray<int64_t>(maxima);
  out.putArray<uint64_t>(first_lines);
  while (out.bytes().size() % kCacheLineBytes != 0) out.put(uint8_t{0});
  out.putArray<uint64_t>(lines);
}

BitSlices::BitSlices(ByteReader& in, size_t size) {
  const size_t blocks = (size + kBlockRows - 1) / kBlockRows;
  minima_ = in.getArray<int64_t>(blocks);
  maxima_ = in.getArray<int64_t>(blocks);
  first_lines_ = in.getArray<uint64_t>(blocks + 1);
  in.skipToMultipleOf(kCacheLineBytes);
  lines_ = in.getArray<BlockBits>(first_lines_.back());
  ByteReader::require(first_lines_[0] == 0, "a misplaced bit slice");
  for (size_t block = 0; block < blocks; ++block) {
    ByteReader::require(
        minima_[block] <= maxima_[block] &&
            first_lines_[block + 1] - first_lines_[block] == widthFor(bounds(block)),
        "bit slices that do not suit their range");
  }
}

Cost BitSlices::keepMatchingInBlock(const CodeSet& codes, size_t block, BlockBits& mask) const {
  constexpr Cost kPerBlock{15};
  constexpr Cost kPerBound{15};
  constexpr Cost kPerSlice{5};
  const IntegerRange all = bounds(block);
  const auto slices = lines_.subspan(first_lines_[block], widthFor(all));
  Cost cost = kPerBlock;
  const auto keep_at_least = [&](int64_t bound, BlockBits& rows) {
    const size_t read = keepSlicedAtLeast(slices, distanceBetween(all.min, bound), rows);
    cost += kPerBound + kPerSlice * static_cast<double>(read);
  };

  BlockBits matches{};
  for (const IntegerRange range : codes.rangesTouching(all)) {
    BlockBits from_min = mask;
    if (range.min > all.min) keep_at_least(range.min, from_min);
    BlockBits past_max{};
    if (range.max < all.max) {
      past_max = from_min;
      keep_at_least(range.max + 1, past_max);
    }
    for (size_t word = 0; word < kBlockMaskWords; ++word) {
      matches[word] |= from_min[word] ^ past_max[word];
    }
  }
  mask = matches;
  return cost;
}

void BitSlices::keepMatching(const CodeSet& codes, size_t first_block,
                             std::span<uint64_t> mask) const {
  for (size_t block = first_block; !mask.empty(); ++block, mask = mask.subspan(kBlockMaskWords)) {
    BlockBits rows;
    std::copy_n(mask.begin(), kBlockMaskWords, rows.begin());
    if (rows == BlockBits{}) continue;
    keepMatchingInBlock(codes, block, rows);
    std::ranges::copy(rows, mask.begin());
  }
}

// How soon a comparison settles depends on how the values are spread, so this tries a few blocks.
Cost BitSlices::estimate(const CodeSet& codes) const {
  constexpr size_t kBlocksPerSample = 64;
  constexpr size_t kSamplesMax = 16;
  const size_t blocks = minima_.size();
  const size_t samples = std::min((blocks + kBlocksPerSample - 1) / kBlocksPerSample, kSamplesMax);
  Cost cost{};
  for (size_t sample = 0; sample < samples; ++sample) {
    BlockBits rows;
    rows.fill(UINT64_MAX);
    cost += keepMatchingInBlock(codes, (2 * sample + 1) * blocks / (2 * samples), rows) *
            (static_cast<double>(blocks) / static_cast<double>(samples));
  }
  return cost;
}

}  // namespace gamay
