#include "tasks/merge_plan.h"

#include <algorithm>

#include "common/value_text.h"

namespace gamay {
namespace {

constexpr const char* kFirstOpenBucket = "firstOpenBucket";

}  // namespace

std::vector<const PartitionedColumn*> dividingColumns(const TableDefinition& table) {
  std::vector<const PartitionedColumn*> columns;
  for (const PartitionedColumn& partitioned : table.config.pruning.partitioned_columns) {
    const std::optional<size_t> position = table.schema.find(partitioned.column.name);
    if (position && !table.schema.fields[*position].type.is_array) columns.push_back(&partitioned);
  }
  return columns;
}

bool hasRoomFor(const SegmentList& inputs, const SegmentState& segment,
                const MergeSettings& settings) {
  uint64_t row_count = segment.record.file->row_count;
  for (const SegmentState* input : inputs) row_count += input->record.file->row_count;
  return inputs.size() < kMergeInputsMax &&
         row_count <=
             std::min(settings.subtask_rows_max, settings.segment_rows_max * kMergeOutputsMax);
}

std::vector<SegmentList> groupByBuckets(SegmentList segments, const MergeSettings& settings,
                                        int64_t first_open_bucket) {
  const auto first_bucket = [&](const SegmentState* segment) {
    return settings.bucketOf(segment->record.file->time_min_ms);
  };
  std::erase_if(segments,
                [&](const auto* each) { return first_bucket(each) >= first_open_bucket; });
  std::ranges::stable_sort(segments, {}, first_bucket);

  std::vector<SegmentList> groups;
  int64_t last_bucket = INT64_MIN;  // That the last group reaches.
  for (const SegmentState* segment : segments) {
    if (groups.empty() || first_bucket(segment) > last_bucket ||
        !hasRoomFor(groups.back(), *segment, settings)) {
      groups.emplace_back();
      last_bucket = INT64_MIN;
    }
    groups.back().push_back(segment);
    last_bucket = std::max(last_bucket, settings.bucketOf(segment->record.file->time_max_ms));
  }
  return groups;
}

SubtaskPlan planMerge(const SegmentList& inputs, int64_t first_open_bucket) {
  SubtaskPlan plan{.details = {{kFirstOpenBucket, fmt::to_string(first_open_bucket)}}};
  for (const SegmentState* segment : inputs) plan.inputs.push_back(inputOf(*segment));
  return plan;
}

int64_t firstOpenBucketOf(const SubtaskPlan& plan) {
  return parseInteger(plan.details.at(kFirstOpenBucket)).value();
}

}  // namespace gamay
