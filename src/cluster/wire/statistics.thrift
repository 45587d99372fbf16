// The wire form of cluster/statistics_service.h, under the rules of rpc.thrift.
include "rpc.thrift"

namespace cpp gamay.wire

struct StatisticsRequest {
  1: rpc.ScanRoute route
}

struct ColumnStatistics {
  1: i64 id
  2: binary type
  3: i64 null_count
  4: binary sketch
  5: i64 unsketched_count
  6: binary histogram
}

struct TableStatistics {
  1: i64 row_count
  2: list<ColumnStatistics> columns
  3: binary sample  // A batch of the columns that are no arrays.
}
