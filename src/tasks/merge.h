// Rewrites a subtask's inputs as segments that each hold one bucket of time and one partition.
//
// The inputs are mapped from disk. Memory holds one output at a time, and for a roll-up as many
// groups as an output may have: a bucket with more is read again for each share of its keys.
#pragma once

#include <map>
#include <string>

#include "tasks/merge_settings.h"
#include "tasks/task_type.h"

namespace gamay {

// Marks an output that ended because it was as large as one may be.
inline constexpr const char* kFullMark = "full";

struct MergeTarget {
  const TableDefinition& table;  // With the schema of the task's table.
  std::string name_prefix;
  bool is_moved = false;
  std::map<std::string, std::string> marks;
};

// For a subtask from planMerge(). The rows of buckets that are due are merged into `merged`, and
// the rest are copied as they are into `left_over`. So all the inputs are replaced. Throws a
// Failure.
SubtaskOutcome mergeInputs(TaskAttempt& attempt, const MergeSettings& settings,
                           const MergeTarget& merged, const MergeTarget& left_over);

}  // namespace gamay
