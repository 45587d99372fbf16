// Groups, and each aggregate's state for each of them.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "common/batch.h"
#include "common/group_table.h"
#include "common/memory_budget.h"
#include "expr/aggregate.h"
#include "planner/plan.h"

namespace gamay {

// What is aggregated. A row of states has the keys, and then each call's state columns.
struct AggregateShape {
  explicit AggregateShape(const AggregateNode& node);

  std::span<const Type> keyTypes() const { return std::span(state_types).first(key_count); }

  size_t key_count;
  std::vector<Type> state_types;
  std::vector<AggregateForm> forms;
  std::vector<Type> result_types;  // Of the calls.
};

// For one thread at a time. Its owner reserves memoryBytes(). The arguments must outlive it.
class GroupStates {
 public:
  GroupStates(const AggregateShape& shape, MemoryBudget& budget);

  // Without keys there is always one.
  size_t size() const { return size_; }
  size_t memoryBytes() const;

  // The group of each of the first `rows`, until the next call. Null without keys.
  const uint32_t* findGroups(Columns keys, size_t rows);
  // In place of that, on an empty table: makes each row a group, and does not keep its keys.
  const uint32_t* numberRows(size_t rows);

  // Has `feed` update each call's accumulator, which has all the groups found so far.
  void update(const std::function<void(size_t call, Accumulator&)>& feed);
  // Finds the groups of rows of states, and merges those in.
  void merge(const BatchView& states);

  // These refill `out` with a batch of the groups from `first` on.
  void writeStates(size_t first, Batch& out);
  void writeResults(size_t first, Batch& out);
  // For numberRows(): all groups, leaving the keys' columns empty.
  void writeStatesWithoutKeys(Batch& out);

 private:
  Selection startBatch(size_t first, size_t rows_max, Batch& out);
  void appendStates(Selection groups, Batch& out);

  const AggregateShape& shape_;
  MemoryBudget& budget_;
  GroupTable table_;
  size_t size_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;

  Buffer<uint32_t> groups_;
  std::vector<const Vector*> columns_;
  std::vector<Vector> selected_;
};

}  // namespace gamay
