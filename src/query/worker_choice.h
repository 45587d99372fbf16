// Which servers work on a plan that has workers, and which rows each of them reads.
#pragma once

#include <span>
#include <vector>

#include "cluster/worker_service.h"
#include "query/replica_map.h"

namespace gamay {

struct WorkerShare {
  InstanceId server;
  std::vector<TableRead> reads;  // Without `must_reach`.
};

struct WorkerChoice {
  std::vector<WorkerShare> workers;  // None if there is nothing to read.
  std::vector<Shortfall> shortfalls;
};

// `scans` has those of each fragment. kConflict if the rows do not lie as the plan assumes.
Result<WorkerChoice> chooseWorkers(const Plan& plan, std::span<const std::vector<TableScan>> scans,
                                   ReplicaMap& replicas);

}  // namespace gamay
