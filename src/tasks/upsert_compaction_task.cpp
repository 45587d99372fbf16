// UpsertCompactionTask: rewrites an upsert table's segments without the rows that no longer count.
#include <absl/strings/numbers.h>

#include <algorithm>
#include <map>

#include "cluster/member.h"
#include "table/upsert_config.h"
#include "tasks/row_copy.h"
#include "tasks/task_settings.h"
#include "upsert/compaction.h"

namespace gamay {
namespace {

struct Thresholds {
  std::chrono::milliseconds buffer{};
  double percent = 0;
  int64_t count = 0;

  bool isOldEnough(const SegmentFile& file, WallTime now) const {
    return buffer.count() == 0 || file.time_max_ms <= (now - buffer).time_since_epoch().count();
  }
  bool areMetBy(const ObsoleteRows& obsolete, const SegmentFile& file) const {
    if (obsolete.is_removable) return true;
    if (obsolete.count == 0) return false;
    return obsolete.count == file.row_count ||
           (obsolete.count >= count && 100.0 * obsolete.count >= percent * file.row_count);
  }
};

Thresholds readThresholds(const ConfigNode& settings) {
  Thresholds thresholds{.buffer = readPeriod(settings["bufferTimePeriod"], std::chrono::days(7)),
                        .count = settings["invalidRecordsThresholdCount"].integer(0, INT64_MAX, 1)};
  const ConfigNode percent = settings["invalidRecordsThresholdPercent"];
  if (!absl::SimpleAtod(percent.text("0"), &thresholds.percent) ||
      !(thresholds.percent >= 0 && thresholds.percent <= 100)) {
    percent.reject("give a number from 0 to 100");
  }
  return thresholds;
}

// Any replica will do, since the answer follows from the files alone.
Result<std::vector<ObsoleteRows>> askServers(ClusterMember& member, const SegmentRecord& segment,
                                             const ObsoleteRowsRequest& request) {
  Status failure(ErrorCode::kUnavailable, "it has no server");
  for (const InstanceId& id : segment.servers) {
    const Result<ServerService*> server = member.server(id);
    Result<std::vector<ObsoleteRows>> found =
        server.ok() ? (*server)->findObsoleteRows(request) : server.status();
    if (found.ok()) return found;
    failure = found.status().withContext(id);
  }
  return failure.withContext(
      fmt::format("cannot learn which rows of partition {} are obsolete", request.partition));
}

class UpsertCompactionTask final : public TaskType {
 public:
  std::string_view name() const override { return "UpsertCompactionTask"; }

  void check(const ConfigNode& settings, const TableConfig& config,
             const Schema& /*schema*/) const override {
    if (!replacesRows(config)) settings.reject("only a table with upsertConfig has obsolete rows");
    readThresholds(settings);
    for (const std::string_view key : {"validDocIdsType", "ignoreCrcMismatch"}) {
      settings[key].ignore("the segments' files say which rows are obsolete");
    }
  }

  TaskPlan plan(const TaskPlanning& planning) const override {
    const Thresholds thresholds = readThresholds(planning.settings);
    std::map<int32_t, std::map<std::string_view, const SegmentState*>> candidates;
    for (const SegmentState* segment : planning.free_segments) {
      const SegmentRecord& record = segment->record;
      if (!thresholds.isOldEnough(*record.file, planning.now)) continue;
      candidates[record.stream->partition][record.name] = segment;
    }

    TaskPlan plan;
    std::multimap<uint32_t, const SegmentState*, std::greater<>> by_gain;
    for (const auto& [partition, segments] : candidates) {
      const auto found = askServers(*planning.member, segments.begin()->second->record,
                                    {planning.table.definition->id, partition});
      if (!found.ok()) {
        plan.warnings.push_back(found.status().message());
        continue;
      }
      for (const ObsoleteRows& obsolete : *found) {
        const auto candidate = segments.find(obsolete.segment);
        if (candidate == segments.end()) continue;
        const SegmentFile& file = *candidate->second->record.file;
        if (file.name == obsolete.file_name && thresholds.areMetBy(obsolete, file)) {
          by_gain.emplace(obsolete.count, candidate->second);
        }
      }
    }
    for (const auto& [count, segment] : by_gain) {
      plan.subtasks.push_back({.inputs = {inputOf(*segment)}});
    }
    return plan;
  }

  // A row that is obsolete stays so, whatever happens to the table meanwhile.
  SubtaskOutcome run(TaskAttempt& attempt) const override {
    const TaskInput& input = attempt.lease().subtask.plan.inputs.front();
    const SegmentRecord& record = attempt.table().findSegment(input.segment)->record;
    const std::vector<ObsoleteRows> found = valueOrFail(
        askServers(attempt.member(), record,
                   {attempt.table().definition->id, record.stream->partition, record.name}));
    const auto obsolete = std::ranges::find(found, input.file_name, &ObsoleteRows::file_name);
    if (obsolete == found.end()) {
      fail(ErrorCode::kConflict, "segment {} was replaced or deleted", input.segment);
    }
    if (obsolete->is_removable) {
      return {.removed = {input.segment}, .summary = "deleted it, as it is empty"};
    }

    const std::shared_ptr<const SealedSegment> stored = attempt.open(input);
    MemoryReservation memory(attempt.memory(), MemoryUse::kIngestion);
    failIfError(memory.resize(size_t{stored->rowCount() - obsolete->count} * 3 * sizeof(RowId)));
    const Compaction compaction = planCompaction(*stored, obsolete->arrivals);
    SegmentFile file = rewriteKeeping(attempt, input, *withAllColumns(attempt, stored),
                                      compaction.kept_rows, compaction.sections);
    return {.rewritten = {{input.segment, std::move(file)}},
            .summary = fmt::format("dropped {} of {} rows", obsolete->count, stored->rowCount())};
  }
};

}  // namespace

const TaskType& upsertCompactionTask() {
  static const UpsertCompactionTask kType;
  return kType;
}

}  // namespace gamay
