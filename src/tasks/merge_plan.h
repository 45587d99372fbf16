// Which segments are merged together.
#pragma once

#include <span>
#include <vector>

#include "tasks/merge_settings.h"
#include "tasks/task_type.h"

namespace gamay {

// Of one subtask. With these, the records of its inputs and outputs fit in one commit.
inline constexpr size_t kMergeInputsMax = 250;
inline constexpr size_t kMergeOutputsMax = 250;

using SegmentList = std::vector<const SegmentState*>;

// The partitioned columns by which rows can be kept apart: all that have one value in a row.
std::vector<const PartitionedColumn*> dividingColumns(const TableDefinition& table);

// Of `segments`, those that have rows in buckets before `first_open_bucket`, oldest first. Those
// that may share a bucket go together, as far as a subtask's bounds allow.
std::vector<SegmentList> groupByBuckets(SegmentList segments, const MergeSettings& settings,
                                        int64_t first_open_bucket);

// Whether a subtask with these inputs may take that one too.
bool hasRoomFor(const SegmentList& inputs, const SegmentState& segment,
                const MergeSettings& settings);

// For mergeInputs().
SubtaskPlan planMerge(const SegmentList& inputs, int64_t first_open_bucket);
int64_t firstOpenBucketOf(const SubtaskPlan& plan);

}  // namespace gamay
