// Opens and fetches segment files on threads of its own, so that neither many files nor a slow deep
// store holds up the rest of a server's work.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "cluster/member.h"
#include "server/segment_cache.h"

namespace gamay {

class Fetcher;

struct Load {
  enum class Step : uint8_t {
    kOpen,   // The server's own copy.
    kFetch,  // A new copy, from the deep store or else from a server that serves the file.
  };

  TableId table{};
  std::string segment;
  std::string file_name;
  Step step = Step::kOpen;
};

struct LoadOutcome {
  Load load;
  // As from SegmentCache, or kCancelled if the file was no longer wanted when its turn came.
  Result<std::shared_ptr<const SealedSegment>> segment;
};

// Safe to call from any thread. Submit a file again only once it has had its outcome.
class SegmentLoader {
 public:
  // `on_idle` is told whenever there is a new outcome and no load is waiting. With `fetcher`, a
  // segment that stays in the deep store is not copied, and comes as one whose rows are remote.
  SegmentLoader(ClusterMember& member, SegmentCache& cache, DeepStore& deep_store,
                std::function<void()> on_idle, std::shared_ptr<Fetcher> fetcher = {});
  SegmentLoader(const SegmentLoader&) = delete;
  SegmentLoader& operator=(const SegmentLoader&) = delete;
  ~SegmentLoader() { stop(); }

  // The latest goes first, so a segment that was just sealed does not wait behind a backlog.
  void submit(Load load);
  // While loads are waiting, it lets outcomes gather, so that they are announced in few commits.
  std::vector<LoadOutcome> takeOutcomes();

  // Waits for the loads that are running. For the owner's thread.
  void stop();

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;
  using Loaded = Result<std::shared_ptr<const SealedSegment>>;
  struct Job {
    Load load;
    SteadyTime submitted;
  };

  void work(std::deque<Job>& queue);
  Loaded run(const Job& job);
  Loaded leaveInDeepStore(const TableDefinition& table, const SegmentRecord& segment,
                          const SegmentFile& file);
  Loaded fetch(const Job& job, const SegmentState& segment, const SegmentFile& file);
  Loaded fetchFromDeepStore(const Job& job, const SegmentFile& file);
  Status readFromPeer(const InstanceId& peer, TableId table, const SegmentFile& file,
                      WritableFile& copy);
  bool isIdle() const { return opens_.empty() && fetches_.empty(); }

  ClusterMember& member_;
  SegmentCache& cache_;
  DeepStore& deep_store_;
  const std::function<void()> on_idle_;
  const std::shared_ptr<Fetcher> fetcher_;
  std::atomic<SteadyTime> checks_resume_{};  // Of the deep store, before a copy is given up.

  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::deque<Job> opens_;  // Neither has more than one job for each segment assigned here.
  std::deque<Job> fetches_;
  std::vector<LoadOutcome> outcomes_;
  SteadyTime last_taken_;
  Status outage_;  // Why the deep store could not be reached, at outage_seen_.
  SteadyTime outage_seen_;

  std::vector<std::thread> threads_;
};

}  // namespace gamay
