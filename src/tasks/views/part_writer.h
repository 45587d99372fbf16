// Writes the segments of one part of a view. Everything here throws a Failure.
#pragma once

#include <optional>
#include <vector>

#include "cluster/view_parts.h"
#include "exec/aggregation/group_states.h"
#include "tasks/segment_cutter.h"
#include "tasks/views/view_job.h"

namespace gamay {

// It merges the states of equal groups, as far as memory allows. Its arguments must outlive it.
class PartWriter {
 public:
  PartWriter(TaskAttempt& attempt, const ViewJob& job);

  // Takes all of a batch of the stored columns.
  void add(const BatchView& rows);
  // It gives the mark its id and its count of segments, of which there is at least one.
  std::vector<NewSegment> finish(PartMark mark) &&;

 private:
  void writeGroups();
  void write(const BatchView& rows);

  TaskAttempt& attempt_;
  const MergeTarget target_;
  std::vector<NewSegment> outputs_;
  SegmentCutter cutter_;
  std::optional<GroupStates> groups_;
  MemoryReservation memory_;
  Batch stored_;
};

}  // namespace gamay
