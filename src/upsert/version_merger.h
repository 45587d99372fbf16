// Makes the rows to store from those that arrive and the versions that they replace.
#pragma once

#include <span>
#include <vector>

#include "common/batch.h"
#include "segment/segment_spec.h"
#include "table/upsert_config.h"

namespace gamay {

class StoredRows;

// How one row to store comes about.
struct MergeStep {
  enum class Base : uint8_t {
    kNone,
    kStored,  // `base_index` is among the StoredRows.
    kMerged,  // It is that of an earlier step.
  };

  Base base = Base::kNone;
  uint32_t base_index = 0;
  // If not, as after or for a delete, only comparison values are taken from the base.
  bool merges_values = false;
  bool is_out_of_order = false;
};

class VersionMerger {
 public:
  VersionMerger(const SegmentSpec& spec, const UpsertRules& rules);

  // Whether rows are stored otherwise than they arrive,
  bool changesRows() const { return needsBases() || out_of_order_column_; }
  // and whether that depends on the versions before them.
  bool needsBases() const;

  // One row for each of `arrived`, by its step. Valid until the next call. It gives up once a
  // column has more than `bytes_max` of merged values: the result then has only a row count, of
  // those that fitted.
  const Batch& merge(const BatchView& arrived, std::span<const MergeStep> steps,
                     const StoredRows& stored, size_t bytes_max);
  // The sums of the last call that their columns could not hold.
  uint64_t overflowCount() const { return overflow_count_; }
  // For each row of the last call, of the values that it owes to its base.
  std::span<const uint32_t> checksums() const { return checksums_; }

 private:
  struct MergedColumn {
    ColumnSpec spec;
    MergeStrategy strategy{};
    bool is_comparison = false;
  };

  std::vector<MergedColumn> columns_;
  std::optional<size_t> out_of_order_column_;
  Batch bases_;
  Batch merged_;
  uint64_t overflow_count_ = 0;
  std::vector<uint32_t> checksums_;
};

}  // namespace gamay
