// Reads the rows of many segments that pass a filter. The segments are cut into morsels, which any
// number of threads take in turn, so one large segment uses every core as well as many small do.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "exec/operator.h"
#include "exec/query_context.h"
#include "exec/scan/absent_column.h"
#include "exec/scan/morsel_dealer.h"
#include "exec/scan/ranking.h"
#include "exec/scan/segment_filter.h"
#include "exec/scan/star_tree_choice.h"
#include "exec/scan/summary_query.h"

namespace gamay {

// Safe to use from any thread. Its arguments must outlive it, and it must outlive its sources.
class Scan final : public RowSupply {
 public:
  // Throws a Failure if a segment's column has another type than the table's.
  //
  // `aggregation` is the partial step that the sources feed directly, or null. Given one, they may
  // push a star-tree's records, or a summary, in place of a segment's rows, as makeAggregation()
  // describes.
  Scan(const ScanNode& node, const AggregateNode* aggregation,
       std::span<const PinnedSegment> segments, const QueryContext& context);

  std::unique_ptr<Source> makeSource(const Waker& waker) override;
  size_t partsLeft() const override;

  // Before any source is made.
  void rankBy(Ranking ranking);
  // Reads every output for rows whose addresses a source gave. They ascend.
  void fetch(uint32_t segment, std::span<const RowId> rows, Batch& out);

  // For each output column.
  std::vector<std::optional<IntegerRange>> outputBounds() const;

  // Whole once every source is destroyed.
  ScanStats stats() const;

 private:
  class Reader;

  struct SegmentState {
    ScannedSegment segment;
    std::span<const std::unique_ptr<StarTree>> star_trees;  // None unless all its rows count.
    // The first thread to reach the segment chooses one of these three.
    std::mutex choosing;
    std::optional<SegmentFilter> filter;
    std::unique_ptr<StarTreeRoute> route;
    std::optional<Batch> summary;
    std::atomic<bool> is_summary_taken = false;
    std::atomic<ScanStats::Outcome> outcome = ScanStats::Outcome::kNotReached;

    bool isPruned() const {
      return route ? route->filter.isConstant(false) : filter && filter->isConstant(false);
    }
  };

  const Column* columnOf(const Segment& segment, size_t position) const;
  // False if one is not ready, and then `waker` is run when it is.
  bool awaitKeyFilters(const Waker& waker);
  void dealMorsels();
  void chooseWay(SegmentState& state, TestEvaluators& evaluators);

  const ScanNode& node_;
  const AggregateNode* const aggregation_;
  const QueryContext& context_;
  FilterTerm filter_;  // It takes the key filters before any row is read, and is then fixed.
  std::atomic<bool> lacks_key_filters_ = false;
  std::once_flag adding_key_filters_;
  std::vector<AbsentColumn> absent_columns_;
  std::optional<StarTreeQuery> star_tree_query_;  // If some segment has a tree to try.
  std::optional<SummaryQuery> summary_query_;
  std::chrono::steady_clock::time_point made_at_ = std::chrono::steady_clock::now();
  std::vector<std::unique_ptr<Column>> stand_in_columns_;
  std::vector<SegmentState> segments_;
  std::vector<SegmentState*> order_;  // In which they are read.
  std::optional<Ranking> ranking_;
  std::optional<MorselDealer> morsels_;          // Its segments are those of `order_`.
  std::atomic<Cost> winning_scan_cost_{Cost{}};  // For StarTreeChooser.
  std::atomic<bool> reads_many_rows_ = false;
  std::atomic<uint64_t> rows_matched_ = 0;
  std::atomic<uint64_t> rows_fetched_ = 0;
  std::atomic<uint64_t> values_read_in_filter_ = 0;
};

}  // namespace gamay
