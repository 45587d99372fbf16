// The server role: it holds the segments that the metadata assigns to it, consumes streams, and
// runs the fragments of queries.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "cluster/background_loop.h"
#include "cluster/deep_store.h"
#include "cluster/dimension_cache.h"
#include "cluster/member.h"
#include "cluster/rpc.h"
#include "cluster/statistics_service.h"
#include "common/clock.h"
#include "exec/query_resources.h"
#include "server/key_folders.h"
#include "server/row_pinner.h"
#include "server/sealer.h"
#include "server/segment_cache.h"
#include "server/segment_loader.h"
#include "server/table_host.h"
#include "server/worker.h"
#include "storage/file_system.h"

namespace gamay {

// All of it must outlive the server.
struct ServerEnvironment {
  ClusterMember& member;
  DeepStore& deep_store;
  FileSystem& files;
  Path segments_folder;
  Path keys_folder;
  LocalLog* local_log;  // nullptr where local streams are not offered.
  MemoryBudget& memory;
  QueryResources& queries;
  const Clock& clock;
  std::shared_ptr<Fetcher> fetcher;  // Without one, it reads nothing remote.
};

// Safe to call from any thread. It works in the background from construction to destruction.
class Server final : public ServerService, private StatisticsService {
 public:
  explicit Server(const ServerEnvironment& environment);
  ~Server() override;

  // Refuses new queries from now on, so that brokers turn to other replicas.
  void beginDraining() { is_draining_ = true; }
  // Makes calls that are waiting return, and background work wind down.
  void requestStop();
  // Whether it has started, and has served or refused each file that was assigned to it then.
  bool hasLoadedFiles() const { return has_loaded_files_; }

  FragmentCanceller runFragment(FragmentRequest request, FragmentReceiver receiver) override;
  Result<IngestReply> ingest(const IngestRequest& request) override;
  Result<StreamStatus> describeStream(TableId table) override;
  Result<std::vector<SegmentInfo>> describeSegments(TableId table) override;
  Result<std::vector<RejectedRow>> listRejectedRows(const RejectedRowsRequest& request) override;
  StatisticsService* statistics() override { return this; }
  Result<DiskSpace> describeDisk() override { return cache_.space(); }
  Result<std::string> readSegmentFile(const FileRangeRequest& request) override {
    return cache_.read(request);
  }
  Result<SegmentFile> rebuildSegment(const RebuildRequest& request) override;
  Result<std::vector<ObsoleteRows>> findObsoleteRows(const ObsoleteRowsRequest& request) override;
  Result<std::vector<LiveSegmentRows>> findLiveRows(const LiveRowsRequest& request) override;
  WorkerService* worker() override { return &worker_; }
  Status catchUp(std::chrono::milliseconds timeout) override;

 private:
  void startGathering(const StatisticsRequest& request, const OnReply& on_reply) override;

  void runPass();
  Status reconcile(PassNumber pass, PassNumber& applied_through);
  bool awaitApplied(std::chrono::steady_clock::time_point deadline);
  Status dropUnusedLogs();
  bool freeMemory();
  Result<std::shared_ptr<TableHost>> findHost(TableId table) const;
  std::vector<std::shared_ptr<TableHost>> hosts() const;
  std::shared_ptr<PartitionConsumer> findLocalConsumer(TableId table) const;

  QueryResources& queries_;
  const std::shared_ptr<Fetcher> fetcher_;
  std::atomic<bool> is_draining_ = false;
  std::atomic<bool> stopping_ = false;
  SegmentCache cache_;
  KeyFolders keys_;
  SegmentLoader loader_;
  Sealer sealer_;
  DimensionCache dimensions_;
  RowPinner pinner_;
  Worker worker_;
  ServerContext context_;

  mutable std::shared_mutex mutex_;
  std::map<TableId, std::shared_ptr<TableHost>> hosts_;  // Only the reconciling thread changes it.

  std::mutex passes_mutex_;
  std::condition_variable pass_ended_;
  PassNumber last_begun_ = 0;
  PassNumber applied_through_ = 0;  // All that these passes found to do is done, or has failed.

  std::atomic<bool> has_loaded_files_ = false;

  // For the reconciling thread.
  PassNumber first_reconciled_ = 0;
  bool has_started_ = false;
  std::string last_failure_;
  BackgroundLoop reconciler_;
};

}  // namespace gamay
