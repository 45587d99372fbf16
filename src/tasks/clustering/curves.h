// The place of a point along a curve through space, so that points which are near on the curve are
// near in every coordinate. Two places share more leading bits, the smaller a cell holds both.
#pragma once

#include <cstdint>
#include <span>

#include "table/clustering_config.h"

namespace gamay {

using CurvePlace = __uint128_t;

inline constexpr int kCoordinateBits = 14;

// For RANGE the first coordinate decides, then the second, and so on. It spoils `point`.
CurvePlace placeOnCurve(ClusteringConfig::Layout layout, std::span<uint32_t> point);

}  // namespace gamay
