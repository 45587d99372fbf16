// Turns ended segments into durable ones, on a thread of its own, so that consuming goes on.
#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "cluster/cluster_state.h"
#include "cluster/member.h"
#include "common/clock.h"
#include "server/live_segment.h"
#include "server/segment_cache.h"
#include "upsert/keyed_partition.h"

namespace gamay {

struct EndedSegment {
  std::shared_ptr<const TableDefinition> table;
  int32_t partition = 0;
  std::string name;
  std::shared_ptr<const LiveSegment> segment;
  RowId row_count = 0;   // Any further rows are past its end.
  EndedHistory history;  // Of an upsert or dedup table.
};

// Safe to call from any thread. Every replica submits each segment, and keeps it until it is
// durable. One seals it, and the others stand by to take over (sealDuty()).
//
// A partition's segments are sealed in order. One that fails is tried again, and holds back no
// other partition.
class Sealer {
 public:
  // A partition with this many segments waiting ends no more.
  static constexpr size_t kBacklogMax = 2;

  Sealer(ClusterMember& member, SegmentCache& cache, const Clock& clock);
  Sealer(const Sealer&) = delete;
  Sealer& operator=(const Sealer&) = delete;
  ~Sealer();

  // Waits briefly for the partition to have room. If it has none, returns failureOf() or, where
  // sealing is only slow, kResourceLimit.
  Status awaitRoom(TableId table, int32_t partition);
  // The member's view must show that it has ended.
  void submit(EndedSegment ended);
  // Has it look at the table's records again now, and not in a moment.
  void noteChange(TableId table);

  // Why the partition's oldest segment could not be sealed when it was last tried.
  Status failureOf(TableId table, int32_t partition);
  // Whether some segment is being sealed, here or elsewhere, with no failure so far.
  bool isMakingProgress();

  // Of one partition, or of all.
  void forget(TableId table, std::optional<int32_t> partition = std::nullopt);

 private:
  struct Job;
  using Jobs = std::list<std::shared_ptr<Job>>;

  void run();
  Jobs::iterator firstJobOf(TableId table, int32_t partition);
  std::shared_ptr<Job> awaitJob(std::unique_lock<std::mutex>& lock);
  Status advance(Job& job);
  Status takeOver(const Job& job, const StreamRange& range);
  Status seal(Job& job);
  Result<SegmentFile> writeFile(const EndedSegment& ended);

  ClusterMember& member_;
  SegmentCache& cache_;
  const Clock& clock_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Jobs jobs_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace gamay
