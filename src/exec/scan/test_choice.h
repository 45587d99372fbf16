// The ways in which a segment can run one test, and what each would cost.
#pragma once

#include <functional>
#include <optional>

#include "exec/scan/segment_filter.h"

namespace gamay {

inline constexpr double kUnknownShare = 0.5;
inline constexpr Cost kEvaluatePerValue{10};

// Guesses, made as if no other test had run before, and the whole segment were like its window.
struct FilterEstimate {
  double row_share = 1;    // Of the rows, those that pass.
  double block_share = 1;  // Of the blocks, those that keep a row.
  Cost block_cost{};       // Falls as earlier tests empty whole blocks.
  Cost row_cost{};         // Falls with each row that they reject.

  Cost cost() const { return block_cost + row_cost; }
};

struct TestChoice {
  // Work that can stand in, mostly that of an index. It costs the same however few rows earlier
  // tests leave.
  struct Lookup {
    std::string_view index_name;
    Cost cost{};
    std::function<TestChoice()> run;  // Gives the way for the rows that are not null.
    bool is_required = false;         // There is no other way.
  };

  SegmentFilter filter;  // The best way without a lookup.
  FilterEstimate estimate;
  std::optional<Lookup> lookup;
  bool may_fail = false;  // Some row may raise an error.
  // Lets an index test the rows in place of `filter`. It waits until the choice is settled, as
  // estimating that takes longer than scanning a few blocks.
  std::function<void(TestChoice&)> offer_index_tests;

  // Runs the lookup if that pays, given the shares that earlier tests are expected to leave.
  SegmentFilter settle(double rows_left, double blocks_left) &&;
};

// The choice refers to all three arguments until it is settled.
TestChoice chooseForTest(const FilterTest& test, const ScannedSegment& segment,
                         TestEvaluators& evaluators);

}  // namespace gamay
