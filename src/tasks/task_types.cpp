#include <algorithm>

#include "tasks/task_type.h"

namespace gamay {

// Each is defined in the file of its name.
const TaskType& mergeRollupTask();
const TaskType& purgeTask();
const TaskType& realtimeToOfflineTask();
const TaskType& refreshSegmentTask();
const TaskType& segmentGenerationTask();
const TaskType& upsertCompactionTask();

TaskInput inputOf(const SegmentState& segment) {
  return {segment.record.name, segment.record.file.value().name};
}

std::span<const TaskType* const> taskTypes() {
  static const std::vector<const TaskType*> kTypes = {
      &mergeRollupTask(),       &purgeTask(),
      &realtimeToOfflineTask(), &refreshSegmentTask(),
      &segmentGenerationTask(), &upsertCompactionTask(),
  };
  return kTypes;
}

const TaskType* findTaskType(std::string_view name) {
  const auto found = std::ranges::find(taskTypes(), name, &TaskType::name);
  return found == taskTypes().end() ? nullptr : *found;
}

const TaskType* findAnyTaskType(std::string_view name) {
  for (const TaskType* type :
       {&materializedViewTask(), &segmentLayoutTask(), &sideFileTask(), &clusteringTask()}) {
    if (type->name() == name) return type;
  }
  return findTaskType(name);
}

}  // namespace gamay
