#include "exec/aggregation/reduction_policy.h"

#include <utility>

#include "common/distinct_sketch.h"
#include "common/group_table.h"

namespace gamay {
namespace {

// The first table is larger, so that most queries never fill it.
constexpr size_t kFirstGroupsMax = size_t{1} << 16;
constexpr size_t kCachedGroupsMax = size_t{1} << 14;
constexpr size_t kBoundedKeysMax = size_t{1} << 18;
constexpr size_t kSkippedRows = size_t{1} << 19;
constexpr size_t kSkippedRowsPerCheck = size_t{1} << 15;
constexpr size_t kEndlessRows = SIZE_MAX / 2;
constexpr size_t kDoublingsMax = 3;
constexpr size_t kSharedCacheBytes = size_t{8} << 20;
// The sketch sees one key in so many.
constexpr uint32_t kKeysPerSample = 256;

}  // namespace

ReductionPolicy::ReductionPolicy(size_t bytes_max, Worth worth)
    : bytes_max_(bytes_max), worth_(worth), groups_max_(kFirstGroupsMax) {}

ReductionPolicy::~ReductionPolicy() = default;

void ReductionPolicy::noteSkipped(size_t rows) {
  const size_t before = rows_to_skip_;
  rows_to_skip_ -= std::min(rows, before);
  const bool checks = before / kSkippedRowsPerCheck != rows_to_skip_ / kSkippedRowsPerCheck;
  if (checks && growIfKeysRepeat()) rows_to_skip_ = 0;
}

void ReductionPolicy::skipUntilKeysRepeat(size_t group_bytes) {
  if (groups_max_ == SIZE_MAX) return;
  group_bytes_ = group_bytes;
  if (rows_to_skip_ < kEndlessRows / 2) rows_to_skip_ = kEndlessRows;
}

bool ReductionPolicy::isFull(const GroupTable& table) const {
  // Keys from a small range must come back, and a table that they index is quick at any fill.
  const bool is_bounded = table.keyCountMax() <= kBoundedKeysMax;
  return table.size() >= groups_max_ && !(is_bounded && groups_max_ == kFirstGroupsMax);
}

void ReductionPolicy::noteEmptied(size_t groups, size_t bytes) {
  const size_t rows = std::exchange(rows_hashed_, 0);
  group_bytes_ = bytes / std::max<size_t>(groups, 1) + 1;
  if (growIfKeysRepeat()) return;
  groups_max_ = kCachedGroupsMax;
  if (groups > 1 &&
      static_cast<double>(groups) > static_cast<double>(rows) * worth_.kept_share_max) {
    rows_to_skip_ = std::min(kSkippedRows, rows * 32)
                    << std::min(failures_in_a_row_++, kDoublingsMax);
  } else {
    failures_in_a_row_ = 0;
  }
}

void ReductionPolicy::noteKeys(std::span<const uint32_t> hashes) {
  if (!keys_) keys_ = std::make_unique<DistinctSketch>();
  // Most stretches have no sample, which a loop without branches finds quickly.
  constexpr size_t kStretch = 16;
  const auto is_sample = [](uint32_t hash) { return hash % kKeysPerSample == 0; };
  for (size_t first = 0; first < hashes.size(); first += kStretch) {
    const auto stretch = hashes.subspan(first, std::min(kStretch, hashes.size() - first));
    if (stretch.size() == kStretch) {
      uint32_t signs = 0;
      for (size_t i = 0; i < kStretch; ++i) signs |= stretch[i] % kKeysPerSample - 1;
      if (signs < kKeysPerSample) continue;
    }
    for (const uint32_t hash : stretch) {
      if (is_sample(hash)) keys_->add(int64_t{hash});
    }
  }
  key_count_ += hashes.size();
}

bool ReductionPolicy::growIfKeysRepeat() {
  if (!keys_ || has_too_many_keys_) return false;
  const uint64_t distinct = keys_->estimate() * kKeysPerSample;
  has_too_many_keys_ = distinct > bytes_max_ / group_bytes_;
  if (has_too_many_keys_) return false;
  const double repeats_min = distinct * group_bytes_ <= kSharedCacheBytes
                                 ? worth_.repeats_min
                                 : worth_.repeats_min_past_cache;
  if (static_cast<double>(key_count_) < static_cast<double>(distinct) * repeats_min) return false;
  groups_max_ = SIZE_MAX;
  return true;
}

}  // namespace gamay
