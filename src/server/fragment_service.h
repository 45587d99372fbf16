// Runs a query's fragment over rows that are already pinned.
#pragma once

#include "cluster/rpc.h"
#include "exec/query_resources.h"
#include "server/served_table.h"

namespace gamay {

class LookupSource;

// `counters` are those of the rows that were pinned for the scan.
void countScan(const ScanStats& stats, size_t sealed_count, ScanCounters& counters);

FragmentCanceller runPinnedFragment(FragmentRequest request, PinnedRows rows,
                                    std::shared_ptr<const LookupSource> lookups,
                                    FragmentReceiver receiver, QueryResources& resources);

}  // namespace gamay
