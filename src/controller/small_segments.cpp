#include "controller/small_segments.h"

#include "controller/task_steps.h"
#include "controller/upkeep_task.h"

namespace gamay {
namespace {

constexpr const char* kMergeTask = "MergeRollupTask";
constexpr const char* kSettings =
    R"({"small.bucketTimePeriod": "1d", "small.bufferTimePeriod": "0s", "small.maxNumRecordsPerSegment": "1000000"})";
constexpr uint32_t kSmallRowsMax = 100'000;
constexpr int64_t kDayMs = std::chrono::milliseconds(std::chrono::days(1)).count();

bool mayMerge(const SegmentRecord& segment) {
  return segment.file->row_count <= kSmallRowsMax &&
         (segment.stream || segment.is_moved || segment.source ||
          segment.file->marks.contains(kMergeTask));
}

// A merge gives a segment for each day.
bool halvesTheCount(const SubtaskPlan& subtask, const TableState& table) {
  int64_t first_day = INT64_MAX;
  int64_t last_day = INT64_MIN;
  for (const TaskInput& input : subtask.inputs) {
    const SegmentFile& file = *table.findSegment(input.segment)->record.file;
    first_day = std::min(first_day, file.time_min_ms.value_or(0) / kDayMs);
    last_day = std::max(last_day, file.time_max_ms.value_or(0) / kDayMs);
  }
  return std::ssize(subtask.inputs) >= 2 * (last_day - first_day + 1);
}

}  // namespace

void mergeSmallSegments(ControllerContext& context, const ClusterState& state,
                        const TableState& table) {
  const TableConfig& config = table.definition->config;
  if (config.upsert != nullptr || config.is_refresh || config.is_dimension_table ||
      config.task_settings.contains(kMergeTask) ||
      config.task_settings.contains("RealtimeToOfflineSegmentsTask")) {
    return;
  }
  const UpkeepTask task(context, state, table, *findTaskType(kMergeTask));
  if (!task.isDue()) return;
  std::vector<const SegmentState*> small = freeSegments(state, table);
  std::erase_if(small, [&](const SegmentState* segment) { return !mayMerge(segment->record); });
  TaskPlan plan = task.plan(kSettings, std::move(small));
  std::erase_if(plan.subtasks,
                [&](const SubtaskPlan& subtask) { return !halvesTheCount(subtask, table); });
  if (!plan.subtasks.empty()) task.start(kSettings, std::move(plan));
}

}  // namespace gamay
