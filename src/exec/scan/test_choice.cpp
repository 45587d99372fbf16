#include "exec/scan/test_choice.h"

#include <numeric>

#include "common/status.h"
#include "exec/scan/code_choice.h"
#include "exec/scan/key_choice.h"
#include "exec/scan/nearest_choice.h"
#include "exec/scan/text_sieve.h"

namespace gamay {
namespace {

constexpr Cost kEvaluatePerText{200};
// Fewer rows are evaluated sooner than an index could be asked about them.
constexpr RowId kTextsWorthAnEstimate = 8;
constexpr Cost kLookUpPerId{1.3};
constexpr Cost kSiftPerRowAtBest{0.5};
constexpr double kBlocksWorthAnEstimate = 0.1;  // As a share of the segment's.

// Chooses for a test of one value of one column, or of each of its elements.
class ValueTestChooser {
 public:
  ValueTestChooser(const FilterTest& test, const ScannedSegment& segment,
                   TestEvaluators& evaluators)
      : test_(test),
        segment_(segment),
        evaluators_(evaluators),
        column_(withCodes(segment.columns[test.columns[0]])),
        dictionary_(column_.dictionary()),
        is_array_(column_.type().is_array),
        wanted_(is_array_ || !test.negated) {}

  // For the rows that are not null. Nothing if only evaluation can tell.
  std::optional<TestChoice> choose() const {
    const auto& ranges = test_.value_test->accepted_ranges;
    for (const auto& index : column_.indexes()) {
      if (ranges && !index->mayHoldAny(*ranges)) {
        TestChoice choice = constantChoice(test_.negated);
        choice.filter.index_name = index->name();
        return choice;
      }
      if (auto choice = offerCall(*index)) return choice;
      if (auto choice = offerSifting(*index)) return choice;
    }
    if (std::optional<CodeSet> accepted = ranges ? codesFor(column_, *ranges) : std::nullopt) {
      return chooseForAccepted(std::move(*accepted));
    }
    if (auto choice = offerGrowingEntries()) return choice;
    const bool entries_repeat =
        dictionary_ &&
        dictionary_->size <= std::max<size_t>(segment_.window().size() / 4, kBlockRows);
    if (!entries_repeat) return offerSieve();
    std::optional<CodeSet> ids = idsThatGive(wanted_, CodeSet({allIds()}));
    return ids ? std::optional(chooseForWanted(std::move(*ids))) : std::nullopt;
  }

  // An error if evaluating the test raises one, as it does for a malformed constant.
  Result<bool> nullsPass() const {
    Vector null(column_.type().element());
    null.pushNull();
    return catchFailure(
        [&] { return evaluators_.valuesGive(test_, null, !test_.negated)[0] != 0 && !is_array_; });
  }

 private:
  IntegerRange allIds() const { return {0, int64_t{dictionary_->size} - 1}; }

  // "No element matches" is not "some element does not match".
  TestChoice chooseForWanted(CodeSet codes) const {
    return chooseForCodes(std::move(codes), is_array_ && test_.negated, test_, segment_);
  }
  // `codes` make the condition true, and all others make it false.
  TestChoice chooseForAccepted(CodeSet codes) const {
    return chooseForWanted(wanted_ ? std::move(codes) : codes.complement());
  }

  std::optional<TestChoice> offerSieve() const {
    auto sieve = TextSieve::of(test_, *segment_.columns[test_.columns[0]]);
    if (!sieve) return std::nullopt;
    TestChoice choice = evaluationChoice(test_, segment_);
    choice.filter.way = SegmentFilter::Evaluate{&test_, std::move(sieve)};
    return choice;
  }

  // Evaluates the test once for each of `candidates`. Nothing if an entry raises an error, as it
  // may be one that no row left by the other tests has.
  std::optional<CodeSet> idsThatGive(bool wanted, const CodeSet& candidates) const {
    std::vector<IntegerRange> found;
    Buffer<uint32_t> batch;
    Vector ids(column_.type().element());
    Vector values;
    const auto evaluate_batch = [&] {
      std::ranges::copy(batch, ids.resetIds(batch.size(), *dictionary_));
      const auto flags = evaluators_.valuesGive(test_, ids.flat(values), wanted);
      for (size_t i = 0; i < batch.size(); ++i) {
        if (flags[i] != 0) addId(batch[i], found);
      }
      batch.clear();
    };
    const Status status = catchFailure([&] {
      for (const IntegerRange range : candidates.ranges()) {
        for (int64_t first = range.min; first <= range.max;) {
          const auto count = std::min<int64_t>(range.max + 1 - first, kBatchRows - batch.size());
          uint32_t* slots = batch.extend(count);
          std::iota(slots, slots + count, first);
          first += count;
          if (batch.size() == kBatchRows) evaluate_batch();
        }
      }
      if (!batch.empty()) evaluate_batch();
    });
    return status.ok() ? std::optional(CodeSet(std::move(found))) : std::nullopt;
  }

  // A consuming segment has no window to show that few rows will be left. So whether to evaluate
  // each entry of a large dictionary instead is decided once the other tests are estimated.
  std::optional<TestChoice> offerGrowingEntries() const {
    if (column_.growingCodes() == nullptr || !dictionary_ || dictionary_->size <= kBlockRows ||
        dictionary_->size > segment_.row_count / 4) {
      return std::nullopt;
    }
    TestChoice choice = evaluationChoice(test_, segment_);
    choice.lookup = {"", kEvaluatePerValue * dictionary_->size, [*this] {
                       std::optional<CodeSet> ids = idsThatGive(wanted_, CodeSet({allIds()}));
                       return ids ? chooseForWanted(std::move(*ids))
                                  : evaluationChoice(test_, segment_);
                     }};
    return choice;
  }

  // Evaluation, with a lookup in `index` to stand in for it, if that serves the test's call.
  std::optional<TestChoice> offerCall(const Index& index) const {
    const auto& call = test_.value_test->call;
    if (!call || test_.value_test->accepted_ranges || (is_array_ && !dictionary_)) return {};
    const SegmentFilter::RowRange window = segment_.window();
    if (window.size() < std::min<size_t>(kTextsWorthAnEstimate, segment_.row_count / kBlockRows))
      return {};
    IndexedCall asked{call->function, call->constants};
    asked.parsed = &evaluators_.parsedCallOf(test_);
    if (!dictionary_)
      std::tie(asked.first_text, asked.end_text) = std::pair(window.begin, window.end);
    const uint32_t text_count = dictionary_ ? dictionary_->size : segment_.row_count;
    if (text_count == 0 || !nullsPass().ok()) return std::nullopt;

    Index::Estimate estimate;
    std::function<TestChoice()> run;
    if (const auto exact = index.estimateTexts(asked)) {
      estimate = *exact;
      run = [=, *this, &index] { return chooseForTexts(index.findTexts(asked, text_count)); };
    } else if (auto candidates = index.candidateEntries(asked)) {
      const double count = candidates->shareOf(allIds()) * text_count;
      estimate = {static_cast<uint64_t>(count), kEvaluatePerText * count};
      run = [*this, candidates = std::move(*candidates)] {
        std::optional<CodeSet> ids = idsThatGive(true, candidates);
        return ids ? chooseForAccepted(std::move(*ids)) : evaluationChoice(test_, segment_);
      };
    }
    if (!run || estimate.cost >= kEvaluatePerText * std::max<size_t>(text_count, kBlockRows)) {
      return std::nullopt;
    }
    const double share = std::min(1.0, static_cast<double>(estimate.matches) / text_count);
    return TestChoice{.filter = {SegmentFilter::Evaluate{&test_}},
                      .estimate = {.row_share = test_.negated ? 1 - share : share,
                                   .row_cost = kEvaluatePerText * segment_.row_count},
                      .lookup = {{index.name(), estimate.cost, std::move(run)}}};
  }

  // Evaluation, with `index` to stand in for most of it, if that serves the test's measure.
  std::optional<TestChoice> offerSifting(const Index& index) const {
    const auto& measure = test_.value_test->measure;
    if (!measure || is_array_) return std::nullopt;
    // With no result accepted there is nothing to search for, so this is quick.
    auto quick =
        index.estimateSifting({measure->function, measure->constant, measure->constant_is_first});
    if (!quick) return std::nullopt;
    const auto estimated = [*this, &index, &measure] {
      const auto sift = [*this, &index, &measure] { return chooseForSifted(index.sift(*measure)); };
      return siftingChoice(index.estimateSifting(*measure).value(), index.name(), sift);
    };
    if (dictionary_) {
      TestChoice choice = estimated();
      const bool beats_entries = choice.lookup->cost < choice.estimate.cost();
      return beats_entries ? std::optional(std::move(choice)) : std::nullopt;
    }
    // A true estimate takes as long as evaluating a few hundred rows, and fewer may be left.
    quick->matches = segment_.row_count / 2;
    quick->cost += kSiftPerRowAtBest * segment_.row_count;
    return siftingChoice(*quick, "", estimated);
  }

  TestChoice siftingChoice(const Index::SiftingEstimate& estimate, std::string_view index_name,
                           std::function<TestChoice()> run) const {
    const double rows = segment_.row_count;
    const double share = static_cast<double>(estimate.matches) / rows;
    const Cost evaluation = dictionary_
                                ? estimate.cost_per_row * dictionary_->size + kLookUpPerId * rows
                                : estimate.cost_per_row * rows;
    return {.filter = {SegmentFilter::Evaluate{&test_}},
            .estimate = {.row_share = test_.negated ? 1 - share : share, .row_cost = evaluation},
            .lookup = {{index_name, estimate.cost, std::move(run)}},
            .may_fail = estimate.may_fail};
  }

  // If the listed rows pass: listed, or unsure and true. Else: not listed, and sure or true.
  TestChoice chooseForSifted(Index::SiftedRows sifted) const {
    const bool listed_pass = sifted.truth != test_.negated;
    if (sifted.unsure.empty()) return rowListChoice(std::move(sifted.listed), !listed_pass);
    const auto either = [&](Buffer<RowId> rows, SegmentFilter other, bool is_any_of) {
      std::vector<SegmentFilter> terms;
      terms.push_back({SegmentFilter::RowList{std::move(rows), !listed_pass}});
      terms.push_back(std::move(other));
      return is_any_of ? SegmentFilter{SegmentFilter::AnyOf{std::move(terms)}}
                       : SegmentFilter{SegmentFilter::AllOf{std::move(terms)}};
    };
    SegmentFilter unsure =
        either(std::move(sifted.unsure), {SegmentFilter::Evaluate{&test_}}, !listed_pass);
    return {.filter = either(std::move(sifted.listed), std::move(unsure), listed_pass)};
  }

  TestChoice chooseForTexts(Buffer<uint32_t> texts) const {
    if (!dictionary_) return rowListChoice(std::move(texts), test_.negated);
    std::vector<IntegerRange> ids;
    for (const uint32_t id : texts) addId(id, ids);
    return chooseForAccepted(CodeSet(std::move(ids)));
  }

  const FilterTest& test_;
  const ScannedSegment& segment_;
  TestEvaluators& evaluators_;
  const Column& column_;
  const std::optional<Dictionary> dictionary_;
  const bool is_array_;
  const bool wanted_;  // What the condition gives for the values that chooseForCodes() looks for.
};

void decideNulls(const Column& column, bool nulls_pass, TestChoice& choice) {
  if (choice.filter.isConstant(nulls_pass)) return;
  choice.filter.nullable_column = &column;
  choice.filter.nulls_pass = nulls_pass;
  if (nulls_pass) {
    choice.estimate.row_share = std::max(choice.estimate.row_share, kUnknownShare);
    choice.estimate.block_share = 1;
  } else {
    choice.estimate.row_share = std::min(choice.estimate.row_share, kUnknownShare);
  }
}

std::optional<TestChoice> chooseShortcut(const FilterTest& test, const ScannedSegment& segment,
                                         TestEvaluators& evaluators) {
  if (!test.is_null_check && !test.value_test) return std::nullopt;
  const uint32_t position = test.columns[0];
  const Column& column = *segment.columns[position];
  const bool has_nulls = segment.specs[position].reads_nulls && column.mayHaveNulls();
  if (test.is_null_check) {
    TestChoice choice = constantChoice(test.negated);
    if (has_nulls) decideNulls(column, !test.negated, choice);
    return choice;
  }

  const ValueTestChooser chooser(test, segment, evaluators);
  std::optional<TestChoice> choice = chooser.choose();
  if (!choice || !has_nulls) return choice;
  const Result<bool> nulls_pass = chooser.nullsPass();
  if (!nulls_pass.ok()) return std::nullopt;
  decideNulls(column, *nulls_pass, *choice);
  return choice;
}

}  // namespace

SegmentFilter TestChoice::settle(double rows_left, double blocks_left) && {
  if (offer_index_tests && blocks_left >= kBlocksWorthAnEstimate) offer_index_tests(*this);
  const Cost to_beat = estimate.block_cost * blocks_left + estimate.row_cost * rows_left;
  if (lookup && (lookup->is_required || lookup->cost < to_beat)) {
    SegmentFilter found = lookup->run().settle(rows_left, blocks_left);
    filter.way = std::move(found.way);
    filter.index_name = lookup->index_name.empty() ? found.index_name : lookup->index_name;
  }
  return std::move(filter);
}

TestChoice chooseForTest(const FilterTest& test, const ScannedSegment& segment,
                         TestEvaluators& evaluators) {
  if (test.key_test) return chooseForKeys(test, segment);
  if (test.vector_search) return chooseForNearest(test, segment, evaluators.context());
  if (auto shortcut = chooseShortcut(test, segment, evaluators)) return std::move(*shortcut);
  return evaluationChoice(test, segment);
}

}  // namespace gamay
