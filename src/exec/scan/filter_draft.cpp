#include "exec/scan/filter_draft.h"

#include <algorithm>

#include "segment/packed_column.h"

namespace gamay {
namespace {

// The cost of settling a row. A term that can raise an error comes after all that cannot, and
// keeps its place among its like, since any term written before it may be its guard.
double rank(const FilterDraft& term, bool settles_by_passing) {
  if (term.may_fail) return std::numeric_limits<double>::infinity();
  const TestChoice& choice = term.choice;
  const FilterEstimate& estimate = choice.estimate;
  const Cost cost = std::min(estimate.cost(), choice.lookup ? choice.lookup->cost : Cost::max());
  const double settled = settles_by_passing ? estimate.row_share : 1 - estimate.row_share;
  return cost.count() / std::max(settled, 1e-6);
}

FilterDraft constantDraft(bool passes) {
  return {.choice = {.filter = {SegmentFilter::Constant{passes}}}};
}

FilterEstimate combine(const std::vector<FilterDraft>& terms, bool any_of) {
  FilterEstimate total;
  double unsettled = 1;
  for (const FilterDraft& term : terms) {
    const FilterEstimate& estimate = term.choice.estimate;
    total.block_cost += estimate.block_cost;
    total.row_cost += estimate.row_cost * unsettled;
    unsettled *= any_of ? 1 - estimate.row_share : estimate.row_share;
  }
  total.row_share = any_of ? 1 - unsettled : unsettled;
  return total;
}

// What the extremes of an integer column show of every row, if anything.
std::optional<bool> settleByBounds(const FilterTest& test, const ScannedSegment& segment) {
  if (!test.value_test || !test.value_test->accepted_ranges) return std::nullopt;
  const uint32_t position = test.value_test->column;
  const Column& column = *segment.columns[position];
  const std::optional<IntegerRange> bounds = column.integerBounds();
  if (!bounds || (segment.specs[position].reads_nulls && column.mayHaveNulls())) return {};
  const auto is_above = [](const ValueRange& range, int64_t value) {
    if (range.low.isNull()) return false;
    return range.low.as<int64_t>() > value ||
           (range.low.as<int64_t>() == value && !range.includes_low);
  };
  const auto is_below = [](const ValueRange& range, int64_t value) {
    if (range.high.isNull()) return false;
    return range.high.as<int64_t>() < value ||
           (range.high.as<int64_t>() == value && !range.includes_high);
  };
  for (const ValueRange& range : *test.value_test->accepted_ranges) {
    if (is_above(range, bounds->max) || is_below(range, bounds->min)) continue;
    // An array may have no element.
    const bool covers = !is_above(range, bounds->min) && !is_below(range, bounds->max) &&
                        !segment.specs[position].type.is_array;
    return covers ? std::optional(!test.negated) : std::nullopt;
  }
  return test.negated;
}

FilterDraft draftTest(const FilterTest& test, const ScannedSegment& segment,
                      TestEvaluators& evaluators) {
  FilterDraft draft{.choice = chooseForTest(test, segment, evaluators)};
  draft.choice.filter.test = &test;
  draft.may_fail = draft.choice.may_fail;
  return draft;
}

// Gathers the terms of an AND or an OR.
class TermsDraft {
 public:
  TermsDraft(FilterTerm::Kind kind, size_t count_max)
      : any_of_(kind == FilterTerm::Kind::kAnyOf), whole_{.kind = kind} {
    whole_.terms.reserve(count_max);
  }

  // False if the term settles the whole.
  bool add(FilterDraft&& term) {
    if (term.isConstant(any_of_)) return false;
    whole_.may_fail |= term.may_fail;
    if (!term.isConstant(!any_of_)) whole_.terms.push_back(std::move(term));
    return true;
  }

  FilterDraft finish() && {
    if (whole_.terms.empty()) return constantDraft(!any_of_);
    const auto rank_of = [&](const FilterDraft& term) { return rank(term, any_of_); };
    if (!std::ranges::is_sorted(whole_.terms, {}, rank_of)) {
      std::ranges::stable_sort(whole_.terms, {}, rank_of);
    }
    whole_.choice.estimate = combine(whole_.terms, any_of_);
    return std::move(whole_);
  }

 private:
  const bool any_of_;
  FilterDraft whole_;
};

// `term` is an AND or an OR.
FilterDraft draftTerms(const auto& term, const ScannedSegment& segment,
                       TestEvaluators& evaluators) {
  TermsDraft whole(term.kind, term.terms.size());
  for (const auto& child : term.terms) {
    if (!whole.add(draftFilter(child, segment, evaluators))) {
      return constantDraft(term.kind == FilterTerm::Kind::kAnyOf);
    }
  }
  return std::move(whole).finish();
}

bool comparesSortedColumn(const FilterTerm& term, const ScannedSegment& segment) {
  const std::optional<ValueTest>& test = term.test.value_test;
  if (!test || !test->accepted_ranges) return false;
  const PackedColumn* packed = segment.columns[test->column]->packed();
  return packed != nullptr && packed->sorted;
}

SegmentFilter join(FilterTerm::Kind kind, std::vector<SegmentFilter> terms) {
  if (terms.size() == 1) return std::move(terms[0]);
  if (kind == FilterTerm::Kind::kAnyOf) return {SegmentFilter::AnyOf{std::move(terms)}};
  return {SegmentFilter::AllOf{std::move(terms)}};
}

// `rows_left` and `blocks_left` are the shares that earlier terms are expected to leave.
void narrowBy(const FilterDraft& term, double& rows_left, double& blocks_left) {
  rows_left *= term.choice.estimate.row_share;
  blocks_left = std::min(blocks_left * term.choice.estimate.block_share, rows_left * kBlockRows);
}

SegmentFilter finish(FilterDraft& term, double rows_left, double blocks_left) {
  if (term.kind == FilterTerm::Kind::kTest) {
    return std::move(term.choice).settle(rows_left, blocks_left);
  }
  std::vector<SegmentFilter> terms;
  terms.reserve(term.terms.size());
  for (FilterDraft& part : term.terms) {
    terms.push_back(finish(part, rows_left, blocks_left));
    if (term.kind == FilterTerm::Kind::kAnyOf) continue;
    if (terms.back().isConstant(false)) return std::move(terms.back());
    narrowBy(part, rows_left, blocks_left);
  }
  return join(term.kind, std::move(terms));
}

}  // namespace

bool isOutOfBounds(const FilterTerm& filter, const ScannedSegment& segment) {
  if (filter.kind == FilterTerm::Kind::kAllOf) {
    return std::ranges::any_of(
        filter.terms, [&](const FilterTerm& part) { return isOutOfBounds(part, segment); });
  }
  return settleByBounds(filter.test, segment) == false;
}

FilterDraft draftScanFilter(const FilterTerm& filter, ScannedSegment& segment,
                            TestEvaluators& evaluators) {
  TermsDraft whole(filter.kind, filter.terms.size());
  for (const bool is_sorted : {true, false}) {
    for (const FilterTerm& term : filter.terms) {
      if (comparesSortedColumn(term, segment) != is_sorted) continue;
      FilterDraft draft = draftFilter(term, segment, evaluators);
      const SegmentFilter& chosen = draft.choice.filter;
      const auto* rows = std::get_if<SegmentFilter::RowRange>(&chosen.way);
      if (rows != nullptr && !chosen.nulls_pass) {
        segment.window_begin = rows->begin;
        segment.window_end = rows->end;
      }
      if (!whole.add(std::move(draft))) return constantDraft(false);
    }
  }
  return std::move(whole).finish();
}

FilterDraft draftFilter(const FilterTerm& filter, const ScannedSegment& segment,
                        TestEvaluators& evaluators) {
  if (filter.kind != FilterTerm::Kind::kTest) return draftTerms(filter, segment, evaluators);
  const std::optional<bool> passes = settleByBounds(filter.test, segment);
  return passes ? constantDraft(*passes) : draftTest(filter.test, segment, evaluators);
}

FilterDraft draftFilter(const FilterDraft& open, const ScannedSegment& segment,
                        TestEvaluators& evaluators) {
  if (open.kind != FilterTerm::Kind::kTest) return draftTerms(open, segment, evaluators);
  const FilterTest* test = open.choice.filter.test;
  return test != nullptr ? draftTest(*test, segment, evaluators)
                         : constantDraft(open.isConstant(true));
}

Cost expectedCost(const FilterDraft& draft, double rows_left, double blocks_left) {
  if (draft.kind == FilterTerm::Kind::kTest) {
    const TestChoice& choice = draft.choice;
    return std::min(choice.estimate.block_cost * blocks_left + choice.estimate.row_cost * rows_left,
                    choice.lookup ? choice.lookup->cost : Cost::max());
  }
  Cost total{};
  for (const FilterDraft& part : draft.terms) {
    total += expectedCost(part, rows_left, blocks_left);
    if (draft.kind == FilterTerm::Kind::kAllOf) narrowBy(part, rows_left, blocks_left);
  }
  return total;
}

SegmentFilter finishFilter(FilterDraft draft) { return finish(draft, 1, 1); }

SegmentFilter filterAsWritten(const FilterTerm& filter, const ScannedSegment& segment,
                              TestEvaluators& evaluators) {
  if (filter.test.vector_search) return finishFilter(draftTest(filter.test, segment, evaluators));
  if (filter.kind == FilterTerm::Kind::kTest) {
    return {.way = SegmentFilter::Evaluate{&filter.test}, .test = &filter.test};
  }
  std::vector<SegmentFilter> terms;
  terms.reserve(filter.terms.size());
  for (const FilterTerm& part : filter.terms) {
    terms.push_back(filterAsWritten(part, segment, evaluators));
  }
  return join(filter.kind, std::move(terms));
}

}  // namespace gamay
