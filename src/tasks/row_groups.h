// Sorts the rows of a merge's inputs into the groups that may share a segment: those of one bucket
// of time and one partition. It keeps only their numbers, compressed.
#pragma once

#include <roaring/roaring.hh>

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "cluster/cluster_state.h"
#include "segment/segment.h"
#include "tasks/merge_settings.h"
#include "tasks/task_type.h"

namespace gamay {

struct RowGroup {
  std::map<size_t, roaring::Roaring> rows;  // By input.
  uint64_t row_count = 0;
};

class RowGroups {
 public:
  // Holds the rows that are not to be merged yet.
  static constexpr int64_t kLeftOver = INT64_MAX;
  using Key = std::pair<int64_t, uint64_t>;  // A bucket, and the partitions of all columns.

  // Rows from `first_open_bucket` on are left over. So are the latest before it, if they would make
  // too many segments for one commit. Partitions are those of `table`. All must outlive it.
  RowGroups(const MergeSettings& settings, int64_t first_open_bucket, const TableDefinition& table);

  // `segment` has every column of the schema.
  void add(size_t input, const Segment& segment, const TaskAttempt& attempt);

  const std::map<Key, RowGroup>& groups() const { return groups_; }
  size_t memoryBytes() const;

 private:
  void readBuckets(const Segment& segment, std::span<const RowId> rows);
  void readPartitions(const Segment& segment, std::span<const RowId> rows);
  void leaveSurplusOver();

  const MergeSettings& settings_;
  int64_t first_open_bucket_;
  const TableDefinition& table_;
  std::map<Key, RowGroup> groups_;
  std::vector<Key> keys_;  // Of one batch.
};

}  // namespace gamay
