// Cuts a run of rows into new segments. Everything here throws a Failure.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tasks/row_copy.h"

namespace gamay {

// Marks an output that ended because it was as large as one may be.
inline constexpr const char* kFullMark = "full";

struct MergeTarget {
  const TableDefinition& table;  // With the schema of the task's table.
  std::string name_prefix;
  bool is_moved = false;
  std::map<std::string, std::string> marks;
};

// Of the budget, for an output's rows, and again for the groups of a roll-up.
size_t shareOfMemory(const TaskAttempt& attempt);

// Its arguments must outlive it.
class SegmentCutter {
 public:
  SegmentCutter(TaskAttempt& attempt, const MergeTarget& target, std::string_view label,
                uint64_t rows_max, std::vector<NewSegment>& outputs);

  // Takes all of a batch.
  void append(BatchView batch);
  // Stores the last segment, even if it has no row.
  void finish() { store(/*is_full=*/false); }

 private:
  bool isFullBefore(const BatchView& batch) const;
  void store(bool is_full);

  const MergeTarget& target_;
  const std::string name_start_;
  const uint64_t rows_max_;
  const size_t bytes_max_;
  std::vector<NewSegment>& outputs_;
  OutputWriter writer_;
};

}  // namespace gamay
