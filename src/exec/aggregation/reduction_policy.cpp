#include "exec/aggregation/reduction_policy.h"

#include <utility>

#include "common/distinct_sketch.h"

namespace gamay {
namespace {

// The first table is larger, so that most queries never fill it.
constexpr size_t kFirstGroupsMax = size_t{1} << 16;
constexpr size_t kCachedGroupsMax = size_t{1} << 14;
constexpr size_t kSkippedRows = size_t{1} << 19;
constexpr size_t kSkippedRowsPerCheck = size_t{1} << 15;

}  // namespace

ReductionPolicy::ReductionPolicy(size_t bytes_max, double repeats_min)
    : bytes_max_(bytes_max), repeats_min_(repeats_min), groups_max_(kFirstGroupsMax) {}

ReductionPolicy::~ReductionPolicy() = default;

void ReductionPolicy::noteSkipped(size_t rows) {
  const size_t before = rows_to_skip_;
  rows_to_skip_ -= std::min(rows, before);
  const bool checks = before / kSkippedRowsPerCheck != rows_to_skip_ / kSkippedRowsPerCheck;
  if (checks && growIfKeysRepeat()) rows_to_skip_ = 0;
}

void ReductionPolicy::noteEmptied(size_t groups, size_t bytes) {
  const size_t rows = std::exchange(rows_hashed_, 0);
  group_bytes_ = bytes / std::max<size_t>(groups, 1) + 1;
  if (growIfKeysRepeat()) return;
  groups_max_ = kCachedGroupsMax;
  if (groups > 1 && groups * 10 > rows * 7) rows_to_skip_ = std::min(kSkippedRows, rows * 32);
}

void ReductionPolicy::noteKeys(std::span<const uint64_t> hashes) {
  if (!keys_) keys_ = std::make_unique<DistinctSketch>();
  for (const uint64_t hash : hashes) keys_->add(static_cast<int64_t>(hash));
  key_count_ += hashes.size();
}

bool ReductionPolicy::growIfKeysRepeat() {
  if (!keys_ || has_too_many_keys_) return false;
  const uint64_t distinct = keys_->estimate();
  has_too_many_keys_ = distinct > bytes_max_ / group_bytes_;
  if (has_too_many_keys_) return false;
  if (static_cast<double>(key_count_) < static_cast<double>(distinct) * repeats_min_) return false;
  groups_max_ = SIZE_MAX;
  return true;
}

}  // namespace gamay
