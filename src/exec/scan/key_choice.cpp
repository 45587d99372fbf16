#include "exec/scan/key_choice.h"

#include <numeric>

#include "common/ordered_code.h"
#include "exec/key_filter.h"
#include "exec/scan/code_choice.h"
#include "segment/packed_column.h"

namespace gamay {
namespace {

constexpr Cost kTestPerBit{1.5};
constexpr Cost kTestPerHash{3};
constexpr Cost kTestPerText{12};
constexpr size_t kTestedEntriesMax = size_t{1} << 18;
constexpr size_t kEntriesTestedPerSearch = 32;
// Comparing packed codes with this many keys is quicker than reading them.
constexpr size_t kComparedKeysMax = 4;

std::optional<ValueRange> boundsOf(const KeyFilter& keys) {
  const auto [min, max] = keys.bounds();
  if (keys.physical() == Physical::kText || keys.passesNone()) return std::nullopt;
  if (keys.physical() == Physical::kInteger) {
    return ValueRange{Value::of(TypeId::kLong, min), Value::of(TypeId::kLong, max)};
  }
  return ValueRange{Value::of(TypeId::kDouble, fromOrderedCode<double>(min)),
                    Value::of(TypeId::kDouble, fromOrderedCode<double>(max))};
}

std::optional<std::vector<ValueRange>> rangesOf(const KeyFilter& keys) {
  std::vector<ValueRange> ranges;
  if (keys.list()) {
    for (const Value& key : *keys.list()) ranges.push_back({key, key});
  } else if (auto bounds = boundsOf(keys)) {
    ranges.push_back(*std::move(bounds));
  } else {
    return std::nullopt;
  }
  return ranges;
}

class KeyChooser {
 public:
  KeyChooser(const FilterTest& test, const ScannedSegment& segment)
      : test_(test),
        segment_(segment),
        keys_(*test.key_test->keys),
        ranges_(test.key_test->ranges),
        column_(*segment.columns[test.columns[0]]) {}

  TestChoice choose() const {
    if (keys_.passesAll()) return {.filter = {readKeys()}};
    if (!mayHoldAny()) return constantChoice(false);
    if (const auto dictionary = column_.dictionary(); dictionary && testsEntries(*dictionary)) {
      CodeSet ids = idsThatPass(*dictionary);
      if (ids.shareOf({0, int64_t{dictionary->size} - 1}) > kKeyShareMax) {
        return constantChoice(true);
      }
      return chooseForCodes(std::move(ids), false, test_, segment_);
    }
    // A short list is compared with packed codes, and a longer one may be looked up in an index.
    const bool compares_list = keys_.list() && (keys_.list()->size() <= kComparedKeysMax ||
                                                keys_.physical() == Physical::kText);
    const bool uses_list = compares_list || (keys_.list() && !column_.indexes().empty());
    std::optional<CodeSet> codes = uses_list ? codesFor(column_, *ranges_) : codesWithinBounds();
    if (!codes) return reading();

    TestChoice by_codes = chooseForCodes(*std::move(codes), false, test_, segment_);
    const bool suffices = uses_list ? compares_list : fillsItsBounds();
    const bool evaluates = std::holds_alternative<SegmentFilter::Evaluate>(by_codes.filter.way);
    if (by_codes.filter.isConstant(false) || (suffices && !evaluates)) return by_codes;
    TestChoice choice = reading();
    if (uses_list) choice.lookup = std::move(by_codes.lookup);
    narrowBySortOrder(choice);
    return choice;
  }

 private:
  SegmentFilter::ReadKeys readKeys() const { return {test_.columns[0], &*test_.key_test}; }

  bool mayHoldAny() const {
    const std::optional<IntegerRange> bounds = column_.integerBounds();
    if (keys_.passesNone() || (bounds && !keys_.mayPassAny(*bounds))) return false;
    return !ranges_ || std::ranges::all_of(column_.indexes(), [&](const auto& index) {
      return index->mayHoldAny(*ranges_);
    });
  }

  bool fillsItsBounds() const {
    return keys_.form() == KeyFilter::Form::kRange ||
           (keys_.form() == KeyFilter::Form::kBitmap &&
            keys_.shareOf(keys_.bounds()) > kKeyShareMax);
  }

  bool testsEntries(const Dictionary& dictionary) const {
    const bool can_search = keys_.list() && column_.packed() != nullptr;
    if (can_search && keys_.list()->size() * kEntriesTestedPerSearch < dictionary.size)
      return false;
    return dictionary.size <=
           std::clamp<size_t>(segment_.row_count / 4, kBlockRows, kTestedEntriesMax);
  }

  CodeSet idsThatPass(const Dictionary& dictionary) const {
    std::vector<IntegerRange> found;
    Vector entries(column_.type());
    Buffer<int64_t> scratch;
    std::array<uint8_t, kBatchRows> passes;
    for (size_t first = 0; first < dictionary.size; first += kBatchRows) {
      const size_t count = std::min(kBatchRows, dictionary.size - first);
      uint32_t* ids = entries.resetIds(count, dictionary);
      std::iota(ids, ids + count, first);
      keys_.test(keyCodes(entries, Selection::first(count), scratch), passes.data());
      for (size_t i = 0; i < count; ++i) {
        if (passes[i] != 0) addId(ids[i], found);
      }
    }
    return CodeSet(std::move(found));
  }

  std::optional<CodeSet> codesWithinBounds() const {
    const std::optional<ValueRange> bounds = boundsOf(keys_);
    return bounds ? codesFor(column_, {&*bounds, 1}) : std::nullopt;
  }

  TestChoice reading() const {
    if (keys_.form() == KeyFilter::Form::kRange && keys_.physical() == Physical::kText) {
      return constantChoice(true);
    }
    const std::optional<IntegerRange> bounds = column_.integerBounds();
    const Cost cost = keys_.physical() == Physical::kText       ? kTestPerText
                      : keys_.form() == KeyFilter::Form::kBloom ? kTestPerHash
                                                                : kTestPerBit;
    return {.filter = {readKeys()},
            .estimate = {.row_share = bounds ? keys_.shareOf(*bounds) : kUnknownShare,
                         .row_cost = cost * segment_.row_count}};
  }

  void narrowBySortOrder(TestChoice& choice) const {
    if (column_.packed() == nullptr || !column_.packed()->sorted) return;
    std::optional<CodeSet> codes = codesWithinBounds();
    if (!codes) return;
    TestChoice within = chooseForCodes(*std::move(codes), false, test_, segment_);
    choice.estimate.block_share = within.estimate.block_share;
    choice.estimate.row_cost *= within.estimate.row_share;
    SegmentFilter::AllOf both;
    both.terms.push_back(std::move(within.filter));
    both.terms.push_back(std::move(choice.filter));
    choice.filter = {std::move(both)};
  }

  const FilterTest& test_;
  const ScannedSegment& segment_;
  const KeyFilter& keys_;
  const std::optional<std::vector<ValueRange>>& ranges_;
  const Column& column_;
};

}  // namespace

void addKeyTests(FilterTerm& filter, const ScanNode& scan,
                 std::span<const std::shared_ptr<const KeyFilter>> keys) {
  for (uint32_t i = 0; i < keys.size(); ++i) {
    const uint32_t column = scan.key_filters[i].column;
    const ScanColumn& spec = scan.columns[column];
    if (spec.sole_use || spec.type.is_array ||
        (keys[i] && (keys[i]->passesAll() || keys[i]->physical() != spec.type.physical()))) {
      continue;
    }
    KeyTest test = keys[i] ? KeyTest{keys[i], i, rangesOf(*keys[i])}
                           : KeyTest{std::make_shared<KeyFilter>(), i};
    // In front, so that nothing else is drafted for a segment that has none of the keys.
    filter.terms.insert(filter.terms.begin(),
                        {.kind = FilterTerm::Kind::kTest,
                         .test = {.columns = {column}, .key_test = std::move(test)}});
  }
}

TestChoice chooseForKeys(const FilterTest& test, const ScannedSegment& segment) {
  return KeyChooser(test, segment).choose();
}

}  // namespace gamay
