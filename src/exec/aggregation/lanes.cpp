#include "exec/aggregation/lanes.h"

#include <bit>

#include "common/word_kernels.h"

namespace gamay {
namespace {

template <typename Low>
Lane storeAs(const uint64_t* words, std::span<const uint32_t> order, BlockArena& arena) {
  std::byte* bytes = arena.allocate(order.size() * sizeof(Low));
  auto* __restrict lows = reinterpret_cast<Low*>(bytes);
#pragma unroll 4
  for (size_t i = 0; i < order.size(); ++i) lows[i] = static_cast<Low>(words[order[i]]);
  return {bytes, words[0] - static_cast<Low>(words[0]), sizeof(Low)};
}

}  // namespace

void Lane::read(size_t first, size_t count, uint64_t* words) const {
  if (isConstant()) {
    std::fill_n(words, count, high_bits);
  } else {
    widenWords(low_parts + first * low_bytes, low_bytes, count, high_bits, words);
  }
}

bool LaneDraft::staysConstant(uint64_t differing, size_t count) {
  if (differing == 0) {
    size_ += count;
  } else {
    words_.assign(size_, first_);
  }
  return differing == 0;
}

void LaneDraft::append(std::span<const uint64_t> words) {
  if (size_ == 0) first_ = words[0];
  if (differing_ == 0 && staysConstant(differingBits(words, first_), words.size())) return;
  differing_ |= differingBits(words, first_, words_.extend(words.size()));
  size_ += words.size();
}

void LaneDraft::appendZeros(size_t count) {
  if (size_ == 0) first_ = 0;
  if (differing_ == 0 && staysConstant(first_, count)) return;
  differing_ |= first_;
  words_.resize(size_ += count, 0);
}

Lane LaneDraft::finish(std::span<const uint32_t> order, BlockArena& arena) {
  const int bits = std::bit_width(std::exchange(differing_, 0));
  size_ = 0;
  if (bits == 0) return {.high_bits = first_};
  if (bits <= 8) return storeAs<uint8_t>(words_.data(), order, arena);
  if (bits <= 16) return storeAs<uint16_t>(words_.data(), order, arena);
  if (bits <= 32) return storeAs<uint32_t>(words_.data(), order, arena);
  return storeAs<uint64_t>(words_.data(), order, arena);
}

}  // namespace gamay
