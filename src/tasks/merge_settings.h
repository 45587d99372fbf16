// The keys that RealtimeToOfflineSegmentsTask and each level of MergeRollupTask share.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>
#include <vector>

#include "common/clock.h"
#include "table/config_document.h"
#include "table/table_config.h"

namespace gamay {

enum class MergeType : uint8_t { kConcat, kRollup, kDedup };

// How a roll-up combines a metric's values.
struct MetricRule {
  enum class Kind : uint8_t { kSum, kMin, kMax, kHll, kHllPlus, kTheta };

  size_t column = 0;  // In the schema.
  Kind kind = Kind::kSum;
  size_t theta_entries = 0;
};

struct MergeSettings {
  static constexpr uint64_t kSegmentRowsDefault = 5'000'000;

  MergeType type = MergeType::kConcat;
  std::chrono::milliseconds bucket{};
  std::chrono::milliseconds buffer{};
  std::optional<std::chrono::milliseconds> rounding;
  uint64_t segment_rows_max = kSegmentRowsDefault;
  uint64_t subtask_rows_max = 50'000'000;
  std::vector<MetricRule> metrics;  // For a roll-up, one for each metric of the schema.

  // Buckets are numbered from the epoch. Rows whose time cannot be read come before all others.
  int64_t bucketOf(std::optional<int64_t> time_ms) const;
  // The first that is too recent to be merged.
  int64_t firstOpenBucket(WallTime now) const;
};

struct MergePeriods {
  std::optional<std::chrono::milliseconds> bucket;
  std::optional<std::chrono::milliseconds> buffer;
};

// Of the keys that begin with `prefix`. A period without a default is required. Throws a Failure.
MergeSettings readMergeSettings(const ConfigNode& settings, std::string_view prefix,
                                const MergePeriods& defaults, const TableConfig& config,
                                const Schema& schema);

// Once all levels have been read.
void ignoreUnusedAggregations(const ConfigNode& settings);

}  // namespace gamay
