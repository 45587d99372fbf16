#include "minion/local_attempt.h"

#include <absl/strings/str_split.h>

#include "cluster/cluster_view.h"
#include "cluster/lake_segments.h"
#include "cluster/lake_tables.h"
#include "cluster/segment_summary.h"
#include "common/log.h"
#include "segment/remote_rows.h"
#include "tasks/task_settings.h"
#include "tasks/task_type.h"

namespace gamay {
namespace {

// Its constructor fails unless each input still has its planned file.
class LocalAttempt final : public TaskAttempt {
 public:
  LocalAttempt(const TaskRunnerEnvironment& environment, const TaskType& type, const Lease& lease,
               const std::atomic<bool>& is_cancelled)
      : environment_(environment),
        lease_(lease),
        is_cancelled_(is_cancelled),
        settings_(type, lease.task.settings_json),
        state_(readState()),
        table_(state_->findTable(lease.task.table)),
        folder_(environment.scratch_folder / idText(lease.subtask.lease)) {
    if (table_ == nullptr) fail(ErrorCode::kConflict, "the table has been deleted");
    for (const TaskInput& input : lease.subtask.plan.inputs) fileOf(*table_, input);
    failIfError(environment.files.createDirectories(folder_));
  }

  ~LocalAttempt() override {
    const Status removed = environment_.files.remove(folder_);
    if (!removed.ok()) logWarning("cannot remove a task's files: {}", removed.message());
  }

  const Lease& lease() const override { return lease_; }
  ConfigNode settings() const override { return settings_.node(); }
  const ClusterState& state() const override { return *state_; }
  const TableState& table() const override { return *table_; }
  ClusterMember& member() const override { return environment_.member; }
  const Clock& clock() const override { return environment_.clock; }
  MemoryBudget& memory() const override { return environment_.memory; }
  ReadPermissions readPermissions() const override { return environment_.read_permissions; }

  void checkLease() const override {
    if (is_cancelled_) fail(ErrorCode::kCancelled, "the lease has ended");
  }

  std::shared_ptr<const SealedSegment> openOf(const TableState& table,
                                              const TaskInput& input) override {
    const SegmentFile& file = fileOf(table, input);
    const auto segment = catchFailure([&] {
      return writeLocally([&](WritableFile& copy) {
        return environment_.deep_store.fetch(table.definition->id, file.name, copy);
      });
    });
    failIfError(segment.status().withContext("cannot fetch segment " + input.segment));
    if ((*segment)->info().checksum != file.checksum) {
      fail(ErrorCode::kCorrupt, "the checksum of {} is not the one that was committed", file.name);
    }
    failIfError(checkFitsSchema((*segment)->info(), table.definition->schema));
    return *segment;
  }

  PinnedSegment openLake(const TableState& table, const SegmentState& segment) override {
    const LakeTable& lake = *table.definition->lake;
    const LakeRead read{lake.source_id, lake.schema, {segment.record.file.value().lake}};
    return valueOrFail(openLakeSegments(environment_.fetcher, *state_, read)).front();
  }

  FetchRequest requestFor(std::vector<ColumnId> columns) const override {
    return {.columns = std::move(columns), .patience = patience()};
  }

  SegmentFile store(const TableDefinition& table, const WriteSegment& write) override {
    const auto segment = writeLocally([&](WritableFile& output) { return write(output).status(); });
    const SegmentInfo& info = segment->info();
    SegmentFile file = describeSegmentFile(newLeasedFileName(info.name, lease_.subtask.lease), info,
                                           *segment, table);
    checkLease();
    failIfError(environment_.deep_store.put(table.id, file.name, segment->bytes()));
    return file;
  }

 private:
  Patience patience() const {
    return {.is_wanted = [this] { return !is_cancelled_; }};
  }

  std::shared_ptr<const ClusterState> readState() const {
    LakeNames names;
    const std::map<std::string, std::string>& details = lease_.subtask.plan.details;
    if (const auto found = details.find(kLakeTablesKey); found != details.end())
      names = absl::StrSplit(found->second, '\n', absl::SkipEmpty());
    return LakeTables::readOnce(environment_.fetcher,
                                valueOrFail(environment_.member.view().sync()), names, patience());
  }

  static const SegmentFile& fileOf(const TableState& table, const TaskInput& input) {
    const SegmentState* segment = table.findSegment(input.segment);
    if (segment == nullptr || !segment->record.file ||
        segment->record.file->name != input.file_name) {
      fail(ErrorCode::kConflict, "segment {} was replaced or deleted after the task was planned",
           input.segment);
    }
    return *segment->record.file;
  }

  // Verifies what was written. The disk has its space back once the segment is let go.
  std::shared_ptr<const SealedSegment> writeLocally(
      const std::function<Status(WritableFile&)>& write) {
    checkLease();
    const Path path = folder_ / idText(randomId());
    const std::unique_ptr<WritableFile> file = valueOrFail(environment_.files.createFile(path));
    failIfError(write(*file));
    failIfError(file->close());
    const auto mapped = valueOrFail(environment_.files.mapFile(path));
    failIfError(environment_.files.remove(path));
    return valueOrFail(SealedSegment::open(mapped->bytes(), mapped));
  }

  const TaskRunnerEnvironment& environment_;
  const Lease& lease_;
  const std::atomic<bool>& is_cancelled_;
  const TaskSettings settings_;
  const std::shared_ptr<const ClusterState> state_;
  const TableState* const table_;
  const Path folder_;
};

}  // namespace

SubtaskOutcome runAttempt(const TaskRunnerEnvironment& environment, const Lease& lease,
                          const std::atomic<bool>& is_cancelled) {
  const TaskType* type = findAnyTaskType(lease.task.type);
  if (type == nullptr) {
    fail(ErrorCode::kUnavailable, "{} is too old to run {}", environment.member.id(),
         lease.task.type);
  }
  LocalAttempt attempt(environment, *type, lease, is_cancelled);
  SubtaskOutcome outcome = type->run(attempt);
  if (const size_t count = outcome.added.size() + outcome.loaded.size();
      count > SubtaskOutcome::kSegmentsMax) {
    fail(ErrorCode::kInvalidArgument, "it made {} segments, and a subtask may make at most {}",
         count, SubtaskOutcome::kSegmentsMax);
  }
  return outcome;
}

}  // namespace gamay
