// Combines the rows that agree in all columns but some metrics. With no metrics, it drops repeats.
// For one thread at a time. Everything here throws a Failure.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "common/batch.h"
#include "common/group_table.h"
#include "table/schema.h"
#include "tasks/merge_settings.h"

namespace gamay {

class Accumulator;

// The keys whose hashes are from `first` to `last`. Too many keys are rolled up a share at a time.
struct KeyShare {
  uint64_t first = 0;
  uint64_t last = UINT64_MAX;

  bool isAll() const { return first == 0 && last == UINT64_MAX; }
  // Into `count` parts, or as many as there are hashes.
  std::vector<KeyShare> divide(uint64_t count) const;
};

class Rollup {
 public:
  // Where `hides_nulls` is set for a column, queries take its nulls for its default value, and so
  // does the roll-up. `schema` must outlive it.
  Rollup(const Schema& schema, std::span<const MetricRule> rules,
         const std::vector<bool>& hides_nulls, KeyShare share);
  ~Rollup();

  // All of a batch that has the schema's columns. Skips the rows whose keys are not in its share.
  void add(const BatchView& batch);

  size_t groupCount() const { return groups_.size(); }
  size_t memoryBytes() const;

  // Gives a row for each group. kInvalidArgument if a result does not fit its column.
  void finish(const std::function<void(const BatchView&)>& take);

 private:
  struct Metric {
    size_t column = 0;
    bool takes_defaults = false;  // In the place of nulls.
    Type result_type;
    std::unique_ptr<Accumulator> accumulator;
  };

  std::vector<const Vector*> keysOf(const BatchView& batch);
  void addRows(const BatchView& batch);
  Vector resultsOf(const Metric& metric, Selection groups) const;

  const Schema& schema_;
  const KeyShare share_;
  std::vector<Metric> metrics_;
  const std::vector<size_t> key_columns_;
  GroupTable groups_;
  Batch first_rows_;  // The key columns of each group.

  std::vector<Vector> encoded_keys_;
  std::vector<Vector> selected_;
  std::vector<uint32_t> row_groups_;
};

}  // namespace gamay
