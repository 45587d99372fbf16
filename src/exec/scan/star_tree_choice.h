// Whether a segment's star-tree can answer an aggregation, and more cheaply than its rows.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exec/scan/filter_draft.h"
#include "segment/star_tree/star_tree.h"

namespace gamay {

// What an aggregation needs of a tree, worked out once for all segments.
struct StarTreeQuery {
  struct Call {
    ColumnId column{};
    std::string state_key;
    bool skips_nulls = false;
    size_t state_count = 0;
  };

  // `aggregation` is the partial step that reads `scan`, which must outlive the result. Nothing if
  // no tree could serve it.
  static std::optional<StarTreeQuery> of(const AggregateNode& aggregation, const ScanNode& scan);

  const ScanNode* scan = nullptr;
  std::vector<uint32_t> dimension_outputs;  // The scan's outputs that the keys and FILTERs read.
  std::vector<Call> calls;
  std::vector<Type> state_types;  // Those of each call in turn.
  // Of reading and aggregating one that has passed the filter.
  Cost row_cost{};
  Cost record_cost{};
};

// False only if no tree can run the filter, whatever the segment settles of it. This is far quicker
// than making a StarTreeQuery.
bool mayRunOnTrees(const FilterTerm& filter, const ScannedSegment& segment,
                   std::span<const std::unique_ptr<StarTree>> trees);

// The records that stand in for one segment's rows. Threads share it.
struct StarTreeRoute {
  ScannedSegment records;  // A column that is not needed is null.
  std::vector<const Column*> states;
  SegmentFilter filter;
  std::vector<RecordRange> ranges;  // Ascending.

  // Morsels of records are aligned as those of rows are. These are the ones that the ranges touch.
  std::vector<uint32_t> morsels;
  std::atomic<size_t> morsels_taken = 0;
};

// Chooses for one segment. Its arguments must outlive it.
//
// Trying a tree takes microseconds, which is much beside a scan that the sort order serves, and a
// table's segments are alike. So once a cheap scan has won, others as cheap are not challenged.
// `winning_scan_cost` carries that between the choosers of a query, and starts at zero.
class StarTreeChooser {
 public:
  StarTreeChooser(const StarTreeQuery& query, std::span<const std::unique_ptr<StarTree>> trees,
                  RowId row_count, std::atomic<Cost>& winning_scan_cost, TestEvaluators& evaluators)
      : query_(query),
        trees_(trees),
        row_count_(row_count),
        winning_scan_cost_(winning_scan_cost),
        evaluators_(evaluators) {}

  // A tree that would win however cheaply the rows could be filtered, which spares finding that
  // out. Null if there is none.
  std::unique_ptr<StarTreeRoute> chooseIfSure(const FilterTerm& filter);

  // Failing that, a tree that beats the rows, given their draft of the same filter.
  std::unique_ptr<StarTreeRoute> chooseIfCheaper(const FilterDraft& rows_filter);

 private:
  struct Offer {
    std::unique_ptr<StarTreeRoute> route;  // Has only its columns yet.
    FilterDraft filter;
    StarTree::Cover cover;
    Cost filter_cost{};
    Cost merge_cost{};  // If every covered record passes.
  };

  // Filter is FilterTerm or FilterDraft.
  template <typename Filter>
  void findBestOffer(const Filter& filter, size_t visits_max);
  std::unique_ptr<StarTreeRoute> takeOffer();
  Cost leastScanCost() const;

  const StarTreeQuery& query_;
  const std::span<const std::unique_ptr<StarTree>> trees_;
  const RowId row_count_;
  std::atomic<Cost>& winning_scan_cost_;
  TestEvaluators& evaluators_;
  std::optional<Offer> offer_;
  bool is_cut_short_ = false;  // Some walk was.
};

}  // namespace gamay
