#include "exec/scan/star_tree_choice.h"

#include <algorithm>

#include "exec/scan/morsel_filter.h"
#include "expr/aggregate.h"
#include "expr/expr_columns.h"
#include "segment/packed_column.h"

namespace gamay {
namespace {

// On the scale of code_choice.cpp. They err in favour of the scan.
constexpr Cost kScanPerSegment{1000};
constexpr Cost kScanPerBlock{8};  // Whatever the filter.
constexpr Cost kGroupPerKey{1.5};
constexpr Cost kAddPerValue{0.7};
constexpr Cost kAddPerValueToSketchOrSet{4};
constexpr Cost kMergePerNumber{1.5};
// Besides its entries, of which a sketch or set has no more than it has rows.
constexpr Cost kMergePerSketchOrSet{150};
constexpr Cost kVisitPerNode{20};
// A filter's estimate leaves out finding its blocks, which are scattered and seldom in the cache.
constexpr Cost kReachPerRecordBlock{80};
constexpr Cost kReachPerRecordRange{40};

// The walk is lost if the scan wins after all, so it may cost only this share of the scan.
constexpr double kWalkShareMax = 0.04;
constexpr size_t kVisitsMin = 64;
// Beside a dearer scan than this, trying a tree costs next to nothing.
constexpr Cost kCheapScanMax{100'000};
constexpr double kAlikeScansRatio = 1.5;

// A walk picks the blocks that are read, so more samples of them all would tell little more.
constexpr size_t kRecordBlockSamples = 2;

const FilterTest* testOf(const FilterTerm& term) { return &term.test; }
const FilterTest* testOf(const FilterDraft& draft) { return draft.choice.filter.test; }

void forEachColumnTested(const auto& filter, const auto& visit) {
  for (const auto& term : filter.terms) forEachColumnTested(term, visit);
  if (const FilterTest* test = testOf(filter)) {
    for (const uint32_t column : test->columns) visit(column);
  }
}

CodeSet unionOf(const CodeSet& a, const CodeSet& b) {
  std::vector<IntegerRange> ranges(a.ranges().begin(), a.ranges().end());
  ranges.insert(ranges.end(), b.ranges().begin(), b.ranges().end());
  return CodeSet(std::move(ranges));
}

// Codes of `column` without which no record passes. Nothing if the draft does not limit them.
std::optional<CodeSet> codesRequired(const FilterDraft& draft, const PackedIntegers& column) {
  if (draft.kind == FilterTerm::Kind::kTest) {
    const SegmentFilter& filter = draft.choice.filter;
    const auto* way = std::get_if<SegmentFilter::PackedCodes>(&filter.way);
    if (way == nullptr || way->packed != &column || filter.nulls_pass) return std::nullopt;
    return way->codes;
  }
  const bool any_of = draft.kind == FilterTerm::Kind::kAnyOf;
  std::optional<CodeSet> required;
  for (const FilterDraft& term : draft.terms) {
    std::optional<CodeSet> own = codesRequired(term, column);
    if (!own) {
      if (any_of) return std::nullopt;
    } else if (!required) {
      required = std::move(own);
    } else if (any_of) {
      required = unionOf(*required, *own);
    } else {
      required = unionOf(required->complement(), own->complement()).complement();
    }
  }
  return required;
}

// Calls `visit` once with the number of each span of `size` records that the ranges touch.
void forEachSpanTouched(std::span<const RecordRange> ranges, uint32_t size, const auto& visit) {
  uint32_t next = 0;
  for (const RecordRange range : ranges) {
    for (next = std::max(next, range.begin / size); next <= (range.end - 1) / size; ++next) {
      visit(next);
    }
  }
}

Cost filterCost(const FilterDraft& filter, const StarTree::Cover& cover, RowId record_count) {
  double blocks = 0;
  forEachSpanTouched(cover.ranges, kBlockRows, [&](uint32_t) { ++blocks; });
  return kReachPerRecordBlock * blocks + kReachPerRecordRange * cover.ranges.size() +
         expectedCost(filter, static_cast<double>(cover.record_count) / record_count,
                      std::min(1.0, blocks * kBlockRows / record_count));
}

void addDimensionsOf(const Expr& expr, StarTreeQuery& query) {
  query.row_cost += kGroupPerKey;
  query.record_cost += kGroupPerKey;
  forEachColumn(expr, [&](const Expr& column) {
    if (std::ranges::count(query.dimension_outputs, column.index) == 0) {
      query.dimension_outputs.push_back(column.index);
    }
  });
}

// False if no tree could store its states.
bool addCall(const AggregateCall& call, StarTreeQuery& query) {
  const bool has_argument = !call.arguments.empty();
  if (call.arguments.size() > 1 || (has_argument && call.arguments[0].kind != ExprKind::kColumn)) {
    return false;
  }
  AggregateForm form = resolveAggregate(call);
  if (form.state_key.empty()) return false;

  StarTreeQuery::Call& added = query.calls.emplace_back();
  added = {.state_key = std::move(form.state_key), .state_count = form.state_types.size()};
  if (has_argument) {
    const ScanColumn& column = query.scan->columns[query.scan->outputs[call.arguments[0].index]];
    added.column = column.id;
    added.skips_nulls = column.reads_nulls;
  }
  if (call.filter) addDimensionsOf(*call.filter, query);
  query.state_types.insert(query.state_types.end(), form.state_types.begin(),
                           form.state_types.end());

  if (const Type first = form.state_types[0]; first.is_array || first == TypeId::kBytes) {
    query.row_cost += kAddPerValueToSketchOrSet;
    query.record_cost += kMergePerSketchOrSet;
  } else {
    if (has_argument) query.row_cost += kAddPerValue;
    query.record_cost += kMergePerNumber * added.state_count;
  }
  return true;
}

// Calls `visit` with each of the scan's columns that must be a dimension.
void forEachDimension(const StarTreeQuery& query, const auto& filter, const auto& visit) {
  for (const uint32_t output : query.dimension_outputs) visit(query.scan->outputs[output]);
  forEachColumnTested(filter, visit);
}

// A route that has its columns and nothing more. Null if the tree lacks one.
std::unique_ptr<StarTreeRoute> findColumns(const StarTreeQuery& query, const auto& filter,
                                           const StarTree& tree) {
  const std::span<const ScanColumn> specs = query.scan->columns;
  bool has_all = true;
  forEachDimension(query, filter, [&](uint32_t column) {
    const std::optional<size_t> position = tree.findDimension(specs[column].id);
    has_all &= position && !specs[column].type.is_array &&
               tree.dimension(*position).type().physical() == specs[column].type.physical();
  });
  if (!has_all) return nullptr;

  auto route = std::make_unique<StarTreeRoute>();
  route->records = {.specs = specs,
                    .columns = std::vector<const Column*>(specs.size()),
                    .row_count = tree.recordCount(),
                    .block_samples_max = kRecordBlockSamples};
  forEachDimension(query, filter, [&](uint32_t column) {
    route->records.columns[column] = &tree.dimension(tree.findDimension(specs[column].id).value());
  });
  route->states.reserve(query.state_types.size());
  for (const StarTreeQuery::Call& call : query.calls) {
    const auto states = tree.findStates(call.column, call.state_key, call.skips_nulls);
    if (states.size() != call.state_count) return nullptr;
    for (const std::unique_ptr<Column>& state : states) route->states.push_back(state.get());
  }
  if (!std::ranges::equal(route->states, query.state_types, {}, &Column::type)) return nullptr;
  return route;
}

std::vector<StarTree::Demand> demandsOn(const StarTreeQuery& query, const FilterDraft& filter,
                                        const StarTree& tree) {
  std::vector<StarTree::Demand> demands(tree.dimensionCount());
  forEachDimension(query, filter, [&](uint32_t column) {
    const size_t position = tree.findDimension(query.scan->columns[column].id).value();
    StarTree::Demand& demand = demands[position];
    if (std::exchange(demand.is_read, true)) return;
    demand.codes = codesRequired(filter, tree.dimension(position).packed()->codes);
  });
  return demands;
}

}  // namespace

// One value of a column that has several cannot be true of every row, so such a test must be run.
bool mayRunOnTrees(const FilterTerm& filter, const ScannedSegment& segment,
                   std::span<const std::unique_ptr<StarTree>> trees) {
  const auto defeats_all = [&](const FilterTerm& term) {
    const std::optional<ValueTest>& test = term.test.value_test;
    if (!test || !test->call || test->call->function != "equals" || term.test.negated) return false;
    const ScanColumn& spec = segment.specs[test->column];
    const PackedColumn* packed = segment.columns[test->column]->packed();
    const auto has_it = [&](const auto& tree) { return tree->findDimension(spec.id).has_value(); };
    return packed != nullptr && packed->codes.bounds().min < packed->codes.bounds().max &&
           std::ranges::none_of(trees, has_it);
  };
  return !trees.empty() && std::ranges::none_of(filter.terms, defeats_all);
}

std::optional<StarTreeQuery> StarTreeQuery::of(const AggregateNode& aggregation,
                                               const ScanNode& scan) {
  StarTreeQuery query{.scan = &scan};
  for (const Expr& key : aggregation.keys) addDimensionsOf(key, query);
  for (const AggregateCall& call : aggregation.calls) {
    if (!addCall(call, query)) return std::nullopt;
  }
  return query;
}

template <typename Filter>
void StarTreeChooser::findBestOffer(const Filter& filter, size_t visits_max) {
  const auto total = [](const Offer& offer) { return offer.filter_cost + offer.merge_cost; };
  for (const std::unique_ptr<StarTree>& tree : trees_) {
    Offer offer{.route = findColumns(query_, filter, *tree)};
    if (offer.route == nullptr) continue;
    offer.filter = draftFilter(filter, offer.route->records, evaluators_);
    if (!offer.filter.isConstant(false)) {
      offer.cover = tree->cover(demandsOn(query_, offer.filter, *tree), visits_max);
    }
    offer.filter_cost = filterCost(offer.filter, offer.cover, tree->recordCount());
    offer.merge_cost = query_.record_cost * offer.cover.record_count;
    is_cut_short_ |= offer.cover.is_cut_short;
    if (!offer_ || total(offer) < total(*offer_)) offer_ = std::move(offer);
  }
}

Cost StarTreeChooser::leastScanCost() const {
  return kScanPerSegment + kScanPerBlock * (row_count_ / double{kBlockRows});
}

std::unique_ptr<StarTreeRoute> StarTreeChooser::chooseIfSure(const FilterTerm& filter) {
  if (winning_scan_cost_.load() > Cost{}) return nullptr;
  findBestOffer(filter, kVisitsMin);
  if (!offer_ || is_cut_short_) return nullptr;
  const Cost loss_max = offer_->merge_cost - query_.row_cost * offer_->cover.row_count;
  return offer_->filter_cost + std::max(loss_max, Cost{}) < leastScanCost() ? takeOffer() : nullptr;
}

std::unique_ptr<StarTreeRoute> StarTreeChooser::chooseIfCheaper(const FilterDraft& rows_filter) {
  const double rows_passing = rows_filter.choice.estimate.row_share * row_count_;
  const Cost scan_cost =
      leastScanCost() + expectedCost(rows_filter) + query_.row_cost * rows_passing;
  if (scan_cost < winning_scan_cost_.load() * kAlikeScansRatio) return nullptr;
  const size_t visits =
      std::max(kVisitsMin, static_cast<size_t>(scan_cost * kWalkShareMax / kVisitPerNode));
  // The draft may be rid of the tests that no tree could run, and a longer walk may find less.
  if (!offer_ || (is_cut_short_ && visits >= 2 * kVisitsMin)) findBestOffer(rows_filter, visits);
  if (!offer_) return nullptr;
  // The covered records are taken to pass as often as their rows do.
  const auto rows_covered = static_cast<double>(offer_->cover.row_count);
  const double share = rows_passing / std::max({rows_passing, rows_covered, 1.0});
  if (offer_->filter_cost + offer_->merge_cost * share < scan_cost) return takeOffer();
  if (scan_cost < kCheapScanMax) winning_scan_cost_ = scan_cost;
  return nullptr;
}

std::unique_ptr<StarTreeRoute> StarTreeChooser::takeOffer() {
  Offer& offer = offer_.value();
  StarTreeRoute& route = *offer.route;
  // The walk only spares reading. The whole filter still decides.
  route.filter = finishFilter(std::move(offer.filter));
  route.ranges = std::move(offer.cover.ranges);
  forEachSpanTouched(route.ranges, kMorselRows,
                     [&](uint32_t morsel) { route.morsels.push_back(morsel); });
  return std::move(offer.route);
}

}  // namespace gamay
