// Runs this server's fragments of the plans that have workers.
#pragma once

#include <memory>

#include "cluster/worker_service.h"

namespace gamay {

class ClusterMember;
class DimensionCache;
class NodeRun;
class QueryResources;
class RowPinner;
class WorkerQueries;
struct QueryContext;

// Its arguments must outlive it.
class Worker final : public WorkerService {
 public:
  Worker(ClusterMember& member, const RowPinner& pinner, DimensionCache& dimensions,
         QueryResources& resources);

  // Ends the running queries, and refuses later ones, with kUnavailable.
  void requestStop();

  FragmentCanceller run(WorkerRequest request, OnReport on_report) override;
  FragmentCanceller pull(const StreamRequest& request, StreamReceiver receiver) override;
  void conclude(QueryId query) override;

 private:
  Result<std::vector<WorkerService*>> findWorkers(const WorkerRequest& request) const;
  Result<std::shared_ptr<QueryContext>> newContext(WorkerRequest& request);
  Result<std::shared_ptr<NodeRun>> prepare(WorkerRequest& request, const OnReport& on_report);

  ClusterMember& member_;
  const RowPinner& pinner_;
  DimensionCache& dimensions_;
  QueryResources& resources_;
  const std::shared_ptr<WorkerQueries> queries_;  // Fragments that are winding down share it.
};

}  // namespace gamay
