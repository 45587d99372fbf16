#include "query/segment_pruner.h"

#include <algorithm>

#include "cluster/cluster_extremes.h"
#include "cluster/segment_summary.h"
#include "exec/scan/filter_term.h"
#include "lake/lake_read.h"

namespace gamay {
namespace {

using Mask = SegmentPruner::Mask;

// Bounds the passes over all segments for one filter. The tests that are left over prune nothing.
constexpr size_t kPassesMax = 1000;

void keepBoth(Mask& mask, const Mask& other) {
  std::ranges::transform(mask, other, mask.begin(), std::bit_and<>());
}

void keepEither(Mask& mask, const Mask& other) {
  std::ranges::transform(mask, other, mask.begin(), std::bit_or<>());
}

// Marks each segment whose `above` is not below the range, and whose `below` is not above it.
template <typename T, typename Stored>
void markWithin(const ValueRange& range, const std::vector<Stored>& above,
                const std::vector<Stored>& below, std::span<uint8_t> marks) {
  const bool has_low = !range.low.isNull();
  const bool has_high = !range.high.isNull();
  const T low = has_low ? range.low.as<T>() : T();
  const T high = has_high ? range.high.as<T>() : T();
  const auto precedes = [](T a, T b, bool or_equals) { return or_equals ? a <= b : a < b; };
  for (size_t i = 0; i < marks.size(); ++i) {
    const bool is_within = (!has_low || precedes(low, above[i], range.includes_low)) &&
                           (!has_high || precedes(below[i], high, range.includes_high));
    if (is_within) marks[i] = 1;
  }
}

// The segments with a value in some range or, if `negated`, with one outside them all.
template <typename T>
Mask reachedBy(std::span<const ValueRange> ranges, bool negated, const auto& extremes) {
  Mask marks(extremes.min.size());
  for (const ValueRange& range : ranges) {
    if (negated) {
      markWithin<T>(range, extremes.min, extremes.max, marks);  // It covers the segment.
    } else {
      markWithin<T>(range, extremes.max, extremes.min, marks);  // It overlaps the segment.
    }
  }
  if (negated) std::ranges::transform(marks, marks.begin(), std::logical_not<>());
  return marks;
}

bool isPoint(const ValueRange& range) { return !range.low.isNull() && range.low == range.high; }

}  // namespace

// A null passes no test of ranges, negated or not. Where it reads as the default instead, that is
// among the values recorded.
class SegmentPruner::Search {
 public:
  Search(const SegmentPruner& pruner, const ScanNode& scan) : pruner_(pruner), scan_(scan) {}

  // Clears the segments in which no row can pass. False if it cannot tell of any.
  bool narrow(const FilterTerm& term, Mask& mask) {
    if (term.kind == FilterTerm::Kind::kTest) return narrowByTest(term.test, mask);
    if (term.kind == FilterTerm::Kind::kAnyOf) return narrowByAny(term.terms, mask);
    bool can_tell = false;
    for (const FilterTerm& part : term.terms) can_tell |= narrow(part, mask);
    return can_tell;
  }

 private:
  bool narrowByAny(std::span<const FilterTerm> terms, Mask& mask) {
    Mask any(mask.size());
    Mask one;
    for (const FilterTerm& term : terms) {
      one = mask;
      if (!narrow(term, one)) return false;
      keepEither(any, one);
    }
    mask = std::move(any);
    return true;
  }

  bool narrowByTest(const FilterTest& test, Mask& mask) {
    if (!test.value_test || !test.value_test->accepted_ranges) return false;
    const std::vector<ValueRange>& ranges = *test.value_test->accepted_ranges;
    const ScanColumn& column = scan_.columns[test.value_test->column];
    bool can_tell = false;
    if (pruner_.times_ && pruner_.times_->column == column.id && spendPasses(ranges.size())) {
      narrowByTime(*pruner_.times_, column.type, ranges, test.negated, mask);
      can_tell = true;
    }
    if (test.negated || !std::ranges::all_of(ranges, isPoint)) return can_tell;
    for (const PartitionIndex& index : pruner_.partitions_) {
      if (index.column != column.id || !spendPasses(1)) continue;
      keepBoth(mask, byPartition(index, column.type.element(), ranges));
      can_tell = true;
    }
    return can_tell;
  }

  static void narrowByTime(const TimeIndex& index, Type type, std::span<const ValueRange> ranges,
                           bool negated, Mask& mask) {
    const auto reach = [&](const auto& integers, const auto& texts) {
      return type.physical() == Physical::kText
                 ? reachedBy<std::string_view>(ranges, negated, texts)
                 : reachedBy<int64_t>(ranges, negated, integers);
    };
    const Mask overall = reach(index.overall_integers, index.overall_texts);
    if (!overall.empty() && overall.front() == 0) {
      std::ranges::fill(mask, 0);
      return;
    }
    Mask reached = reach(index.integers, index.texts);
    keepEither(reached, index.unknown);
    keepBoth(mask, reached);
  }

  static Mask byPartition(const PartitionIndex& index, Type type,
                          std::span<const ValueRange> points) {
    std::vector<int32_t> wanted;
    wanted.reserve(points.size());
    withPhysicalType(type.physical(), [&]<typename T>() {
      for (const ValueRange& point : points) {
        wanted.push_back(index.function.partitionOf(type, point.low.as<T>()));
      }
    });
    std::ranges::sort(wanted);
    wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());

    Mask reached = index.unknown;
    for (const int32_t partition : wanted) {
      for (const Holding& holding :
           std::ranges::equal_range(index.holdings, partition, {}, &Holding::partition)) {
        reached[holding.segment] = 1;
      }
    }
    return reached;
  }

  bool spendPasses(size_t count) {
    if (count > passes_left_) return false;
    passes_left_ -= count;
    return true;
  }

  const SegmentPruner& pruner_;
  const ScanNode& scan_;
  size_t passes_left_ = kPassesMax;
};

SegmentPruner::SegmentPruner(const TableDefinition& table,
                             std::span<const SegmentFile* const> files)
    : goes_by_bounds_(goesByBounds(table)) {
  if (goes_by_bounds_) files_.assign(files.begin(), files.end());
  const PruningConfig& config = table.config.pruning;
  candidates_.reserve(files.size());
  for (const SegmentFile* file : files) {
    const bool is_skipped = config.skips_empty_segments && file != nullptr && file->row_count == 0;
    candidates_.push_back(is_skipped ? 0 : 1);
    skips_some_ |= is_skipped;
  }
  if (const auto position = table.schema.find(table.config.time_column);
      position && config.by_time) {
    indexTimes(table.schema.fields[*position], files);
  }
  if (!config.by_partition) return;
  for (const PartitionedColumn& column : config.partitioned_columns) indexPartitions(column, files);
}

void SegmentPruner::indexTimes(const Field& field, std::span<const SegmentFile* const> files) {
  TimeIndex& index = times_.emplace(TimeIndex{.column = columnIdFor(field.name)});
  for (const SegmentFile* file : files) {
    const bool is_known =
        file != nullptr && file->time_extremes && file->time_extremes->column == index.column;
    index.unknown.push_back(is_known ? 0 : 1);
    const Value& min = is_known ? file->time_extremes->min : field.default_value;
    const Value& max = is_known ? file->time_extremes->max : field.default_value;
    if (field.type.physical() == Physical::kText) {
      index.texts.min.emplace_back(min.as<std::string_view>());
      index.texts.max.emplace_back(max.as<std::string_view>());
    } else {
      index.integers.min.push_back(min.as<int64_t>());
      index.integers.max.push_back(max.as<int64_t>());
    }
  }
  if (std::ranges::count(index.unknown, 1) > 0) return;
  const auto summarize = [](const auto& each, auto& overall) {
    if (each.min.empty()) return;
    overall.min.push_back(*std::ranges::min_element(each.min));
    overall.max.push_back(*std::ranges::max_element(each.max));
  };
  summarize(index.integers, index.overall_integers);
  summarize(index.texts, index.overall_texts);
}

void SegmentPruner::indexPartitions(const PartitionedColumn& column,
                                    std::span<const SegmentFile* const> files) {
  PartitionIndex index{.column = columnIdFor(column.column.name), .function = column.function};
  for (uint32_t segment = 0; segment < files.size(); ++segment) {
    const SeenPartitions* seen =
        files[segment] == nullptr ? nullptr : findSeenPartitions(*files[segment], column);
    index.unknown.push_back(seen == nullptr ? 1 : 0);
    if (seen == nullptr) continue;
    for (const int32_t partition : seen->partitions) index.holdings.push_back({partition, segment});
  }
  std::ranges::stable_sort(index.holdings, {}, &Holding::partition);
  partitions_.push_back(std::move(index));
}

bool SegmentPruner::knows(const ScanColumn& column) const {
  return (times_ && times_->column == column.id) ||
         std::ranges::count(partitions_, column.id, &PartitionIndex::column) > 0;
}

bool SegmentPruner::canUseFilterOf(const ScanNode& scan) const {
  const auto is_known = [&](const ScanColumn& column) { return knows(column); };
  return scan.filter && (goes_by_bounds_ || std::ranges::any_of(scan.columns, is_known));
}

void SegmentPruner::markSegments(const ScanNode& scan, const FilterTerm& filter, Mask& mask) const {
  mask = candidates_;
  Search(*this, scan).narrow(filter, mask);
}

void SegmentPruner::narrowByBounds(const RowCondition& condition, Mask& mask) const {
  for (size_t i = 0; i < files_.size() && !condition.terms.empty(); ++i) {
    const SegmentFile* file = files_[i];
    if (mask[i] == 0 || file == nullptr) continue;
    const bool may_pass =
        file->lake ? file->lake->file->mayPass(condition)
                   : condition.mayPass([&](ColumnId id) { return recordedBoundsOf(*file, id); });
    if (!may_pass) mask[i] = 0;
  }
}

}  // namespace gamay
