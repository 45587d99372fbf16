// Chooses a segment's filter in two steps. A draft has its tests chosen and ordered, but no index
// read: whether one pays depends on what the terms before it leave, and the scan may yet find a
// better way than any.
#pragma once

#include <vector>

#include "exec/scan/test_choice.h"

namespace gamay {

// Terms that the segment settles for all its rows are left out.
struct FilterDraft {
  FilterTerm::Kind kind = FilterTerm::Kind::kTest;
  std::vector<FilterDraft> terms;
  TestChoice choice;  // For an AND or OR, only the estimate counts.
  bool may_fail = false;

  bool isConstant(bool passes) const {
    return kind == FilterTerm::Kind::kTest && choice.filter.isConstant(passes);
  }
};

// Whether the extremes of an integer column, such as a time, show that no row passes. A draft would
// tell that too, at many times the cost.
bool isOutOfBounds(const FilterTerm& filter, const ScannedSegment& segment);

// A draft refers to `segment`, `evaluators` and the filter's tests until it is finished.
FilterDraft draftFilter(const FilterTerm& filter, const ScannedSegment& segment,
                        TestEvaluators& evaluators);
// The same for a scan's whole filter, whose tests of sorted columns first narrow the segment's
// window.
FilterDraft draftScanFilter(const FilterTerm& filter, ScannedSegment& segment,
                            TestEvaluators& evaluators);
// The tests that `open` has left, for another form of the same segment.
FilterDraft draftFilter(const FilterDraft& open, const ScannedSegment& segment,
                        TestEvaluators& evaluators);

// Of finishing and running it, on these shares of the segment's rows and blocks.
Cost expectedCost(const FilterDraft& draft, double rows_left = 1, double blocks_left = 1);

SegmentFilter finishFilter(FilterDraft draft);

// Evaluates every test that can be evaluated, in the order written.
SegmentFilter filterAsWritten(const FilterTerm& filter, const ScannedSegment& segment,
                              TestEvaluators& evaluators);

}  // namespace gamay
