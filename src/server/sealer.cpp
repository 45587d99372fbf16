#include "server/sealer.h"

#include "cluster/cluster_view.h"
#include "cluster/segment_summary.h"
#include "common/log.h"
#include "common/thread_priority.h"
#include "segment/segment_file.h"
#include "segment/segment_writer.h"
#include "segment/table_spec.h"
#include "server/backoff.h"
#include "server/replica_steps.h"

namespace gamay {
namespace {

constexpr std::chrono::milliseconds kRoomWait(200);
constexpr std::chrono::milliseconds kLookPeriod(250);
constexpr std::chrono::milliseconds kFirstRetryDelay(50);
constexpr std::chrono::seconds kRetryDelayMax(10);
// Queries and consumers go first, since someone waits for those. Sealing keeps a quarter of a core
// that it shares with one of them.
constexpr int kNiceness = 5;
constexpr std::chrono::milliseconds kKernelSlice(5);

// A change of config ends a consuming segment, which so needs no reload to have the new indexes.
SegmentSpec specToSeal(const TableDefinition& consumed_under, const ClusterState& state) {
  TableConfig config = consumed_under.config;
  if (const TableState* table = state.findTable(consumed_under.id)) {
    config.indexes = table->definition->config.indexes;
  }
  return segmentSpecFor(consumed_under.schema, config);
}

// Whether an upload was committed, even if a reload has replaced it since.
bool wasCommitted(const SegmentFile& upload, const SegmentFile& recorded) {
  return upload.name == recorded.name || upload.name == recorded.rebuilt_from;
}

}  // namespace

struct Sealer::Job {
  EndedSegment ended;
  Status failure;
  Backoff::Clock::time_point next_look;

  // The sealer's thread alone uses these.
  std::optional<SegmentFile> uploaded;  // Kept so that a repeated commit offers the same file.
  Backoff backoff{kFirstRetryDelay, kRetryDelayMax};
  std::optional<InstanceId> known_sealer;
  WallTime sealer_known_since;
  bool is_done = false;

  bool isOf(TableId table, int32_t partition) const {
    return ended.table->id == table && ended.partition == partition;
  }
};

Sealer::Sealer(ClusterMember& member, SegmentCache& cache, const Clock& clock)
    : member_(member), cache_(cache), clock_(clock), thread_([this] { run(); }) {}

Sealer::~Sealer() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

Status Sealer::awaitRoom(TableId table, int32_t partition) {
  const auto has_room = [&] {
    const auto waiting =
        std::ranges::count_if(jobs_, [&](const auto& job) { return job->isOf(table, partition); });
    return std::cmp_less(waiting, kBacklogMax);
  };
  if (std::unique_lock lock(mutex_); changed_.wait_for(lock, kRoomWait, has_room)) return {};
  GAMAY_RETURN_IF_ERROR(failureOf(table, partition));
  return {ErrorCode::kResourceLimit, "waiting for earlier segments to be sealed"};
}

void Sealer::submit(EndedSegment ended) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back(std::make_shared<Job>(std::move(ended)));
  changed_.notify_all();
}

void Sealer::noteChange(TableId table) {
  const std::scoped_lock lock(mutex_);
  for (const std::shared_ptr<Job>& job : jobs_) {
    if (job->ended.table->id == table) job->next_look = {};
  }
  changed_.notify_all();
}

Status Sealer::failureOf(TableId table, int32_t partition) {
  const std::scoped_lock lock(mutex_);
  const auto job = firstJobOf(table, partition);
  return job == jobs_.end() ? Status() : (*job)->failure;
}

bool Sealer::isMakingProgress() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(jobs_, [&](const auto& job) {
    return (*firstJobOf(job->ended.table->id, job->ended.partition))->failure.ok();
  });
}

void Sealer::forget(TableId table, std::optional<int32_t> partition) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(jobs_, [&](const auto& job) {
    return job->isOf(table, partition.value_or(job->ended.partition));
  });
}

Sealer::Jobs::iterator Sealer::firstJobOf(TableId table, int32_t partition) {
  return std::ranges::find_if(jobs_, [&](const auto& job) { return job->isOf(table, partition); });
}

std::shared_ptr<Sealer::Job> Sealer::awaitJob(std::unique_lock<std::mutex>& lock) {
  while (!stopping_) {
    const auto now = Backoff::Clock::now();
    auto next_look = now + kRetryDelayMax;
    for (const std::shared_ptr<Job>& job : jobs_) {
      if (*firstJobOf(job->ended.table->id, job->ended.partition) != job) continue;
      if (job->next_look <= now) return job;
      next_look = std::min(next_look, job->next_look);
    }
    changed_.wait_until(lock, next_look);
  }
  return nullptr;
}

void Sealer::run() {
  nameThisThread("sealer");
  tuneThisThread(kNiceness, kKernelSlice);
  std::unique_lock lock(mutex_);
  while (const std::shared_ptr<Job> job = awaitJob(lock)) {
    job->next_look = Backoff::Clock::now() + kLookPeriod;
    lock.unlock();
    const Status status = catchFailure([&] {
                            failIfError(advance(*job));
                          }).withContext("cannot seal " + job->ended.name);
    lock.lock();
    if (job->is_done) {
      jobs_.remove(job);
    } else if (!status.ok()) {
      if (job->failure.ok()) logWarning("{}; trying again", status.message());
      job->failure = status;
      job->backoff.noteFailure();
      job->next_look = job->backoff.nextTry();
    }
    changed_.notify_all();
  }
}

Status Sealer::advance(Job& job) {
  const TableId id = job.ended.table->id;
  const std::shared_ptr<const ClusterState> state = member_.view().state();
  const TableState* table = state->findTable(id);
  const SegmentState* segment = table == nullptr ? nullptr : table->findSegment(job.ended.name);
  if (segment == nullptr || !segment->record.stream) {
    job.is_done = true;
    return {};
  }
  const StreamRange& range = *segment->record.stream;
  const WallTime now = clock_.now();
  if (std::exchange(job.known_sealer, range.sealer) != range.sealer) job.sealer_known_since = now;
  const SealDuty duty = sealDuty(*state, *segment, member_.id(), now - job.sealer_known_since,
                                 job.ended.segment->rows.memoryBytes());

  if (duty == SealDuty::kNone) {
    if (job.uploaded && !wasCommitted(*job.uploaded, *segment->record.file)) {
      cache_.withdraw(id, job.uploaded->name);
    }
    job.is_done = true;
    return {};
  }
  if (const auto& lineage = job.ended.history.lineage; lineage && *lineage != Lineage::kSound) {
    job.is_done = *lineage == Lineage::kVoid;  // The consumer reads it again.
    return {};
  }
  if (!job.backoff.isDue()) return {};
  // A file that is uploaded already is offered even after another has taken over.
  if (duty == SealDuty::kSeal || job.uploaded) return seal(job);
  if (duty == SealDuty::kStandBy) return {};
  GAMAY_RETURN_IF_ERROR(takeOver(job, range));
  noteChange(id);
  return {};
}

Status Sealer::takeOver(const Job& job, const StreamRange& range) {
  logInfo("asking to seal {} in place of {}", job.ended.name,
          range.sealer.empty() ? "an earlier run" : range.sealer);
  GAMAY_ASSIGN_OR_RETURN(ControllerService* const controller, member_.leader());
  const EndSegmentRequest request{.table = job.ended.table->id,
                                  .segment = job.ended.name,
                                  .end_offset = range.end_offset,
                                  .server = member_.id(),
                                  .replaced_sealer = range.sealer};
  GAMAY_RETURN_IF_ERROR(controller->endSegment(request).status());
  return member_.view().sync().status();
}

Status Sealer::seal(Job& job) {
  const TableId table = job.ended.table->id;
  if (!job.uploaded) {
    GAMAY_ASSIGN_OR_RETURN(job.uploaded, writeFile(job.ended));
  }
  const SegmentFile offered = *job.uploaded;
  GAMAY_ASSIGN_OR_RETURN(ControllerService* const controller, member_.leader());
  const Result<SegmentFile> committed = controller->commitSegment({table, job.ended.name, offered});

  if (committed.ok() && !wasCommitted(offered, *committed)) cache_.withdraw(table, offered.name);
  if (committed.status().code() == ErrorCode::kNotFound) {
    // An earlier try may have committed it, before a deletion that can be undone. So it is left in
    // the deep store, for the controller to judge.
    cache_.remove(table, offered.name);
    job.uploaded.reset();
  }
  job.is_done = committed.ok();
  if (committed.ok()) logInfo("sealed {} with {} rows", job.ended.name, committed->row_count);
  return committed.status();
}

Result<SegmentFile> Sealer::writeFile(const EndedSegment& ended) {
  const BackgroundWork sealing;
  PinnedSegment pinned = pinRows(ended.segment, ended.row_count);
  if (pinned.live_rows) {
    pinned = PinnedSegment::whole(copyLiveRows(pinned, ended.segment->rows.spec()));
  }
  const Segment& rows = *pinned.segment;
  const SectionSource more_sections = [&](std::span<const RowId> new_row_of,
                                          SegmentFileWriter& writer) {
    if (ended.history.sections) ended.history.sections(new_row_of, writer);
    if (const std::vector<RejectedRow> rejected = ended.segment->rejected.list();
        !rejected.empty()) {
      writer.addSection(SectionKind::kRejectedRows, encodeRejectedRows(rejected));
    }
  };
  const SegmentSpec spec = specToSeal(*ended.table, *member_.view().state());
  std::string file_name = newSegmentFileName(ended.name);
  SegmentInfo info;
  GAMAY_RETURN_IF_ERROR(
      cache_.writeAndUpload(ended.table->id, file_name, [&](WritableFile& file) -> Status {
        GAMAY_ASSIGN_OR_RETURN(
            WrittenSegment written,
            writeSegment(rows, pinned.row_count, spec, ended.name, file, more_sections));
        info = std::move(written.info);
        return {};
      }));
  SegmentFile file = describeSegmentFile(file_name, info, rows, *ended.table);
  if (pinned.row_count == rows.rowCount()) return file;
  // The dictionaries in memory hold the values of the surplus too.
  GAMAY_ASSIGN_OR_RETURN(const auto sealed, cache_.open(ended.table->id, file));
  return describeSegmentFile(std::move(file_name), info, *sealed, *ended.table);
}

}  // namespace gamay
