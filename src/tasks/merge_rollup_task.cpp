// MergeRollupTask: merges a table's segments into buckets of time, through levels of ever longer
// ones. A segment's mark names the last level that it has been through.
//
// A level first merges the segments that have just reached it. If a bucket then has several that
// are not full, as after late rows, the next run joins those.
#include <absl/strings/strip.h>

#include "cluster/segment_summary.h"
#include "tasks/merge.h"
#include "tasks/merge_plan.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

constexpr const char* kName = "MergeRollupTask";
constexpr const char* kLevelDetail = "mergeLevel";

struct Level {
  std::string name;
  MergeSettings settings;
};

// Shortest bucket first.
std::vector<Level> readLevels(const ConfigNode& settings, const TableConfig& config,
                              const Schema& schema) {
  std::set<std::string> names;
  for (const std::string& key : settings.names()) {
    for (const char* suffix : {".bucketTimePeriod", ".bufferTimePeriod", ".mergeType"}) {
      if (std::string_view name = key; absl::ConsumeSuffix(&name, suffix)) names.emplace(name);
    }
  }
  std::vector<Level> levels;
  levels.reserve(names.size());
  for (const std::string& name : names) {
    levels.push_back({name, readMergeSettings(settings, name + ".", {}, config, schema)});
  }
  std::ranges::stable_sort(levels, {}, [](const Level& level) { return level.settings.bucket; });
  return levels;
}

// How many levels it has been through. One that is no longer configured counts as none.
size_t rankOf(const SegmentState& segment, std::span<const Level> levels) {
  const auto& marks = segment.record.file->marks;
  const auto mark = marks.find(kName);
  if (mark == marks.end()) return 0;
  const auto level = std::ranges::find(levels, mark->second, &Level::name);
  return level == levels.end() ? 0 : level - levels.begin() + 1;
}

// Empty unless it is known to hold one partition of each column.
std::optional<std::vector<int32_t>> partitionsOf(
    const SegmentFile& file, std::span<const PartitionedColumn* const> columns) {
  std::vector<int32_t> partitions;
  for (const PartitionedColumn* column : columns) {
    const SeenPartitions* seen = findSeenPartitions(file, *column);
    if (seen == nullptr || seen->partitions.size() != 1) return std::nullopt;
    partitions.push_back(seen->partitions.front());
  }
  return partitions;
}

bool isFull(const SegmentState* segment) { return segment->record.file->marks.contains(kFullMark); }

// Of segments that have been through the level. Each merge leaves fewer that are not full, so this
// comes to an end. Full ones join only where rows may combine with theirs.
std::vector<SegmentList> groupPieces(const SegmentList& segments, const MergeSettings& settings,
                                     int64_t first_open_bucket, const TableDefinition& table) {
  const std::vector<const PartitionedColumn*> columns = dividingColumns(table);
  std::map<std::pair<int64_t, std::vector<int32_t>>, SegmentList> by_place;
  for (const SegmentState* segment : segments) {
    const SegmentFile& file = *segment->record.file;
    const int64_t bucket = settings.bucketOf(file.time_min_ms);
    const auto partitions = partitionsOf(file, columns);
    if (!partitions || bucket >= first_open_bucket) continue;
    if (!isFull(segment) || settings.type != MergeType::kConcat) {
      by_place[{bucket, *partitions}].push_back(segment);
    }
  }
  std::vector<SegmentList> groups;
  for (auto& [place, pieces] : by_place) {
    std::ranges::stable_sort(pieces, {}, isFull);
    if (pieces.size() < 2 || isFull(pieces[1])) continue;
    SegmentList& inputs = groups.emplace_back(pieces.begin(), pieces.begin() + 2);
    for (size_t i = 2; i < pieces.size() && hasRoomFor(inputs, *pieces[i], settings); ++i) {
      inputs.push_back(pieces[i]);
    }
  }
  return groups;
}

// Empty unless it is the offline half of a hybrid table. Its time boundary is no earlier, pinned or
// not, and however often it is loaded.
std::optional<int64_t> earliestBoundaryMs(const ClusterState& state, const TableState& table) {
  const TableConfig& config = table.definition->config;
  if (config.type != TableType::kOffline ||
      state.findTable(nameWithType(config.name, TableType::kRealtime)) == nullptr) {
    return std::nullopt;
  }
  constexpr int64_t kDayMs = std::chrono::milliseconds(std::chrono::days(1)).count();
  int64_t latest_ms = INT64_MIN + kDayMs;
  for (const auto& [name, segment] : table.segments) {
    const SegmentRecord& record = segment->record;
    if (!record.file || record.file->row_count == 0 || record.is_moved || !table.isVisible(record))
      continue;
    latest_ms = std::max(latest_ms, record.file->time_max_ms.value_or(INT64_MIN));
  }
  return std::min(latest_ms - kDayMs, table.definition->pinned_boundary_ms.value_or(INT64_MAX));
}

void planLevels(const TaskPlanning& planning, std::span<const Level> levels,
                const SegmentList& segments, std::optional<int64_t> boundary_ms, TaskPlan& plan) {
  std::vector<SegmentList> by_rank(levels.size() + 1);
  for (const SegmentState* segment : segments) by_rank[rankOf(*segment, levels)].push_back(segment);

  std::set<const SegmentState*> taken;
  for (size_t i = 0; i < levels.size(); ++i) {
    const MergeSettings& settings = levels[i].settings;
    int64_t first_open = settings.firstOpenBucket(planning.now);
    // The stream answers for the rows past the boundary. Rounded to before it, they would be
    // doubled.
    if (settings.rounding && boundary_ms)
      first_open = std::min(first_open, settings.bucketOf(boundary_ms));
    std::erase_if(by_rank[i], [&](const SegmentState* segment) { return taken.contains(segment); });
    for (const auto& groups :
         {groupByBuckets(by_rank[i], settings, first_open),
          groupPieces(by_rank[i + 1], settings, first_open, *planning.table.definition)}) {
      for (const SegmentList& inputs : groups) {
        taken.insert(inputs.begin(), inputs.end());
        plan.subtasks.push_back(planMerge(inputs, first_open));
        plan.subtasks.back().details[kLevelDetail] = levels[i].name;
      }
    }
  }
}

class MergeRollupTask final : public TaskType {
 public:
  std::string_view name() const override { return kName; }

  void check(const ConfigNode& settings, const TableConfig& config,
             const Schema& schema) const override {
    refuseKeyedTable(settings, config);
    if (config.is_refresh || config.is_dimension_table) {
      settings.refuse("it cannot run on a REFRESH or dimension table; remove it");
    }
    settings["mode"].ignore("late segments are always merged");
    if (readLevels(settings, config, schema).empty()) {
      settings.ignoreEvenIfEmpty(
          "it has no level, such as 1d.bucketTimePeriod and 1d.bufferTimePeriod");
    }
    ignoreUnusedAggregations(settings);
  }

  TaskPlan plan(const TaskPlanning& planning) const override {
    const TableDefinition& table = *planning.table.definition;
    const std::vector<Level> levels = readLevels(planning.settings, table.config, table.schema);
    // These two kinds are on opposite sides of the time boundary, so they never share a segment.
    SegmentList pushed;
    SegmentList moved;
    for (const SegmentState* segment : planning.free_segments) {
      (segment->record.is_moved ? moved : pushed).push_back(segment);
    }
    TaskPlan plan;
    planLevels(planning, levels, pushed, earliestBoundaryMs(planning.state, planning.table), plan);
    planLevels(planning, levels, moved, std::nullopt, plan);
    return plan;
  }

  SubtaskOutcome run(TaskAttempt& attempt) const override {
    const TableDefinition& table = *attempt.table().definition;
    const SubtaskPlan& plan = attempt.lease().subtask.plan;
    const std::vector<Level> levels = readLevels(attempt.settings(), table.config, table.schema);
    const auto level = std::ranges::find(levels, plan.details.at(kLevelDetail), &Level::name);
    const bool is_moved = attempt.table().findSegment(plan.inputs.front().segment)->record.is_moved;
    MergeTarget left_over{table, "kept", is_moved};
    if (level != levels.begin()) left_over.marks[kName] = std::prev(level)->name;
    return mergeInputs(attempt, level->settings,
                       {table, "merged_" + level->name, is_moved, {{kName, level->name}}},
                       left_over);
  }
};

}  // namespace

const TaskType& mergeRollupTask() {
  static const MergeRollupTask kType;
  return kType;
}

}  // namespace gamay
