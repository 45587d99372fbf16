// Opens data files of a lake table, with the keys that the cluster's metadata has.
#pragma once

#include <vector>

#include "cluster/cluster_state.h"
#include "lake/lake_read.h"

namespace gamay {

class DeepStore;
class ChunkCache;
class Fetcher;
struct ReadPermissions;

// For one role. `deep_store` may be null. Stop it before its arguments go.
std::shared_ptr<Fetcher> makeFetcher(ChunkCache& cache, const ReadPermissions& permissions,
                                     DeepStore* deep_store);

// It does no I/O. kUnavailable if `state` lacks their source, or `fetcher` is null.
Result<std::vector<PinnedSegment>> openLakeSegments(const std::shared_ptr<Fetcher>& fetcher,
                                                    const ClusterState& state,
                                                    const LakeRead& read);

}  // namespace gamay
