// The stored form of cluster/lake_record.h, and the messages of cluster/definition_service.h about
// lakes and inserted rows, under the rules of records.thrift.
include "records.thrift"

namespace cpp gamay.wire

struct LakeIndex {
  1: string name
  2: string table
  3: string column
  4: i8 kind
}

struct LakeRecord {
  1: i64 id
  2: string name
  3: bool is_catalog
  4: string config_json
  5: list<LakeIndex> indexes
  6: i64 refresh_count
}

struct LakeChange {
  1: i8 action
  2: LakeRecord source
  3: bool is_optional
}

struct ClusteringWait {
  1: i64 table
}

struct RowInsertion {
  1: i64 table
  2: i64 id
  3: binary parquet
  4: list<records.SegmentRecord> staged
  5: bool commits
}

struct StagedRows {
  1: list<records.SegmentRecord> segments
}
