// Runs a query's fragment over rows that are already pinned.
#pragma once

#include "cluster/rpc.h"
#include "exec/query_resources.h"
#include "server/served_table.h"

namespace gamay {

class LookupSource;

// `counters` are those of the rows that were pinned for the scan.
void countScan(const ScanStats& stats, size_t sealed_count, ScanCounters& counters);

// For a FragmentRequest or a WorkerRequest, whose parameters it takes. Fails as admit() does.
Result<std::shared_ptr<QueryContext>> admitContextFor(auto& request,
                                                      std::shared_ptr<const LookupSource> lookups,
                                                      QueryResources& resources) {
  GAMAY_ASSIGN_OR_RETURN(auto context,
                         resources.admit({.is_large = request.is_large,
                                          .operator_bytes_max = request.operator_bytes_max,
                                          .threads_max = request.threads_max}));
  context->parameters = std::move(request.parameters);
  context->lookups = std::move(lookups);
  context->deadline = request.deadline;
  context->accelerate = request.accelerate;
  context->skips_star_trees = request.skips_star_trees;
  context->profiling = request.profiling;
  return context;
}

FragmentCanceller runPinnedFragment(FragmentRequest request, PinnedRows rows,
                                    std::shared_ptr<const LookupSource> lookups,
                                    FragmentReceiver receiver, QueryResources& resources);

}  // namespace gamay
