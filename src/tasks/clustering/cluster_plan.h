// Which segments of a clustered table are rewritten together next.
//
// The segments that were clustered as one are a *run*. New segments become a run, together with any
// that are not much larger, so a table has few and a row is rewritten few times. A run that is too
// large for one subtask takes several *passes*, each of which joins segments that lie near each
// other.
#pragma once

#include <optional>
#include <string>

#include "table/clustering_config.h"
#include "tasks/task_type.h"

namespace gamay {

// The most segments that a subtask sets out to make. Cutting at the edges of cells may add 43%.
inline constexpr uint64_t kClusterOutputsMax = 176;

// On each segment that a subtask makes, and in its plan.
struct ClusterMark {
  static constexpr const char* kKey = "clustering";

  uint64_t config = 0;  // A mark of another config counts for nothing.
  uint64_t run = 0;     // With 0, the rows have only been divided by time.
  uint64_t passes_left = 0;

  std::string text() const;
  static std::optional<ClusterMark> parse(std::string_view text);
};

// In SubtaskPlan::details: how often the space has been halved to give the subtask its part.
inline constexpr const char* kDepthKey = "depth";

uint64_t fingerprintOf(const ClusteringConfig& clustering);
int64_t timeBucketOf(const ClusteringConfig& clustering, std::optional<int64_t> time_ms);

TaskPlan planClustering(const ClusteringConfig& clustering,
                        std::span<const SegmentState* const> segments);

}  // namespace gamay
