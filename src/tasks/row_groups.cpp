#include "tasks/row_groups.h"

#include "tasks/merge_plan.h"
#include "tasks/row_copy.h"
#include "tasks/row_times.h"

namespace gamay {
namespace {

Vector readStored(const Segment& segment, const Field& field, std::span<const RowId> rows) {
  Vector values(field.type);
  segment.findColumn(columnIdFor(field.name))->read(rows, /*with_nulls=*/false, values);
  return values;
}

}  // namespace

RowGroups::RowGroups(const MergeSettings& settings, int64_t first_open_bucket,
                     const TableDefinition& table)
    : settings_(settings), first_open_bucket_(first_open_bucket), table_(table) {}

void RowGroups::readBuckets(const Segment& segment, std::span<const RowId> rows) {
  std::vector<std::optional<int64_t>> instants(rows.size());
  if (const std::optional<size_t> column = table_.schema.find(table_.config.time_column)) {
    const Field& field = table_.schema.fields[*column];
    readInstants(readStored(segment, field, rows), field.format, instants);
  }
  keys_.clear();
  for (const std::optional<int64_t> instant : instants) {
    const int64_t bucket = settings_.bucketOf(instant);
    keys_.emplace_back(bucket < first_open_bucket_ ? bucket : kLeftOver, 0);
  }
}

void RowGroups::readPartitions(const Segment& segment, std::span<const RowId> rows) {
  for (const PartitionedColumn* partitioned : dividingColumns(table_)) {
    const Field& field = table_.schema.fields[table_.schema.find(partitioned->column.name).value()];
    const PartitionFunction& function = partitioned->function;
    const Vector values = readStored(segment, field, rows);
    withPhysicalType(field.type.physical(), [&]<typename T>() {
      for (size_t row = 0; row < rows.size(); ++row) {
        keys_[row].second = (keys_[row].second * function.partitionCount()) +
                            function.partitionOf(field.type, values.at<T>(row));
      }
    });
  }
}

void RowGroups::add(size_t input, const Segment& segment, const TaskAttempt& attempt) {
  forEachBatch(segment.rowCount(), [&](std::span<const RowId> rows) {
    attempt.checkLease();
    readBuckets(segment, rows);
    readPartitions(segment, rows);
    for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
      while (end < rows.size() && keys_[end] == keys_[begin]) ++end;
      RowGroup& group = groups_[keys_[begin]];
      group.rows[input].addMany(end - begin, &rows[begin]);
      group.row_count += end - begin;
    }
    leaveSurplusOver();
  });
  for (auto& [key, group] : groups_) {
    if (const auto own = group.rows.find(input); own != group.rows.end()) own->second.runOptimize();
  }
}

// The first bucket always stays, or no merge would get anywhere.
void RowGroups::leaveSurplusOver() {
  uint64_t segment_count = 0;
  auto surplus = groups_.begin();
  for (; surplus != groups_.end(); ++surplus) {
    const int64_t bucket = surplus->first.first;
    if (bucket == kLeftOver) return;
    segment_count += ((surplus->second.row_count - 1) / settings_.segment_rows_max) + 1;
    if (segment_count > kMergeOutputsMax && bucket != groups_.begin()->first.first) break;
  }
  if (surplus == groups_.end()) return;

  first_open_bucket_ = surplus->first.first;
  surplus = groups_.lower_bound({first_open_bucket_, 0});
  for (; surplus->first.first != kLeftOver; surplus = groups_.erase(surplus)) {
    RowGroup& left_over = groups_[{kLeftOver, surplus->first.second}];
    for (const auto& [input, rows] : surplus->second.rows) left_over.rows[input] |= rows;
    left_over.row_count += surplus->second.row_count;
  }
}

size_t RowGroups::memoryBytes() const {
  size_t bytes = 0;
  for (const auto& [key, group] : groups_) {
    for (const auto& [input, rows] : group.rows) bytes += rows.getSizeInBytes();
  }
  return bytes;
}

}  // namespace gamay
