#include "common/narrow_integers.h"

#include <algorithm>

#include "common/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/narrow_integers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gamay::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Body>
HWY_INLINE void withLanes(NarrowIntegers integers, Body body) {
  if (integers.lane_bytes == 1) return body(reinterpret_cast<uint8_t*>(integers.lanes));
  if (integers.lane_bytes == 2) return body(reinterpret_cast<uint16_t*>(integers.lanes));
  if (integers.lane_bytes == 4) return body(reinterpret_cast<uint32_t*>(integers.lanes));
  return body(reinterpret_cast<uint64_t*>(integers.lanes));
}

IntegerRange extremes(std::span<const int64_t> values) {
  int64_t min = INT64_MAX;
  int64_t max = INT64_MIN;
  for (const int64_t value : values) {
    min = std::min(min, value);
    max = std::max(max, value);
  }
  return {min, max};
}

void store(std::span<const int64_t> values, NarrowIntegers target) {
  withLanes(target, [=]<typename Lane>(Lane* HWY_RESTRICT lanes) HWY_ATTR {
    const auto base = static_cast<uint64_t>(target.base);
    for (size_t i = 0; i < values.size(); ++i) lanes[i] = static_cast<Lane>(values[i] - base);
  });
}

template <typename Out>
HWY_INLINE void loadAs(NarrowIntegers source, std::span<Out> values) {
  withLanes(source, [=]<typename Lane>(const Lane* HWY_RESTRICT lanes) HWY_ATTR {
    const auto base = static_cast<uint64_t>(source.base);
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Out>(base + lanes[i]);
  });
}

void loadWide(NarrowIntegers source, std::span<int64_t> values) { loadAs(source, values); }
void loadIds(NarrowIntegers source, std::span<uint32_t> values) { loadAs(source, values); }

void mark(NarrowIntegers source, IntegerRange range, std::span<uint64_t> bits) {
  const uint64_t start = static_cast<uint64_t>(range.min) - static_cast<uint64_t>(source.base);
  const uint64_t length = static_cast<uint64_t>(range.max) - static_cast<uint64_t>(range.min);
  withLanes(source, [=]<typename Lane>(const Lane* lanes) HWY_ATTR {
    const hn::ScalableTag<Lane> tag;
    const auto starts = hn::Set(tag, static_cast<Lane>(start));
    const auto lengths = hn::Set(tag, static_cast<Lane>(length));
    for (uint64_t& word : bits) {
      uint64_t hits = 0;
      for (size_t bit = 0; bit < 64; bit += hn::MaxLanes(tag)) {
        // A value below the range wraps around to above it, so one comparison tests both ends.
        const auto offsets = hn::Sub(hn::LoadU(tag, lanes + bit), starts);
        hits |= hn::BitsFromMask(tag, hn::Eq(hn::Min(offsets, lengths), offsets)) << bit;
      }
      word |= hits;
      lanes += 64;
    }
  });
}

}  // namespace
}  // namespace gamay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gamay {

HWY_EXPORT(extremes);
HWY_EXPORT(store);
HWY_EXPORT(loadWide);
HWY_EXPORT(loadIds);
HWY_EXPORT(mark);

IntegerRange extremesOf(std::span<const int64_t> values) {
  return HWY_DYNAMIC_DISPATCH(extremes)(values);
}

void storeNarrow(std::span<const int64_t> values, NarrowIntegers target) {
  HWY_DYNAMIC_DISPATCH(store)(values, target);
}

void loadNarrow(NarrowIntegers source, std::span<int64_t> values) {
  HWY_DYNAMIC_DISPATCH(loadWide)(source, values);
}

void loadNarrow(NarrowIntegers source, std::span<uint32_t> values) {
  HWY_DYNAMIC_DISPATCH(loadIds)(source, values);
}

void markNarrowInRange(NarrowIntegers source, IntegerRange range, std::span<uint64_t> bits) {
  HWY_DYNAMIC_DISPATCH(mark)(source, range, bits);
}

}  // namespace gamay
#endif
