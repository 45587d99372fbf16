#include "cluster/segment_tier.h"

#include <algorithm>

namespace gamay {
namespace {

bool takes(const Tier& tier, const SegmentRecord& segment, WallTime now) {
  if (!tier.age) return tier.segments.contains(segment.name) || tier.segments.contains("*");
  const std::optional<int64_t>& newest_ms = segment.file->time_max_ms;
  return newest_ms && *newest_ms < (now - *tier.age).time_since_epoch().count();
}

}  // namespace

const Tier* findTier(const PlacementConfig& placement, const SegmentRecord& segment, WallTime now) {
  if (!segment.file) return nullptr;
  const auto found = std::ranges::find_if(
      placement.tiers, [&](const Tier& tier) { return takes(tier, segment, now); });
  return found == placement.tiers.end() ? nullptr : &*found;
}

bool staysInDeepStore(const TableConfig& table, const SegmentRecord& segment, WallTime now) {
  const Tier* tier = findTier(placementOf(table), segment, now);
  return tier != nullptr && tier->stays_in_deep_store;
}

bool hasDeepStoreTier(const TableConfig& table) {
  return std::ranges::any_of(placementOf(table).tiers, &Tier::stays_in_deep_store);
}

}  // namespace gamay
