// Decides which of a subtask's outputs gets each row of its inputs. Everything here throws a
// Failure.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "table/clustering_config.h"
#include "tasks/task_type.h"

namespace gamay {

using ClusterInputs = std::span<const std::shared_ptr<const Segment>>;  // With all their columns.

struct DealtRows {
  std::vector<std::vector<uint8_t>> outputs;  // By input and row.
  size_t output_count = 0;
  bool is_coarse = false;  // The outputs are too large, or span too much, so need another go.
};

// Along the table's curve, starting at column `depth`. A value's coordinate is its rank among those
// of a sample, so columns of any type, and of any skew, count alike.
DealtRows dealAlongCurve(const TaskAttempt& attempt, const ClusteringConfig& clustering,
                         ClusterInputs inputs, size_t depth);

DealtRows dealByTime(const TaskAttempt& attempt, const ClusteringConfig& clustering,
                     ClusterInputs inputs);

}  // namespace gamay
