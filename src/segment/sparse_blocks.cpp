#include "segment/sparse_blocks.h"

#include <algorithm>
#include <vector>

#include "common/bit_packing.h"
#include "common/histogram.h"

namespace gamay {
namespace {

constexpr size_t kValuesPerExceptionMin = 16;
constexpr size_t kExceptionBytes = sizeof(int64_t) + sizeof(uint16_t);

// The median of a sample, which is the value that nearly all have if there is one.
int64_t guessUsualValue(std::span<const int64_t> values) {
  std::array<int64_t, 15> sample;
  for (size_t i = 0; i < sample.size(); ++i) {
    sample[i] = values[samplePosition(i, sample.size(), values.size())];
  }
  std::ranges::sort(sample);
  return sample[sample.size() / 2];
}

}  // namespace

std::optional<std::string> writeSparseBlocks(std::span<const int64_t> values, size_t bytes_max) {
  if (values.size() < kBlockRows) return std::nullopt;
  const size_t count_max =
      std::min(values.size() / kValuesPerExceptionMin, bytes_max / kExceptionBytes);
  const int64_t usual = guessUsualValue(values);
  std::vector<int64_t> exceptions;
  std::vector<uint16_t> places;
  std::vector<uint32_t> firsts = {0};
  for (size_t first = 0; first < values.size(); first += kBlockRows) {
    for (size_t place = 0; place < std::min(kBlockRows, values.size() - first); ++place) {
      if (values[first + place] == usual) continue;
      exceptions.push_back(values[first + place]);
      places.push_back(place);
    }
    if (exceptions.size() >= count_max) return std::nullopt;
    firsts.push_back(exceptions.size());
  }
  ByteWriter out;
  out.put(usual);
  out.put(uint64_t{exceptions.size()});
  out.putArray<int64_t>(exceptions);
  out.putArray<uint32_t>(firsts);
  out.putArray<uint16_t>(places);
  return out.take();
}

SparseBlocks::SparseBlocks(ByteReader& in, size_t block_count) : usual_(in.get<int64_t>()) {
  const auto total = in.get<uint64_t>();
  values_ = in.getArray<int64_t>(total).data();
  firsts_ = in.getArray<uint32_t>(block_count + 1).data();
  places_ = in.getArray<uint16_t>(total).data();
  ByteReader::require(
      std::is_sorted(firsts_, firsts_ + block_count + 1) && firsts_[block_count] == total,
      "exceptions out of order");
  for (size_t block = 0; block < block_count; ++block) {
    const std::span<const uint16_t> own = places(block);
    ByteReader::require(std::ranges::adjacent_find(own, std::greater_equal()) == own.end() &&
                            (own.empty() || own.back() < kBlockRows),
                        "exceptions out of order");
  }
}

template <typename Out>
void SparseBlocks::unpack(size_t block, Out* out) const {
  std::fill_n(out, kBlockRows, static_cast<Out>(usual_));
  const int64_t* value = values(block).data();
  for (const uint16_t place : places(block)) out[place] = static_cast<Out>(*value++);
}

// The search has no branch that depends on the positions.
template <typename Out>
void SparseBlocks::gather(std::span<const uint32_t> positions, Out* out) const {
  for (const uint32_t position : positions) {
    const size_t block = position / kBlockRows;
    const size_t place = position % kBlockRows;
    size_t at = firsts_[block];
    size_t left = count(block);
    for (; left > 1; left -= left / 2) at += places_[at + (left / 2)] <= place ? left / 2 : 0;
    *out++ = static_cast<Out>(left > 0 && places_[at] == place ? values_[at] : usual_);
  }
}

template void SparseBlocks::unpack(size_t, int64_t*) const;
template void SparseBlocks::unpack(size_t, uint32_t*) const;
template void SparseBlocks::gather(std::span<const uint32_t>, int64_t*) const;
template void SparseBlocks::gather(std::span<const uint32_t>, uint32_t*) const;

}  // namespace gamay
