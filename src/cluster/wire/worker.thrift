// The wire form of cluster/worker_service.h, which says what the fields mean.
// A field's number is never changed or used again, and a reader skips those it does not know.
include "rpc.thrift"

namespace cpp gamay.wire

struct TableRead {
  1: i32 scan
  2: rpc.ScanRoute route
  3: optional rpc.StreamExtent must_reach
  4: list<i64> checksums
  5: optional i64 column_without_nulls
}

struct WorkerRequest {
  1: i64 query
  2: binary plan
  3: binary parameters
  4: list<string> workers
  5: i32 position
  6: list<TableRead> reads
  7: i64 deadline
  8: bool accelerate
  9: i32 threads_max
  10: i8 profiling
  11: bool skips_star_trees
  12: bool skips_upsert
  13: optional i64 operator_bytes_max
  14: bool is_large
}

struct WorkerReport {
  1: rpc.ScanCounters counters
  2: list<rpc.FragmentProfile> profiles
}

struct StreamRequest {
  1: i64 query
  2: i32 fragment
  3: i32 receiver
  4: i64 deadline
}

struct ConcludeRequest {
  1: i64 query
}
