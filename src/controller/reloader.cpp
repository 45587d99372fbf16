#include "controller/reloader.h"

#include "cluster/cluster_view.h"
#include "cluster/metadata_paths.h"
#include "common/log.h"
#include "controller/segment_admin.h"
#include "controller/segment_rebuilds.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// A job begins at once. This paces retries, and the look for segments that have changed tier.
constexpr std::chrono::seconds kPassPeriod(1);
// Long enough for a server to restart, or for a large segment to be sealed.
constexpr std::chrono::minutes kPatience(2);
constexpr std::chrono::minutes kTierRetryDelay(1);
constexpr size_t kJobsKept = 100;
constexpr size_t kSegmentsPerStepMax = 256;
constexpr size_t kCauseBytesMax = 500;

std::string pathOf(const std::string& job) { return paths::child(paths::kReloads, job); }

bool mayPass(const Status& outcome) {
  return outcome.code() == ErrorCode::kUnavailable || outcome.code() == ErrorCode::kTimeout ||
         outcome.code() == ErrorCode::kConflict;
}

// The first `count_max` of those that the job has yet to take.
std::vector<const SegmentState*> segmentsLeft(const TableState& table, const ReloadRecord& job,
                                              size_t count_max) {
  std::vector<const SegmentState*> left;
  if (!job.only_segment.empty()) {
    const SegmentState* segment = table.findSegment(job.only_segment);
    if (segment != nullptr && job.done_through.empty()) left.push_back(segment);
    return left;
  }
  for (auto entry = table.segments.lowerBound(job.done_through);
       entry != table.segments.end() && left.size() < count_max; ++entry) {
    const SegmentRecord& segment = entry->second->record;
    if (segment.name != job.done_through && segment.created_ms <= job.submitted_ms &&
        table.isVisible(segment)) {
      left.push_back(entry->second.get());
    }
  }
  return left;
}

void count(const std::string& segment, const Status& outcome, ReloadRecord& job) {
  job.done_through = segment;
  if (outcome.ok()) {
    ++job.success_count;
    return;
  }
  logWarning("cannot reload segment {}: {}", segment, outcome.message());
  if (job.failure_count++ >= ReloadRecord::kFailuresKept) return;
  job.first_failures.push_back({segment, outcome.message().substr(0, kCauseBytesMax)});
}

}  // namespace

Reloader::Reloader(ControllerContext& context) : context_(context) {
  loop_.start(kPassPeriod, [this] {
    // What fails here is the metadata store or the lead, which others log.
    std::ignore = catchFailure([&] { runPass(); });
  });
}

void Reloader::requestStop() {
  stopping_ = true;
  loop_.requestStop();
}

void Reloader::stop() {
  requestStop();
  loop_.stop();
}

Reloader::Job Reloader::submit(TableId table_id, const std::string& only_segment) {
  const int64_t now_ms = context_.clock.nowMillis();
  // An id starts with its time, so the oldest are listed first.
  Job job{fmt::format("{}-{}", now_ms, idText(randomId()))};
  context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    const TableState& table = requireTable(state, table_id);
    if (!only_segment.empty()) requireSegment(table, only_segment);
    job.record = {table_id, table.definition->name, only_segment, now_ms};
    job.record.segment_count = segmentsLeft(table, job.record, SIZE_MAX).size();

    const std::vector<std::string> ids =
        valueOrFail(context_.member.store().children(paths::kReloads));
    if (ids.size() >= kJobsKept) {
      const auto oldest = std::ranges::find_if(
          ids, [&](const std::string& id) { return find(id).finished_ms.has_value(); });
      if (oldest == ids.end()) {
        fail(ErrorCode::kResourceLimit, "{} reloads are in progress; wait for one", ids.size());
      }
      transaction.remove(pathOf(*oldest), kAnyVersion);
    }
    transaction.create(pathOf(job.id), encodeRecord(job.record));
  });
  loop_.wake();
  return job;
}

ReloadRecord Reloader::find(const std::string& id) const {
  if (checkObjectName(id).ok()) {
    const Result<MetadataNode> node = context_.member.store().get(pathOf(id));
    if (node.status().code() != ErrorCode::kNotFound) {
      return valueOrFail(decodeRecord<ReloadRecord>(valueOrFail(node).value));
    }
  }
  fail(ErrorCode::kNotFound, "no reload has the id {}; the last {} are kept", id, kJobsKept);
}

// Each job and each table takes one step, so that none waits for all of another.
void Reloader::runPass() {
  if (!context_.editor.leads(*context_.member.view().state())) {
    stuck_since_.clear();
    return;
  }
  bool has_advanced = false;
  const auto ids = valueOrFail(context_.member.store().children(paths::kReloads));
  std::erase_if(finished_, [&](const auto& id) { return std::ranges::count(ids, id) == 0; });
  for (const std::string& id : ids) {
    if (!stopping_ && !finished_.contains(id)) has_advanced |= advance(id);
  }
  std::erase_if(tier_retries_, [](const auto& retry) { return retry.second < SteadyClock::now(); });
  const auto state = context_.member.view().state();
  for (const auto& [name, table] : state->tables) {
    if (!stopping_) has_advanced |= followTiers(*table);
  }
  if (has_advanced) loop_.wake();
}

// Once patience has run out, it stays so until a segment succeeds. Or else each segment of a dead
// server would be waited for in turn.
bool Reloader::isWorthRetrying(const std::string& job, const Status& outcome) {
  if (outcome.ok()) stuck_since_.erase(job);
  if (!mayPass(outcome)) return false;
  const SteadyTime now = SteadyClock::now();
  return now < stuck_since_.try_emplace(job, now).first->second + kPatience;
}

bool Reloader::advance(const std::string& id) {
  const MetadataNode node = valueOrFail(context_.member.store().get(pathOf(id)));
  ReloadRecord job = valueOrFail(decodeRecord<ReloadRecord>(node.value));
  if (job.finished_ms) {
    finished_.insert(id);
    stuck_since_.erase(id);
    return false;
  }

  const auto state = context_.editor.read();
  const TableState* table = state->findTable(job.table);
  std::vector<const SegmentState*> left;
  size_t done_count = 0;
  if (table != nullptr) {
    left = segmentsLeft(*table, job, kSegmentsPerStepMax);
    for (const Status& outcome : rebuildSome(context_, *table, left)) {
      if (isWorthRetrying(id, outcome)) break;
      count(left[done_count++]->record.name, outcome, job);
    }
  }
  if (done_count == 0 && !left.empty()) return false;
  if (done_count == left.size() && left.size() < kSegmentsPerStepMax) {
    job.finished_ms = context_.clock.nowMillis();
    job.segment_count = job.success_count + job.failure_count;  // Some may have been deleted.
  }
  context_.editor.edit([&](const ClusterState& /*state*/, Transaction& transaction) {
    transaction.set(pathOf(id), encodeRecord(job), node.version);
  });
  return true;
}

bool Reloader::followTiers(const TableState& table) {
  const TableConfig& config = table.definition->config;
  if (config.tier_indexes.empty()) return false;
  const WallTime now = context_.clock.now();
  std::vector<const SegmentState*> moved;
  std::vector<std::string> files;
  for (const auto& [name, segment] : table.segments) {
    const std::optional<SegmentFile>& file = segment->record.file;
    if (!file || file->index_tier == indexTierOf(config, segment->record, now)) continue;
    if (!table.isVisible(segment->record) || !segment->isFileServed()) continue;
    if (tier_retries_.contains(file->name)) continue;
    moved.push_back(segment.get());
    files.push_back(file->name);
    if (moved.size() == kSegmentsPerStepMax) break;
  }
  const std::vector<Status> outcomes = rebuildSome(context_, table, moved);
  bool has_advanced = false;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    has_advanced |= outcomes[i].ok();
    if (outcomes[i].ok()) continue;
    logWarning("segment {} lacks its tier's indexes for now: {}", moved[i]->record.name,
               outcomes[i].message());
    tier_retries_[files[i]] = SteadyClock::now() + kTierRetryDelay;
  }
  return has_advanced;
}

}  // namespace gamay
