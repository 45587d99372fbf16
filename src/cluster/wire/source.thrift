// The stored form of cluster/source_lineage.h, under the rules of records.thrift.
namespace cpp gamay.wire

struct SourceRecord {
  1: binary uri
  2: i64 stamp
  3: i64 fingerprint
  4: i64 loaded_ms
  5: optional i64 time_min_ms
  6: optional i64 time_max_ms
  7: bool is_merged
}
