#include "exec/scan/code_choice.h"

#include "segment/growing_integers.h"
#include "segment/packed_column.h"

namespace gamay {
namespace {

// Set from bench/index_costs.cpp, on one core with AVX2. Only their ratios matter.
constexpr Cost kComparePerBlock{10};
constexpr Cost kComparePerLine{3.6};
constexpr Cost kLookUpPerValue{1.3};
constexpr Cost kLookUpPerArray{18};
constexpr Cost kApplyListPerBlock{8};
// A window of less than one part in so many of a segment is narrow.
constexpr size_t kNarrowWindowDivisor = 16;

std::optional<IntegerRange> codeBounds(const Column& column) {
  if (column.packed() != nullptr) return column.packed()->codes.bounds();
  if (const auto dictionary = column.dictionary())
    return IntegerRange{0, int64_t{dictionary->size} - 1};
  return column.integerBounds();
}

// The first, and the count.
std::pair<size_t, size_t> blocksOf(SegmentFilter::RowRange rows) {
  const size_t first = rows.begin / kBlockRows;
  return {first, ((rows.end + kBlockRows - 1) / kBlockRows) - first};
}

double shareOf(size_t part, size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

TestChoice searchSorted(const PackedIntegers& packed, IntegerRange range,
                        SegmentFilter::RowRange window) {
  const RowId begin = range.min == INT64_MIN ? 0 : packed.upperBound(range.min - 1);
  const SegmentFilter::RowRange rows{.begin = std::max(begin, window.begin),
                                     .end = std::min(packed.upperBound(range.max), window.end)};
  if (rows.begin >= rows.end) return constantChoice(false);
  return {.filter = {rows},
          .estimate = {.row_share = shareOf(rows.size(), window.size()),
                       .block_share = shareOf(blocksOf(rows).second, blocksOf(window).second)}};
}

// Estimates from a sample of the blocks' extremes, taking codes to be spread evenly between them.
TestChoice comparePacked(const PackedIntegers& packed, CodeSet codes,
                         const ScannedSegment& segment) {
  const auto [first_block, block_count] = blocksOf(segment.window());
  const size_t samples = std::min(segment.block_samples_max, block_count);
  const double weight = 1 / static_cast<double>(samples);
  FilterEstimate estimate{.row_share = 0, .block_share = 0};
  for (size_t sample = 0; sample < samples; ++sample) {
    const size_t block = first_block + ((2 * sample + 1) * block_count / (2 * samples));
    const double share = codes.shareOf(packed.blockBounds(block));
    estimate.row_share += share * weight;
    if (share > 0) estimate.block_share += weight;
    if (share > 0 && share < 1) {
      // Each range after the first finds the block in cache, and many give way to looking up.
      const auto ranges =
          static_cast<double>(codes.rangesTouching(packed.blockBounds(block)).size());
      const Cost passes =
          (kComparePerBlock + kComparePerLine * packed.blockWidth(block)) * (ranges + 1) / 2;
      estimate.block_cost += std::min(passes, kLookUpPerValue * double{kBlockRows}) *
                             (weight * static_cast<double>(packed.blockCount()));
    }
  }
  return {.filter = {SegmentFilter::PackedCodes{&packed, std::move(codes)}}, .estimate = estimate};
}

void offerIndexTests(const Column& column, const CodeSet& codes, bool inverted,
                     TestChoice& choice) {
  for (const auto& index : column.indexes()) {
    const std::optional<Cost> cost = index->estimateTest(codes);
    if (!cost || *cost >= choice.estimate.cost()) continue;
    choice.filter.way = SegmentFilter::IndexTest{index.get(), codes, inverted};
    choice.filter.index_name = index->name();
    choice.estimate.block_cost = *cost;
    choice.estimate.row_cost = {};
  }
}

void offerLookups(const Column& column, const CodeSet& codes, bool inverted, RowId row_count,
                  TestChoice& choice) {
  for (const auto& index : column.indexes()) {
    const Cost to_beat = choice.lookup ? choice.lookup->cost : choice.estimate.cost();
    const std::optional<Index::Estimate> estimate = index->estimateRows(codes, to_beat);
    if (!estimate) continue;
    const double share = std::min(1.0, static_cast<double>(estimate->matches) / row_count);
    choice.estimate.row_share = inverted ? 1 - share : share;
    const Cost cost = estimate->cost + kApplyListPerBlock * (row_count / double{kBlockRows});
    if (cost >= to_beat) continue;
    choice.lookup = {index->name(), cost, [=, &index = *index] {
                       return rowListChoice(index.findRows(codes, row_count), inverted);
                     }};
  }
}

void offerIndexes(const Column& column, const CodeSet& codes, bool inverted, RowId row_count,
                  TestChoice& choice) {
  choice.offer_index_tests = [&column, codes, inverted](TestChoice& open) {
    offerIndexTests(column, codes, inverted, open);
  };
  // For <> and NOT IN, the rows to list are the few that fail.
  const auto ranges = codes.ranges();
  const bool leaves_out_some = !column.type().is_array && ranges.size() > 1 &&
                               ranges.front().min == INT64_MIN && ranges.back().max == INT64_MAX;
  if (leaves_out_some) {
    offerLookups(column, codes.complement(), true, row_count, choice);
  } else {
    offerLookups(column, codes, inverted, row_count, choice);
  }
}

}  // namespace

TestChoice constantChoice(bool passes) {
  const double share = passes ? 1 : 0;
  return {.filter = {SegmentFilter::Constant{passes}},
          .estimate = {.row_share = share, .block_share = share}};
}

TestChoice evaluationChoice(const FilterTest& test, const ScannedSegment& segment) {
  // These all get one estimate, so they keep the order written, in which one may guard the next.
  return {
      .filter = {SegmentFilter::Evaluate{&test}},
      .estimate = {.row_share = kUnknownShare, .row_cost = kEvaluatePerValue * segment.row_count},
      .may_fail = true};
}

TestChoice rowListChoice(Buffer<RowId> rows, bool inverted) {
  if (rows.empty()) return constantChoice(inverted);
  return {.filter = {SegmentFilter::RowList{std::move(rows), inverted}}};
}

void addId(int64_t id, std::vector<IntegerRange>& ranges) {
  if (!ranges.empty() && ranges.back().max == id - 1) {
    ranges.back().max = id;
  } else {
    ranges.push_back({id, id});
  }
}

const Column& withCodes(const Column* column) {
  const Column* coded = column->coded();
  return coded != nullptr ? *coded : *column;
}

bool scansCodes(const Column& column) {
  return column.type().physical() != Physical::kReal || column.dictionary() ||
         (column.packed() != nullptr && !column.type().is_array);
}

std::optional<CodeSet> codesFor(const Column& column, std::span<const ValueRange> ranges) {
  if (!scansCodes(column) && column.indexes().empty()) return std::nullopt;
  if (column.packed() != nullptr) return column.packed()->codesFor(ranges);
  const Physical physical = column.type().physical();
  if (column.dictionary() || physical == Physical::kText) return std::nullopt;
  return physical == Physical::kReal ? CodeSet::ofDoubles(ranges) : CodeSet::ofIntegers(ranges);
}

TestChoice chooseForCodes(CodeSet codes, bool inverted, const FilterTest& test,
                          const ScannedSegment& segment) {
  const uint32_t position = test.columns[0];
  const Column& column = withCodes(segment.columns[position]);
  const bool is_array = column.type().is_array;
  const std::optional<IntegerRange> bounds = codeBounds(column);
  if (bounds && !codes.containsAny(*bounds)) return constantChoice(inverted);
  if (bounds && !is_array && codes.containsAll(*bounds)) return constantChoice(true);

  // An index works on the whole segment, so it cannot beat the codes of a narrow window.
  const bool is_narrow = column.packed() != nullptr && !is_array &&
                         blocksOf(segment.window()).second * kNarrowWindowDivisor <
                             column.packed()->codes.blockCount();
  const bool has_indexes = !is_narrow && !column.indexes().empty();
  const CodeSet indexed_codes = has_indexes ? codes : CodeSet();
  TestChoice choice;
  if (const PackedColumn* packed = column.packed(); packed != nullptr && !is_array) {
    const auto ranges = codes.rangesTouching(*bounds);
    if (packed->sorted && ranges.size() == 1)
      return searchSorted(packed->codes, ranges[0], segment.window());
    choice = comparePacked(packed->codes, std::move(codes), segment);
  } else if (scansCodes(column)) {
    const double share = bounds && !is_array ? codes.shareOf(*bounds) : kUnknownShare;
    choice.estimate = {
        .row_share = share,
        .row_cost = (is_array ? kLookUpPerArray : kLookUpPerValue) * segment.row_count};
    if (const GrowingIntegers* growing = column.growingCodes()) {
      const Cost per_block = kComparePerBlock + kComparePerLine * 8 * growing->laneBytes();
      choice.estimate = {.row_share = share,
                         .block_cost = per_block * (segment.row_count / double{kBlockRows})};
    }
    choice.filter.way = SegmentFilter::ReadCodes{position, std::move(codes), inverted};
  } else {
    choice = evaluationChoice(test, segment);
    choice.may_fail = false;  // It only compares.
  }
  if (has_indexes) offerIndexes(column, indexed_codes, inverted, segment.row_count, choice);
  return choice;
}

}  // namespace gamay
