// Tells from their records which sealed segments cannot hold a row that passes a filter.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "planner/plan.h"

namespace gamay {

struct FilterTerm;
struct RowCondition;

// It goes only by the times, partitions and extremes that were seen in each segment, so it never
// changes an answer. Built once for a block of a route; safe to call from any thread.
class SegmentPruner {
 public:
  // A byte for each segment, in the order given: 1 if the segment must be read.
  using Mask = std::vector<uint8_t>;

  SegmentPruner() = default;
  // Of a segment whose file is nullptr, nothing is known. The files must outlive it.
  SegmentPruner(const TableDefinition& table, std::span<const SegmentFile* const> files);

  bool canUseFilterOf(const ScanNode& scan) const;
  // Whether it leaves out segments whatever the filter.
  bool skipsSome() const { return skips_some_; }
  // `filter` is the scan's, taken apart, or else empty.
  void markSegments(const ScanNode& scan, const FilterTerm& filter, Mask& mask) const;

  // The records of a lake table, or of a clustered one, bound other columns too.
  static bool goesByBounds(const TableDefinition& table) {
    return table.lake || table.config.clustering;
  }
  void narrowByBounds(const RowCondition& condition, Mask& mask) const;

 private:
  class Search;

  template <typename T>
  struct Extremes {
    std::vector<T> min;
    std::vector<T> max;
  };
  struct TimeIndex {
    ColumnId column{};
    Mask unknown;
    // The one of these that suits the column is filled.
    Extremes<int64_t> integers;
    Extremes<std::string> texts;
    // Those of all the segments together, if each is known, as if they were one.
    Extremes<int64_t> overall_integers;
    Extremes<std::string> overall_texts;
  };

  struct Holding {
    int32_t partition = 0;
    uint32_t segment = 0;
  };
  struct PartitionIndex {
    ColumnId column{};
    PartitionFunction function;
    Mask unknown;
    std::vector<Holding> holdings;  // By partition.
  };

  void indexTimes(const Field& field, std::span<const SegmentFile* const> files);
  void indexPartitions(const PartitionedColumn& column, std::span<const SegmentFile* const> files);
  bool knows(const ScanColumn& column) const;

  Mask candidates_;  // All but the empty segments, if those are skipped.
  bool skips_some_ = false;
  std::optional<TimeIndex> times_;
  std::vector<PartitionIndex> partitions_;
  bool goes_by_bounds_ = false;
  std::vector<const SegmentFile*> files_;  // Only if it does.
};

}  // namespace gamay
