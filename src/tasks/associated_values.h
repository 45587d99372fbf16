// Finds the value of an associated column for each fact row (planner/associated_filters.h).
#pragma once

#include <vector>

#include "cluster/associations.h"
#include "common/group_table.h"
#include "tasks/task_type.h"

namespace gamay {

// It holds the dimension's keys and values. Its arguments must outlive it. It throws a Failure.
class AssociatedValues {
 public:
  AssociatedValues(TaskAttempt& attempt, const Association& association);

  // Refills `out` for those rows of a segment. A key column that it lacks is all null.
  void read(const Segment& facts, std::span<const RowId> rows, Vector& out);

 private:
  static constexpr uint32_t kUnknown = 0;  // The row of `values_` that is null.

  void addDimensionRows(const Segment& segment, std::span<const RowId> rows);
  // Fills `groups_` and `has_null_key_`.
  void findGroups(const Segment& segment, std::span<const RowId> rows, bool is_dimension);

  const Association& association_;
  GroupTable keys_;
  Vector values_;
  std::vector<uint32_t> value_rows_;  // By group.
  MemoryReservation memory_;
  std::vector<uint32_t> groups_;
  std::vector<bool> has_null_key_;
};

}  // namespace gamay
