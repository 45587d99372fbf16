#include "exec/scan/scan.h"

#include "common/bits.h"
#include "common/bytes.h"
#include "exec/aggregation/partial_aggregation.h"
#include "exec/key_filter_board.h"
#include "exec/scan/filter_profile.h"
#include "exec/scan/key_choice.h"
#include "exec/scan/morsel_filter.h"
#include "exec/scan/stand_in_column.h"
#include "exec/scan/star_tree_reader.h"
#include "index/code_ranges.h"

namespace gamay {
namespace {

constexpr std::chrono::microseconds kAloneOnFewRowsFor{400};
constexpr size_t kThreadsWorthCounting = 1024;

size_t morselsIn(RowId row_count) { return (row_count + kMorselRows - 1) / kMorselRows; }

// Those of the window, unless the filter starts with a list of rows. Listed rows lie apart, and so
// count for more.
size_t rowsToTest(const SegmentFilter& filter, const ScannedSegment& segment) {
  constexpr size_t kRowsPerListed = 8;
  const auto* all = std::get_if<SegmentFilter::AllOf>(&filter.way);
  if (all != nullptr && !all->terms.empty()) return rowsToTest(all->terms[0], segment);
  const size_t window = segment.window().size();
  const auto* list = std::get_if<SegmentFilter::RowList>(&filter.way);
  if (list == nullptr || list->inverted || filter.nulls_pass) return window;
  return std::min(window, list->rows.size() * kRowsPerListed);
}

}  // namespace

// Filters a morsel into a list of rows, and only then reads the output columns, for those alone.
class Scan::Reader final : public Source {
 public:
  Reader(Scan& scan, const Waker& waker)
      : scan_(scan),
        morsels_(*scan.morsels_),
        waker_(waker),
        evaluators_(scan.context_),
        filter_(scan.node_.columns, evaluators_) {
    vectors_.reserve(scan.node_.outputs.size() + 1);
    for (const uint32_t column : scan.node_.outputs) {
      batch_.columns.push_back(&vectors_.emplace_back(scan.node_.columns[column].type));
    }
    if (scan.ranking_) {
      contenders_.emplace(*scan.ranking_);
      batch_.columns.push_back(&vectors_.emplace_back(TypeId::kLong));
    }
    if (scan.star_tree_query_) records_.emplace(*scan.star_tree_query_);
  }

  ~Reader() override {
    if (has_waited_) scan_.context_.key_filters->forget(waker_);
    scan_.rows_matched_ += rows_matched_;
    scan_.values_read_in_filter_ += filter_.valuesRead();
  }

  Flow produce(Operator& next) override {
    if (!scan_.awaitKeyFilters(waker_)) {
      has_waited_ = true;
      return Flow::kBlocked;
    }
    if (rows_done_ == row_count_) {
      if (!filterNextMorsel()) return Flow::kEnough;
      if (state_ != nullptr && state_->summary) return pushSummary(next);
      if (row_count_ == 0) return Flow::kMore;
      state_->outcome.store(ScanStats::Outcome::kMatched, std::memory_order_relaxed);
    }
    const bool only_counts = vectors_.empty() && !state_->route;
    const size_t count = std::min(only_counts ? kMorselRows : kBatchRows, row_count_ - rows_done_);
    const size_t first = runsBackward() ? row_count_ - rows_done_ - count : rows_done_;
    rows_done_ += count;
    if (contenders_) return pushKeys(std::span(rows_).subspan(first, count), next);
    rows_matched_ += count;
    if (state_->route) {
      return next.push(records_->read(*state_->route, std::span(rows_).subspan(first, count)));
    }
    for (size_t i = 0; i < vectors_.size(); ++i) {
      readOutput(i, std::span(rows_).subspan(first, count));
    }
    batch_.rows = Selection::first(count);
    return next.push(batch_);
  }

 private:
  Flow pushSummary(Operator& next) {
    skipRestOfSegment();
    if (scan_.context_.profiling == Profiling::kPlan || state_->is_summary_taken.exchange(true)) {
      return Flow::kMore;
    }
    state_->outcome = ScanStats::Outcome::kMatched;
    batch_of_summary_ = state_->summary.value().view();
    return next.push(batch_of_summary_);
  }

  Flow pushKeys(std::span<const RowId> rows, Operator& next) {
    const ScannedSegment& segment = state_->segment;
    if (!contenders_->mayBeIn(segment, rows.front(), rows.back())) return Flow::kMore;
    rows_matched_ += rows.size();
    for (const uint32_t output : scan_.ranking_->outputs)
      segment.read(scan_.node_.outputs[output], rows, vectors_[output]);
    const auto position = static_cast<uint32_t>(state_ - scan_.segments_.data());
    std::ranges::transform(rows, vectors_.back().resetFlat<int64_t>(rows.size()),
                           [&](RowId row) { return RowAddress{position, row}.packed(); });
    batch_.rows = Selection::first(rows.size());
    return next.push(batch_);
  }

  // False if none is left.
  bool filterNextMorsel() {
    rows_done_ = row_count_ = 0;
    const bool reads_rows = scan_.context_.profiling != Profiling::kPlan;
    // Any morsel of a segment lets a thread in to its tree, where it stays while there is work.
    if (state_ != nullptr && state_->route) {
      if (reads_rows && StarTreeReader::filterMorsel(*state_->route, filter_, rows_)) {
        row_count_ = rows_.size();
        return true;
      }
      skipRestOfSegment();
    }
    morsel_ = morsels_.take(morsel_);
    if (!morsel_) return false;
    if (!enterSegment()) {
      state_ = nullptr;
      skipRestOfSegment();
      return true;
    }
    if (state_->route || state_->summary) return true;
    if (state_->isPruned()) {
      skipRestOfSegment();
    } else if (reads_rows) {
      filterRows();
    }
    return true;
  }

  void skipRestOfSegment() { morsels_.skipRest(morsel_->segment); }

  // False if the sort can use none of its rows.
  bool enterSegment() {
    if (state_ == scan_.order_[morsel_->segment]) return true;
    state_ = scan_.order_[morsel_->segment];
    if (contenders_ && !contenders_->mayBeIn(state_->segment)) return false;
    const std::scoped_lock lock(state_->choosing);
    if (state_->filter || state_->route || state_->summary) return true;
    scan_.chooseWay(*state_, evaluators_);
    state_->outcome =
        state_->isPruned() ? ScanStats::Outcome::kPruned : ScanStats::Outcome::kNoMatch;
    return true;
  }

  bool runsBackward() const { return scan_.ranking_ && scan_.ranking_->runsBackward(); }

  // A segment's morsels are laid from one end of its window, so those past the other are empty.
  SegmentFilter::RowRange rowsOfMorsel() {
    const ScannedSegment& segment = state_->segment;
    const auto [window_begin, window_end] = segment.window();
    const size_t begin = window_begin / kBlockRows * kBlockRows;
    const size_t size = std::max(begin, roundUp(window_end, kBlockRows)) - begin;
    const size_t skipped = morsel_->number * kMorselRows;
    if (skipped + kMorselRows >= size) skipRestOfSegment();
    if (skipped >= size) return {};
    const size_t count = std::min(kMorselRows, size - skipped);
    const size_t first = begin + (runsBackward() ? size - skipped - count : skipped);
    return {static_cast<RowId>(first), std::min<RowId>(first + count, window_end)};
  }

  void filterRows() {
    const ScannedSegment& segment = state_->segment;
    const auto [first_row, end_row] = rowsOfMorsel();
    if (first_row >= end_row) return;
    if (const RowId candidate = firstCandidate(*state_->filter, first_row); candidate >= end_row) {
      const size_t morsels_without_match =
          runsBackward() ? 1 : (candidate - first_row) / kMorselRows;
      morsels_.skipTo(morsel_->segment, morsel_->number + morsels_without_match);
      return;
    }
    const size_t rows = end_row - first_row;
    const auto mask = std::span(mask_).first(roundUp(rows, kBlockRows) / 64);
    markLiveRows(first_row, mask);
    keepBitRange(mask, 0, rows);
    if (const SegmentFilter* test = contenders_ ? contenders_->testFor(segment) : nullptr)
      filter_.keepPassing(*test, segment, first_row, mask);
    filter_.keepPassing(*state_->filter, segment, first_row, mask);

    if (vectors_.empty()) {
      row_count_ = countBits(mask);
    } else {
      listBits(mask, first_row, rows_);
      row_count_ = rows_.size();
    }
  }

  void readOutput(size_t output, std::span<const RowId> rows) {
    const ScannedSegment& segment = state_->segment;
    const uint32_t column = scan_.node_.outputs[output];
    const Column* coded = segment.columns[column]->coded();
    if (coded != nullptr && scan_.aggregation_ != nullptr && scan_.context_.accelerate &&
        takesCompressedIds(*scan_.aggregation_, output)) {
      coded->read(rows, segment.specs[column].reads_nulls, vectors_[output]);
    } else {
      segment.read(column, rows, vectors_[output]);
    }
  }

  void markLiveRows(RowId first_row, std::span<uint64_t> mask) const {
    const LiveRows* live = state_->segment.live_rows;
    if (live == nullptr) {
      std::ranges::fill(mask, UINT64_MAX);
      return;
    }
    for (size_t i = 0, word = first_row / 64; i < mask.size(); ++i, ++word) {
      mask[i] = word < live->size() ? (*live)[word] : 0;
    }
  }

  Scan& scan_;
  MorselDealer& morsels_;
  const Waker& waker_;
  bool has_waited_ = false;
  TestEvaluators evaluators_;
  MorselFilter filter_;
  std::optional<MorselDealer::Morsel> morsel_;
  SegmentState* state_ = nullptr;

  std::array<uint64_t, kMorselMaskWords> mask_;
  Buffer<RowId> rows_;  // Not listed if there is no column to read.
  size_t row_count_ = 0;
  size_t rows_done_ = 0;
  uint64_t rows_matched_ = 0;
  std::vector<Vector> vectors_;
  BatchView batch_;
  BatchView batch_of_summary_;
  std::optional<StarTreeReader> records_;
  std::optional<Contenders> contenders_;
};

Scan::Scan(const ScanNode& node, const AggregateNode* aggregation,
           std::span<const PinnedSegment> segments, const QueryContext& context)
    : node_(node),
      aggregation_(aggregation),
      context_(context),
      filter_(takeFilterApart(node, context.parameters)),
      absent_columns_(node.columns.begin(), node.columns.end()),
      segments_(segments.size()) {
  order_.reserve(segments.size());
  std::vector<ShreddedPath> paths;
  if (std::ranges::any_of(node.columns,
                          [](const ScanColumn& spec) { return spec.sole_use.has_value(); })) {
    for (const ScanColumn& spec : node.columns) paths.emplace_back(spec, context);
  }
  for (size_t i = 0; i < segments.size(); ++i) {
    SegmentState& state = segments_[i];
    state.segment = {.specs = node.columns, .row_count = segments[i].row_count};
    state.segment.columns.reserve(node.columns.size());
    for (size_t position = 0; position < node.columns.size(); ++position) {
      const Column* column = columnOf(*segments[i].segment, position);
      if (!paths.empty()) column = paths[position].standInFor(*column);
      if (auto other =
              makeStandInColumn(*column, segments[i].row_count, node.columns[position], context)) {
        column = stand_in_columns_.emplace_back(std::move(other)).get();
      }
      state.segment.columns.push_back(column);
    }
    state.segment.live_rows = segments[i].live_rows.get();
    if (state.segment.live_rows == nullptr &&
        segments[i].row_count == segments[i].segment->rowCount() &&
        mayRunOnTrees(filter_, state.segment, segments[i].segment->starTrees())) {
      state.star_trees = segments[i].segment->starTrees();
    }
    order_.push_back(&state);
  }
  dealMorsels();
  if (aggregation != nullptr && context.accelerate)
    summary_query_ = SummaryQuery::of(*aggregation, node);
  const auto has_trees = [](const SegmentState& state) { return !state.star_trees.empty(); };
  if (aggregation != nullptr && context.accelerate && !context.skips_star_trees &&
      std::ranges::any_of(segments_, has_trees)) {
    star_tree_query_ = StarTreeQuery::of(*aggregation, node);
  }
  // A tree's records are too few for a key filter to be worth the wait.
  if (node.key_filters.empty() || star_tree_query_ || morsels_->countLeft(1) == 0) return;
  lacks_key_filters_ = usesKeyFilters(context);
  if (context.profiling == Profiling::kPlan && context.accelerate) {
    addKeyTests(filter_, node,
                std::vector<std::shared_ptr<const KeyFilter>>(node.key_filters.size()));
  }
}

void Scan::dealMorsels() {
  morsels_.emplace(order_.size(), /*in_order=*/ranking_.has_value());
  for (uint32_t i = 0; i < order_.size(); ++i) {
    morsels_->setMorselCount(i, morselsIn(order_[i]->segment.row_count));
  }
}

void Scan::rankBy(Ranking ranking) {
  std::ranges::sort(order_, {}, [&](const SegmentState* state) {
    return std::pair(ranking.bestPrefixIn(state->segment), state);
  });
  ranking_ = std::move(ranking);
  dealMorsels();
}

void Scan::fetch(uint32_t segment, std::span<const RowId> rows, Batch& out) {
  for (size_t i = 0; i < node_.outputs.size(); ++i)
    segments_[segment].segment.read(node_.outputs[i], rows, out.columns[i]);
  out.row_count = rows.size();
  rows_fetched_ += rows.size();
}

bool Scan::awaitKeyFilters(const Waker& waker) {
  if (!lacks_key_filters_) return true;
  std::vector<std::shared_ptr<const KeyFilter>> keys;
  for (const KeyFilterUse& use : node_.key_filters) {
    if (!keys.emplace_back(context_.key_filters->await(use.filter, waker))) return false;
  }
  std::call_once(adding_key_filters_, [&] { addKeyTests(filter_, node_, keys); });
  lacks_key_filters_ = false;
  return true;
}

void Scan::chooseWay(SegmentState& state, TestEvaluators& evaluators) {
  if (!context_.accelerate) {
    state.filter = filterAsWritten(filter_, state.segment, evaluators);
    return;
  }
  if (isOutOfBounds(filter_, state.segment)) {
    state.filter = SegmentFilter{SegmentFilter::Constant{false}};
    return;
  }
  const auto summarize = [&] {
    if (summary_query_) state.summary = summary_query_->answer(state.segment);
    return state.summary.has_value();
  };
  if (filter_.terms.empty() && summarize()) return;
  std::optional<StarTreeChooser> trees;
  if (star_tree_query_) {
    trees.emplace(*star_tree_query_, state.star_trees, state.segment.row_count, winning_scan_cost_,
                  evaluators);
    state.route = trees->chooseIfSure(filter_);
    if (state.route) return;
  }
  FilterDraft draft = draftScanFilter(filter_, state.segment, evaluators);
  if (!filter_.terms.empty() && draft.isConstant(true) && summarize()) return;
  if (trees && !draft.isConstant(false)) state.route = trees->chooseIfCheaper(draft);
  if (state.route) return;
  state.filter = finishFilter(std::move(draft));
  if (!state.isPruned() && rowsToTest(*state.filter, state.segment) > kMorselRows)
    reads_many_rows_ = true;
}

const Column* Scan::columnOf(const Segment& segment, size_t position) const {
  const ScanColumn& spec = node_.columns[position];
  const Column* column = segment.findColumn(spec.id);
  if (column == nullptr) return &absent_columns_[position];
  // A timestamp index's column stands for dateTrunc(), which is a LONG in Pinot's dialects.
  const bool reads_millis = spec.type == TypeId::kLong && column->type() == TypeId::kTimestamp;
  if (column->type() != spec.type && !reads_millis) {
    fail(ErrorCode::kSqlRuntime,
         "column {} of table {} is {}, but a segment stores it as {}: build that segment again",
         spec.name, node_.table, spec.type.name(), column->type().name());
  }
  return column;
}

std::unique_ptr<Source> Scan::makeSource(const Waker& waker) {
  return std::make_unique<Reader>(*this, waker);
}

size_t Scan::partsLeft() const {
  // Where trees or narrow windows stand in for the rows, the morsels left overstate the work.
  if (!reads_many_rows_ && std::chrono::steady_clock::now() - made_at_ < kAloneOnFewRowsFor)
    return 1;
  return morsels_->countLeft(kThreadsWorthCounting);
}

std::vector<std::optional<IntegerRange>> Scan::outputBounds() const {
  std::vector<std::optional<IntegerRange>> all;
  all.reserve(node_.outputs.size());
  for (const uint32_t position : node_.outputs) {
    std::optional<IntegerRange>& bounds = all.emplace_back();
    for (const SegmentState& state : segments_) {
      if (state.segment.row_count == 0) continue;
      const auto own = state.segment.columns[position]->integerBounds();
      if (!own) {
        bounds.reset();
        break;
      }
      bounds = spanning(bounds.value_or(*own), *own);
    }
  }
  return all;
}

ScanStats Scan::stats() const {
  const size_t outputs_read = ranking_ ? ranking_->outputs.size() : node_.outputs.size();
  ScanStats stats{.rows_matched = rows_matched_,
                  .values_read_in_filter = values_read_in_filter_,
                  .values_read_after_filter =
                      (rows_matched_ * outputs_read) + (rows_fetched_ * node_.outputs.size())};
  stats.segments.reserve(segments_.size());
  for (const SegmentState& state : segments_) {
    stats.rows_total += state.segment.row_count;
    if (state.is_summary_taken) stats.rows_matched += state.segment.row_count;
    stats.segments.push_back(state.outcome);
  }
  if (context_.profiling == Profiling::kOff) return stats;
  FilterDescriber describer(node_, context_.parameters);
  for (const SegmentState& state : segments_) {
    if (state.isPruned()) continue;
    const RowId rows = state.segment.row_count;
    if (state.route) stats.profile.add(FilterProfile{{{.way = "STARTREE_INDEX"}}, 1, rows});
    if (state.summary) stats.profile.add(FilterProfile{{{.way = "SEGMENT_METADATA"}}, 1, rows});
    if (state.filter) stats.profile.add(describer.describe(*state.filter, rows));
  }
  return stats;
}

}  // namespace gamay
