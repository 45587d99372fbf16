// cluster/worker_service.h against worker.thrift.
#pragma once

#include <worker_types.h>

#include "cluster/wire/rpc_mappings.h"
#include "cluster/worker_service.h"

namespace gamay {

struct ConcludeRequest {
  QueryId query{};
};

// clang-format off
GAMAY_MAP_STRUCT(TableRead,
    GAMAY_FIELD(scan) GAMAY_FIELD(route) GAMAY_OPTIONAL_FIELD(must_reach) GAMAY_FIELD(checksums)
    GAMAY_OPTIONAL_FIELD(column_without_nulls));
GAMAY_MAP_STRUCT(WorkerRequest,
    GAMAY_FIELD(query) GAMAY_FIELD(plan) GAMAY_FIELD(parameters) GAMAY_FIELD(workers)
    GAMAY_FIELD(position) GAMAY_FIELD(reads) GAMAY_FIELD(deadline) GAMAY_FIELD(accelerate)
    GAMAY_FIELD(threads_max) GAMAY_FIELD(profiling) GAMAY_FIELD(skips_star_trees)
    GAMAY_FIELD(skips_upsert) GAMAY_OPTIONAL_FIELD(operator_bytes_max) GAMAY_FIELD(is_large));
GAMAY_MAP_STRUCT(WorkerReport, GAMAY_FIELD(counters) GAMAY_FIELD(profiles));
GAMAY_MAP_STRUCT(StreamRequest,
    GAMAY_FIELD(query) GAMAY_FIELD(fragment) GAMAY_FIELD(receiver) GAMAY_FIELD(deadline));
GAMAY_MAP_STRUCT(ConcludeRequest, GAMAY_FIELD(query));
// clang-format on

}  // namespace gamay
