// RefreshSegmentTask: gives segments the columns and indexes that their table now asks for. It is a
// reload (controller/segment_rebuilds.h) whose work is done away from the servers.
#include "common/checksum.h"
#include "segment/segment_rewriter.h"
#include "segment/table_spec.h"
#include "tasks/row_copy.h"

namespace gamay {
namespace {

constexpr const char* kName = "RefreshSegmentTask";

// A segment is looked at once for each version of the schema and config.
std::string markOf(const TableDefinition& table) {
  return idText(checksumOf(table.schema.json + table.config.json));
}

class RefreshSegmentTask final : public TaskType {
 public:
  std::string_view name() const override { return kName; }

  void check(const ConfigNode& /*settings*/, const TableConfig& /*config*/,
             const Schema& /*schema*/) const override {}

  TaskPlan plan(const TaskPlanning& planning) const override {
    const std::string current = markOf(*planning.table.definition);
    TaskPlan plan;
    for (const SegmentState* segment : planning.free_segments) {
      const auto& marks = segment->record.file->marks;
      const auto mark = marks.find(kName);
      if (mark == marks.end() || mark->second != current) {
        plan.subtasks.push_back({.inputs = {inputOf(*segment)}});
      }
    }
    return plan;
  }

  SubtaskOutcome run(TaskAttempt& attempt) const override {
    const TableDefinition& table = *attempt.table().definition;
    const TaskInput& input = attempt.lease().subtask.plan.inputs.front();
    SegmentFile file = fileOf(attempt, input);
    file.marks[kName] = markOf(table);

    const std::shared_ptr<const SealedSegment> stored = attempt.open(input);
    const std::shared_ptr<const Segment> rows = withAllColumns(attempt, stored);
    const SegmentSpec spec = segmentSpecInTier(table.schema, table.config, file.index_tier);
    const SegmentRewriter rewriter(*stored, *rows, spec);
    if (rewriter.isUpToDate()) {
      return {.rewritten = {{input.segment, file}}, .summary = "it was up to date"};
    }
    const SegmentFile rebuilt = attempt.store(table, [&](WritableFile& output) {
      return catchFailure([&] { return rewriter.write(output); });
    });
    const uint64_t old_bytes = file.size_bytes;
    noteRebuilt(file, rebuilt);
    return {.rewritten = {{input.segment, file}},
            .summary = fmt::format("rebuilt, from {} to {} bytes", old_bytes, file.size_bytes)};
  }
};

}  // namespace

const TaskType& refreshSegmentTask() {
  static const RefreshSegmentTask kType;
  return kType;
}

}  // namespace gamay
