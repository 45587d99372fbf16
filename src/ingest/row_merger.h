// Aggregation at ingestion: makes one row of those in a consuming segment that agree in every
// column but the metrics. A segment only grows, so a row that changes is appended anew, and its
// earlier version retired.
//
// Values are folded in the order of their rows, so the result does not depend on the batches.
#pragma once

#include <memory>
#include <vector>

#include "common/batch.h"
#include "common/text_interner.h"
#include "segment/segment.h"
#include "table/table_config.h"

namespace gamay {

class MetricStates;

struct MergedRows {
  BatchView rows;  // Fit for ConsumingSegment::append().
  std::vector<RowId> retired;
};

// For one thread, and one segment, which must be given all of each result and nothing else.
class RowMerger {
 public:
  // The two must have passed checkTable().
  RowMerger(const Schema& schema, const TableConfig& config);
  ~RowMerger();

  // `rows` are a RowPipeline's. The result is valid until the next call, and while they are.
  const MergedRows& merge(const BatchView& rows);

  // The rows that are not retired.
  size_t rowCount() const { return stored_row_of_.size(); }
  size_t memoryBytes() const;

 private:
  struct Metric {
    size_t column;
    std::unique_ptr<MetricStates> states;
    Vector results;
  };

  void numberKeys(const BatchView& rows);
  uint32_t addGroup();
  void foldRows(size_t count);
  void writeTouchedGroups(const BatchView& rows);

  std::vector<size_t> key_columns_;
  std::vector<Metric> metrics_;
  TextInterner keys_;
  // A key gets another group when a sum would overflow. That leaves two rows, and every total
  // exact.
  Buffer<uint32_t> group_of_key_;
  Buffer<RowId> stored_row_of_;  // By group.
  RowId stored_count_ = 0;

  // Of the batch at hand.
  Vector key_texts_{TypeId::kBytes};
  Buffer<uint32_t> key_numbers_;
  Buffer<uint32_t> groups_;
  Buffer<uint32_t> touched_groups_;
  Buffer<uint32_t> touching_rows_;  // For each of those, a row that has its key.
  std::vector<Vector> key_values_;
  MergedRows result_;
};

}  // namespace gamay
