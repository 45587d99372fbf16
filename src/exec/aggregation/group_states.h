// Groups, and each aggregate's state for each of them.
#pragma once

#include <absl/functional/function_ref.h>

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

// For one thread at a time. Its owner reserves memoryBytes(). The budget must outlive it.
class GroupStates {
 public:
  GroupStates(std::shared_ptr<const AggregateShape> shape, MemoryBudget& budget);

  bool hasKeys() const { return shape_->key_count > 0; }
  // Without keys there is always one.
  size_t size() const { return size_; }
  size_t memoryBytes() const;
  const GroupTable& table() const { return table_; }

  // The group of each of the first `rows`, until the next call. Null without keys.
  const uint32_t* findGroups(Columns keys, size_t rows, TextHashes text_hashes = {});
  // In place of that, on an empty table: makes each row a group, and does not keep its keys.
  const uint32_t* numberRows(size_t rows);

  // Has `feed` update each call's accumulator, which has all the groups found so far.
  void update(absl::FunctionRef<void(size_t call, Accumulator&)> feed);
  // Finds the groups of rows of states, and merges those in. Hashes are for a prefix.
  void merge(const BatchView& states, TextHashes text_hashes = {});

  // Once all rows are in, these refill `out` with the next batch of groups, and say whether more
  // are left. It borrows the keys' texts until clear().
  bool writeStates(Batch& out);
  bool writeResults(Batch& out);
  // For numberRows(): all groups, leaving the keys' columns empty.
  void writeStatesWithoutKeys(Batch& out);

  // Drops the groups, but stays laid out for about as many like them.
  void clear();

 private:
  void startAccumulators();
  Selection startBatch(size_t rows_max, Batch& out);
  void appendStates(Selection groups, Batch& out);

  const std::shared_ptr<const AggregateShape> shape_;
  MemoryBudget& budget_;
  GroupTable table_;
  size_t size_ = 0;
  size_t written_count_ = 0;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;

  Buffer<uint32_t> groups_;  // Of a batch's rows or, once writing has begun, all in its order.
  std::vector<const Vector*> columns_;
  std::vector<Vector> selected_;
};

}  // namespace gamay
