// Rewrites a subtask's inputs as segments that each hold one bucket of time and one partition.
//
// The inputs are mapped from disk. Memory holds one output at a time, and for a roll-up as many
// groups as an output may have: a bucket with more is read again for each share of its keys.
#pragma once

#include "tasks/merge_settings.h"
#include "tasks/segment_cutter.h"

namespace gamay {

// For a subtask from planMerge(). The rows of buckets that are due are merged into `merged`, and
// the rest are copied as they are into `left_over`. So all the inputs are replaced. Throws a
// Failure.
SubtaskOutcome mergeInputs(TaskAttempt& attempt, const MergeSettings& settings,
                           const MergeTarget& merged, const MergeTarget& left_over);

}  // namespace gamay
