#include "tasks/clustering/curves.h"

namespace gamay {
namespace {

// The top bit of each coordinate, then the next of each, and so on.
CurvePlace interleave(std::span<const uint32_t> point) {
  CurvePlace place = 0;
  for (int bit = kCoordinateBits - 1; bit >= 0; --bit) {
    for (const uint32_t coordinate : point) place = place << 1 | (coordinate >> bit & 1);
  }
  return place;
}

// Level by level, it mirrors and turns the lower bits into the frame in which the curve enters
// their cell. What is left, interleaved, is the Gray code of the place.
CurvePlace placeOnHilbertCurve(std::span<uint32_t> point) {
  for (int bit = kCoordinateBits - 1; bit > 0; --bit) {
    const uint32_t lower = (1U << bit) - 1;
    for (uint32_t& coordinate : point) {
      const bool mirrors = (coordinate >> bit & 1) != 0;
      const uint32_t swapped = mirrors ? 0 : (point[0] ^ coordinate) & lower;
      coordinate ^= swapped;
      point[0] ^= mirrors ? lower : swapped;
    }
  }
  CurvePlace place = interleave(point);
  for (int shift = 1; shift < 128; shift *= 2) place ^= place >> shift;
  return place;
}

}  // namespace

CurvePlace placeOnCurve(ClusteringConfig::Layout layout, std::span<uint32_t> point) {
  if (layout == ClusteringConfig::Layout::kHilbert) return placeOnHilbertCurve(point);
  if (layout == ClusteringConfig::Layout::kZOrder) return interleave(point);
  CurvePlace place = 0;
  for (const uint32_t coordinate : point) place = place << kCoordinateBits | coordinate;
  return place;
}

}  // namespace gamay
