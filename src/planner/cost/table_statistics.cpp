#include "planner/cost/table_statistics.h"

#include <algorithm>
#include <bit>

namespace gamay {
namespace {

// Three standard errors of a DistinctSketch.
constexpr double kSketchErrorMax = 0.1;

double distinctCountOf(const ColumnStatistics& column, const TableStatistics& table) {
  auto distinct = static_cast<double>(column.sketch.estimate() + column.unsketched_count);
  if (column.type.is_array) return distinct;
  const ValueCounts seen = countValues(column.sample, Selection::first(table.sample_rows));
  if (table.sample_rows >= table.row_count) return static_cast<double>(seen.distinct);

  // A key should have exactly as many values as rows, or each join on it would add to the error.
  const double values =
      static_cast<double>(table.row_count) - static_cast<double>(column.null_count);
  if (seen.distinct == seen.values && distinct >= values * (1 - kSketchErrorMax)) distinct = values;
  if (column.type.physical() == Physical::kInteger && !column.histogram.empty()) {
    // And so should the columns that refer to one that counts up.
    const double span = static_cast<double>(column.histogram.max().as<int64_t>()) -
                        static_cast<double>(column.histogram.min().as<int64_t>()) + 1;
    if (distinct >= span * (1 - kSketchErrorMax)) distinct = span;
  }
  return std::min(distinct, values);
}

// For each part, the rows of its sample that go into one of `wanted` rows.
std::vector<std::vector<uint32_t>> pickSamples(std::span<const TableStatistics* const> parts,
                                               uint64_t row_count, uint32_t wanted) {
  const double rate = std::min(1.0, wanted / static_cast<double>(row_count));
  std::vector<std::vector<uint32_t>> picks;
  for (const TableStatistics* part : parts) {
    const auto count = static_cast<size_t>(
        std::min<double>(part->sample_rows, rate * static_cast<double>(part->row_count)));
    std::vector<uint32_t>& rows = picks.emplace_back(count);
    for (size_t i = 0; i < count; ++i) rows[i] = samplePosition(i, count, part->sample_rows);
  }
  return picks;
}

}  // namespace

uint32_t TableStatistics::sampleRowsFor(size_t column_count) {
  constexpr size_t kSampleValuesMax = 1 << 17;
  return std::clamp<size_t>(kSampleValuesMax / (column_count + 1), 128, 2048);
}

TableStatistics TableStatistics::merge(std::span<const TableStatistics> parts) {
  TableStatistics merged;
  std::vector<const TableStatistics*> filled;
  for (const TableStatistics& part : parts) {
    merged.row_count += part.row_count;
    if (part.row_count > 0) filled.push_back(&part);
  }
  if (filled.empty()) return merged;
  const std::vector<ColumnStatistics>& columns = filled.front()->columns;
  const auto picks = pickSamples(filled, merged.row_count, sampleRowsFor(columns.size()));
  for (const std::vector<uint32_t>& rows : picks) merged.sample_rows += rows.size();

  for (const ColumnStatistics& first : columns) {
    ColumnStatistics column{.id = first.id, .type = first.type, .sample = Vector(first.type)};
    std::vector<Histogram::Part> histograms;
    for (size_t i = 0; i < filled.size(); ++i) {
      const ColumnStatistics* part = filled[i]->find(column.id, column.type);
      if (part == nullptr) break;
      column.null_count += part->null_count;
      column.sketch.merge(part->sketch.bytes());
      column.unsketched_count += part->unsketched_count;
      histograms.push_back(
          {part->histogram, static_cast<double>(filled[i]->row_count - part->null_count)});
      if (!column.type.is_array) column.sample.append(part->sample, Selection::of(picks[i]));
    }
    if (histograms.size() < filled.size()) continue;
    column.histogram = Histogram::merge(histograms);
    merged.columns.push_back(std::move(column));
  }
  merged.settle();
  return merged;
}

void TableStatistics::settle() {
  for (ColumnStatistics& column : columns) {
    column.distinct_count = std::max(1.0, distinctCountOf(column, *this));
  }
}

std::shared_ptr<const TableStatistics> TableStatistics::withoutRows(
    std::shared_ptr<const TableStatistics> whole, uint64_t count) {
  // The count may be newer than the statistics, and consuming rows come and go.
  constexpr uint64_t kRowsMin = 1000;
  const uint64_t left = std::max(whole->row_count - std::min(count, whole->row_count),
                                 std::min(kRowsMin, whole->row_count));
  return std::make_shared<const TableStatistics>(
      TableStatistics{.row_count = left, .like = std::move(whole)});
}

const ColumnStatistics* TableStatistics::find(ColumnId id, Type type) const {
  if (like) return like->find(id, type);
  const auto found = std::ranges::find(columns, id, &ColumnStatistics::id);
  return found != columns.end() && found->type == type ? &*found : nullptr;
}

ValueCounts countValues(const Vector& values, Selection rows) {
  // Hashes stand for values. They are set in open addressing, with a bit that tells a repeat.
  constexpr uint64_t kRepeated = 1;
  constexpr uint64_t kTaken = 2;
  std::vector<uint64_t> slots(std::bit_ceil((2 * rows.size) + 1));
  ValueCounts counts;
  const auto count = [&](uint64_t hash) {
    ++counts.values;
    const uint64_t mark = hash | kTaken | kRepeated;
    for (size_t at = hash >> 2;; ++at) {
      uint64_t& slot = slots[at & (slots.size() - 1)];
      if (slot == 0) {
        slot = mark & ~kRepeated;
        ++counts.distinct;
        ++counts.seen_once;
        return;
      }
      if ((slot | kRepeated) != mark) continue;
      counts.seen_once -= slot == mark ? 0 : 1;
      slot = mark;
      return;
    }
  };
  const bool is_text = values.type().physical() == Physical::kText;
  for (size_t i = 0; i < rows.size; ++i) {
    if (values.isNull(rows[i])) continue;
    count(is_text ? checksumOf(values.at<std::string_view>(rows[i]))
          : values.type().physical() == Physical::kReal
              ? mixBits(orderedCode(values.at<double>(rows[i])))
              : mixBits(values.at<int64_t>(rows[i])));
  }
  return counts;
}

}  // namespace gamay
