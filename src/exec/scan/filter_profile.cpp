#include "exec/scan/filter_profile.h"

#include <algorithm>
#include <cctype>

#include "exec/key_filter.h"
#include "planner/expr_text.h"

namespace gamay {
namespace {

template <typename Way>
bool takes(const SegmentFilter& filter) {
  return std::holds_alternative<Way>(filter.way);
}

const std::vector<SegmentFilter>* termsOf(const SegmentFilter& filter) {
  if (filter.test != nullptr) return nullptr;  // One test, however many steps it takes.
  if (const auto* all = std::get_if<SegmentFilter::AllOf>(&filter.way)) return &all->terms;
  if (const auto* any = std::get_if<SegmentFilter::AnyOf>(&filter.way)) return &any->terms;
  return nullptr;
}

// Under Pinot's name for the way, where it has one. The details end where the predicate begins.
FilterStep stepOfTest(const SegmentFilter& filter) {
  if (!filter.index_name.empty()) {
    std::string way(filter.index_name);
    std::ranges::transform(way, way.begin(), [](char c) { return std::toupper(c); });
    return {.way = way + "_INDEX"};
  }
  if (filter.test != nullptr && filter.test->key_test &&
      (takes<SegmentFilter::ReadKeys>(filter) || takes<SegmentFilter::AllOf>(filter))) {
    return {.way = "KEY_FILTER"};
  }
  if (takes<SegmentFilter::RowRange>(filter)) return {.way = "SORTED_INDEX"};
  if (takes<SegmentFilter::Constant>(filter)) return {.way = "NULL_BITMAP"};
  if (takes<SegmentFilter::PackedCodes>(filter)) {
    return {.way = "FULL_SCAN", .details = "reads:packedCodes,"};
  }
  return {.way = "FULL_SCAN",
          .details = takes<SegmentFilter::ReadCodes>(filter) ? "reads:codes," : "reads:values,"};
}

std::string_view formOf(const KeyFilter& keys) {
  if (keys.passesAll()) return "";
  if (keys.list()) return "list";
  if (keys.form() == KeyFilter::Form::kRange) return "range";
  return keys.form() == KeyFilter::Form::kBitmap ? "bitmap" : "bloom";
}

}  // namespace

FilterDescriber::FilterDescriber(const ScanNode& scan, std::span<const Value> parameters)
    : parameters_(parameters) {
  for (const ScanColumn& column : scan.columns) columns_.push_back(column.name);
}

FilterProfile FilterDescriber::describe(const SegmentFilter& filter, RowId row_count) {
  FilterProfile profile{.segment_count = 1, .row_count = row_count};
  addSteps(filter, 0, profile.steps);
  return profile;
}

void FilterDescriber::addSteps(const SegmentFilter& filter, uint32_t depth,
                               std::vector<FilterStep>& steps) {
  const std::vector<SegmentFilter>* terms = termsOf(filter);
  if (filter.isConstant(true) || (terms != nullptr && terms->empty())) {
    steps.push_back({depth, "MATCH_ENTIRE_SEGMENT"});
  } else if (terms != nullptr) {
    steps.push_back({depth, takes<SegmentFilter::AllOf>(filter) ? "AND" : "OR"});
    for (const SegmentFilter& term : *terms) addSteps(term, depth + 1, steps);
  } else {
    FilterStep& step = steps.emplace_back(stepOfTest(filter));
    step.depth = depth;
    if (filter.test != nullptr) step.details.append("predicate:").append(textOf(*filter.test));
  }
}

const std::string& FilterDescriber::textOf(const FilterTest& test) {
  std::string& text = texts_[&test];
  if (text.empty() && test.key_test) {
    text =
        fmt::format("{} IN joinKeys({})", columns_[test.columns[0]], formOf(*test.key_test->keys));
  } else if (text.empty()) {
    text = exprText(*test.condition, columns_, parameters_);
    if (test.negated) text = "NOT(" + text + ")";
  }
  return text;
}

}  // namespace gamay
