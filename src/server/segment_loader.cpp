#include "server/segment_loader.h"

#include <algorithm>

#include "cluster/cluster_extremes.h"
#include "cluster/cluster_view.h"
#include "cluster/segment_summary.h"
#include "cluster/segment_tier.h"
#include "common/log.h"
#include "lake/deep_segment.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr int kFetchThreadCount = 2;
constexpr std::chrono::milliseconds kGatheringTime(200);
constexpr std::chrono::seconds kCheckTimeMax(5);
// Checks share a thread with the opening of segments, which an outage must not hold up.
constexpr std::chrono::seconds kPauseAfterSlowCheck(60);

bool isOutage(const Status& status) {
  return status.code() == ErrorCode::kUnavailable || status.code() == ErrorCode::kTimeout;
}

}  // namespace

SegmentLoader::SegmentLoader(ClusterMember& member, SegmentCache& cache, DeepStore& deep_store,
                             std::function<void()> on_idle, std::shared_ptr<Fetcher> fetcher)
    : member_(member),
      cache_(cache),
      deep_store_(deep_store),
      on_idle_(std::move(on_idle)),
      fetcher_(std::move(fetcher)) {
  threads_.emplace_back([this] { work(opens_); });
  for (int i = 0; i < kFetchThreadCount; ++i) threads_.emplace_back([this] { work(fetches_); });
}

void SegmentLoader::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void SegmentLoader::submit(Load load) {
  const std::scoped_lock lock(mutex_);
  std::deque<Job>& queue = load.step == Load::Step::kOpen ? opens_ : fetches_;
  if (queue.empty()) changed_.notify_all();
  queue.push_back({std::move(load), SteadyClock::now()});
}

std::vector<LoadOutcome> SegmentLoader::takeOutcomes() {
  const std::scoped_lock lock(mutex_);
  const SteadyTime now = SteadyClock::now();
  if (!isIdle() && now < last_taken_ + kGatheringTime) return {};
  last_taken_ = now;
  return std::exchange(outcomes_, {});
}

void SegmentLoader::work(std::deque<Job>& queue) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !queue.empty(); });
    if (stopping_) return;
    Job job = std::move(queue.back());
    queue.pop_back();
    lock.unlock();
    Loaded loaded = run(job);
    lock.lock();
    outcomes_.push_back({std::move(job.load), std::move(loaded)});
    if (isIdle()) on_idle_();
  }
}

SegmentLoader::Loaded SegmentLoader::run(const Job& job) {
  const Load& load = job.load;
  const std::shared_ptr<const ClusterState> state = member_.view().state();
  const TableState* table = state->findTable(load.table);
  const SegmentState* segment = table == nullptr ? nullptr : table->findSegment(load.segment);
  const SegmentFile* file = fileToServe(segment, member_.id());
  if (file == nullptr || file->name != load.file_name) {
    return Status(ErrorCode::kCancelled, "it is no longer wanted");
  }
  if (fetcher_ && staysInDeepStore(table->definition->config, segment->record, SystemClock().now()))
    return leaveInDeepStore(*table->definition, segment->record, *file);
  Loaded loaded =
      load.step == Load::Step::kOpen ? cache_.open(load.table, *file) : fetch(job, *segment, *file);
  // The schema may have been changed by force while the segment was deleted.
  if (loaded.ok()) {
    GAMAY_RETURN_IF_ERROR(checkFitsSchema((*loaded)->info(), table->definition->schema));
  }
  return loaded;
}

SegmentLoader::Loaded SegmentLoader::leaveInDeepStore(const TableDefinition& table,
                                                      const SegmentRecord& segment,
                                                      const SegmentFile& file) {
  DeepFile deep{static_cast<uint64_t>(table.id), file.name, file.size_bytes, file.checksum};
  // A copy is given up only once the deep store is seen to have the file.
  if (Loaded own = cache_.open(table.id, file); own.ok()) {
    const SteadyTime start = SteadyClock::now();
    if (start < checks_resume_.load()) return own;
    const FetchRequest request{.patience = {start + kCheckTimeMax}};
    const Status seen = catchFailure([&] { DeepSegmentFile(*fetcher_, deep, request).footer(); });
    if (!seen.ok()) {
      if (SteadyClock::now() - start > kCheckTimeMax / 5)
        checks_resume_ = start + kPauseAfterSlowCheck;
      logWarning("keeping the copy of {}, since the deep store's cannot be read: {}", segment.name,
                 seen.message());
      return own;
    }
  }
  std::map<ColumnId, ValueBounds> bounds;
  for (const ColumnExtremes& each : file.cluster_extremes)
    bounds[each.column] = recordedBoundsOf(file, each.column);
  if (const auto& times = file.time_extremes)
    bounds[times->column] = recordedBoundsOf(file, times->column);
  return SealedSegment::standFor({.name = segment.name,
                                  .row_count = file.row_count,
                                  .size_bytes = file.size_bytes,
                                  .checksum = file.checksum},
                                 openDeepSegment(fetcher_, std::move(deep), std::move(bounds)));
}

SegmentLoader::Loaded SegmentLoader::fetch(const Job& job, const SegmentState& segment,
                                           const SegmentFile& file) {
  const auto is_final = [](const Loaded& loaded) {
    return loaded.ok() || loaded.status().code() == ErrorCode::kResourceLimit;
  };
  Loaded loaded = fetchFromDeepStore(job, file);
  if (is_final(loaded)) return loaded;

  const Status first_failure = loaded.status().withContext("cannot fetch it from the deep store");
  std::string causes = first_failure.message();
  for (const auto& entry : segment.replicas) {
    const InstanceId& peer = entry.first;
    const ReplicaRecord& replica = entry.second;
    if (peer == member_.id() || replica.state != ReplicaState::kOnline ||
        replica.file != file.name) {
      continue;
    }
    loaded = cache_.fetch(job.load.table, file, [&](WritableFile& copy) {
      return readFromPeer(peer, job.load.table, file, copy);
    });
    if (loaded.ok()) logWarning("took segment {} from {}: {}", job.load.segment, peer, causes);
    if (is_final(loaded)) return loaded;
    causes += fmt::format("; nor from {}: {}", peer, loaded.status().message());
  }
  return Status(first_failure.code(), std::move(causes));
}

// It can take many seconds to learn of an outage, so one attempt answers for all that are waiting.
SegmentLoader::Loaded SegmentLoader::fetchFromDeepStore(const Job& job, const SegmentFile& file) {
  if (const std::scoped_lock lock(mutex_); job.submitted < outage_seen_) return outage_;
  Loaded loaded = cache_.fetch(job.load.table, file, [&](WritableFile& copy) {
    return deep_store_.fetch(job.load.table, file.name, copy);
  });
  if (isOutage(loaded.status())) {
    const std::scoped_lock lock(mutex_);
    outage_ = loaded.status();
    outage_seen_ = SteadyClock::now();
  }
  return loaded;
}

Status SegmentLoader::readFromPeer(const InstanceId& peer, TableId table, const SegmentFile& file,
                                   WritableFile& copy) {
  GAMAY_ASSIGN_OR_RETURN(ServerService* const server, member_.server(peer));
  for (FileRangeRequest request{table, file.name}; request.offset < file.size_bytes;) {
    if (const std::scoped_lock lock(mutex_); stopping_) return {ErrorCode::kCancelled, "stopping"};
    GAMAY_ASSIGN_OR_RETURN(const std::string bytes, server->readSegmentFile(request));
    if (bytes.empty()) return {ErrorCode::kCorrupt, "its copy is cut short"};
    GAMAY_RETURN_IF_ERROR(copy.append(bytes));
    request.offset += bytes.size();
  }
  return {};
}

}  // namespace gamay
